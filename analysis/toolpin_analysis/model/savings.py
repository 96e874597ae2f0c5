"""What changes of setup have saved so far, for a cohort, an agent, a team or the fleet."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from math import hypot

from msgspec import Struct

from toolpin_analysis.model.figure import Figure, weakest


class Savings(Struct, frozen=True, kw_only=True):
    saved_usd: Figure | None = None  # net of the changes that lost; null if none was judged
    bill_usd: float | None = None  # all that was spent since `bill_since`; null without prices
    bill_since: datetime | None = None

    @property
    def share_of_bill(self) -> float | None:
        """The saving as a share of what the bill would have been without the changes."""
        if self.saved_usd is None or not self.bill_usd or self.bill_usd + self.saved_usd.value <= 0:
            return None
        return self.saved_usd.value / (self.bill_usd + self.saved_usd.value)


def add_figures(figures: Iterable[Figure | None]) -> Figure | None:
    """Their errors are independent, since each rests on sessions of its own."""
    known = [each for each in figures if each]
    if not known:
        return None
    value = sum(each.value for each in known)
    below, above = hypot(*(f.value - f.low for f in known)), hypot(*(f.high - f.value for f in known))
    return Figure(round(value, 6), round(value - below, 6), round(value + above, 6), weakest(*(f.basis for f in known)))


def add_savings(agents: Mapping[str, Savings]) -> Savings:
    """A session's cost includes its subagents', so their savings count only where their parent has none."""
    saving = {name for name, each in agents.items() if each.saved_usd}
    bills = [each.bill_usd for each in agents.values() if each.bill_usd is not None]
    return Savings(
        saved_usd=add_figures(each.saved_usd for name, each in agents.items() if name.rpartition("/")[0] not in saving),
        bill_usd=round(sum(bills), 6) if bills else None,
        bill_since=min((each.bill_since for each in agents.values() if each.bill_since), default=None),
    )


def add_by_team(agents: Iterable[tuple[str, str | None, Savings]]) -> dict[str, Savings]:
    """Each agent comes with its name and its team."""
    teams: dict[str, dict[str, Savings]] = {}
    for name, team, savings in agents:
        if team:
            teams.setdefault(team, {})[name] = savings
    return {team: add_savings(teams[team]) for team in sorted(teams)}
