"""The table of results, with the worst gap first."""

from typing import NamedTuple

from benchmarks.features.kinds import Case
from benchmarks.features.measuring import Cost

MOST_GROWTH = 12
# The kernel counts CPU time in hundredths of a second, so a smaller cost is taken as this much in a ratio.
_LEAST_SECONDS = 0.02
_HEADER = f"{'seconds':>19} {'CPU seconds':>19} {'peak MB':>16} {'slowest':>8} {'gap':>5}"


class Row(NamedTuple):
    case: Case
    costs: list[Cost]  # at each scale

    def growth(self, measure):
        usual, large = (max(getattr(cost, measure), _LEAST_SECONDS) for cost in (self.costs[0], self.costs[-1]))
        return large / usual

    @property
    def gap(self):
        """The largest share of a limit that it takes. Above 1, it misses that limit."""
        shares = [self.growth(measure) / MOST_GROWTH for measure in ("seconds", "cpu", "megabytes")]
        if self.case.most_seconds:
            shares.append(self.costs[-1].seconds / self.case.most_seconds)
        if self.case.most_at_worst:
            shares.append(self.costs[-1].slowest / self.case.most_at_worst)
        return max(shares)

    def __str__(self):
        cells = [self._cell("seconds", "6.2f"), self._cell("cpu", "6.2f"), self._cell("megabytes", "4.0f")]
        mark = "!" if self.gap > 1 else " "
        return f"{' '.join(cells)} {self.costs[-1].slowest:7.2f} {self.gap:5.2f}{mark} {self.case.name}"

    def _cell(self, measure, form):
        figures = " ".join(format(getattr(cost, measure), form) for cost in self.costs)
        if len(self.costs) == 1:
            return figures.ljust(2 * len(figures) + 8)
        growth = self.growth(measure)
        return f"{figures} {growth:4.1f}x{'!' if growth > MOST_GROWTH else ' '}"


def print_table(rows):
    print("Each measure is given for the usual input, for ten times that, and as their ratio.")
    print(f"A ! marks a ratio over {MOST_GROWTH}, or a missed target. The gap is the share of a limit that is used.")
    print(_HEADER, *sorted(rows, key=lambda row: -row.gap), sep="\n")
