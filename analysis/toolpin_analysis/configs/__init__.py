"""The advice as configuration, ready to paste."""

from toolpin_analysis.result import AgentResult, Config


def configs_for(result: AgentResult) -> list[Config]:
    return []
