"""Things in an agent's traffic that deserve a look, each with evidence, its cost and what to do."""

from typing import Any

from toolpin_analysis.result import AgentResult, Finding


def find_all(assessment: Any, result: AgentResult) -> list[Finding]:
    return []
