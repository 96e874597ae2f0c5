"""One cohort as the stored analyses saw it."""

from itertools import groupby

from markupsafe import Markup

from toolpin.backend.history import Snapshot
from toolpin.views.blocks import Charts, Entries, Entry, Paragraph, Section
from toolpin.views.words import advice
from toolpin.views.words.dates import minute
from toolpin_analysis.model.result import CohortResult

_MOST_PERIODS = 30


def history_section(cohort: CohortResult, history: list[Snapshot]) -> Section:
    def draw() -> list[Markup | None]:
        from toolpin.views.charts import history_chart

        days = {snapshot.analyzed_at.date(): snapshot for snapshot in history}.values()
        times = [each.analyzed_at for each in days]
        return [
            history_chart(times, [getattr(each.current, key) for each in days], label, unit)
            for key, label, unit in advice.FIGURE_COLUMNS[1:]
        ]

    def entry(start: Snapshot) -> Entry:
        setup = advice.setup_words(cohort, start.current_strategy, start.current_pins)
        began = Paragraph(f"From {minute(start.analyzed_at)} · running as: {setup}", tone="small")
        return Entry([began, Paragraph(start.summary)])

    charts = Charts(draw, "The sessions as they ran, at each day's last analysis. The band is the 90% range.")
    return Section("History", charts, Entries(list(map(entry, _periods(history)))))


def _periods(history: list[Snapshot]) -> list[Snapshot]:
    """The analyses at which the setup or the advice changed, the newest first."""

    def standing(at: Snapshot) -> tuple[object, ...]:
        return at.current_strategy, set(at.current_pins), at.strategy, at.change, at.change and set(at.pins)

    return [next(run) for _, run in groupby(history, standing)][::-1][:_MOST_PERIODS]
