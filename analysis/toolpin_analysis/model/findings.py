"""What deserves a look in an agent's traffic, and what its logs lack."""

from msgspec import Struct

from toolpin_analysis.model.advice import Saving


class Finding(Struct, frozen=True):
    code: str
    text: str
    tools: list[str]
    action: str
    evidence: dict[str, float | str | None] = {}
    cost: Saving | None = None  # what fixing it would save, for a mean session
    examples: list[str] = []  # the ids of the latest sessions that show it


class Gap(Struct, frozen=True):
    """Something the source lacks."""

    code: str
    text: str
    weakens: str
    remedy: str
