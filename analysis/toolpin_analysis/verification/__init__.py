"""How a change of setup turned out, on the provider's own counts."""

from typing import Any

from toolpin_analysis.comparison import Verification
from toolpin_analysis.result import AgentResult


def verify(assessment: Any, previous: AgentResult | None) -> Verification | None:
    return None
