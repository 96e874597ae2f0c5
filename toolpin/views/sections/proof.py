"""How a cohort's experiments and changes turned out, and the outcomes that they are judged by."""

from collections.abc import Sequence

from markupsafe import Markup

from toolpin.views.blocks import Amount, Badge, Bullets, Charts, Paragraph, Row, Section, Table
from toolpin.views.words import experiments
from toolpin.views.words.units import DIFFERENCES
from toolpin_analysis import display
from toolpin_analysis.comparison.decision import GUARDRAILS
from toolpin_analysis.comparison.summary import grounds
from toolpin_analysis.model.comparison import Experiment, SuccessRate
from toolpin_analysis.model.result import CohortResult

_MOST_TASKS = 8


def experiment(tried: Experiment) -> Section:
    return Section("Experiment", experiment_summary(tried), *experiment_figures(tried), given=tried.name)


def experiment_summary(tried: Experiment) -> Paragraph:
    return Paragraph(Badge(experiments.badge(tried), tried.status), grounds(tried))


def experiment_figures(tried: Experiment) -> list[Table | Charts | Bullets]:
    def draw() -> Sequence[Markup]:
        from toolpin.views import charts

        return charts.difference_charts(tried)

    caption = "The band is the 95% range. It narrows as sessions end, and a difference is clear once it leaves zero."
    return [_arms(tried), Charts(draw, caption), Bullets(experiments.notes(tried), "small")]


def _arms(tried: Experiment) -> Table:
    arms, rows = (tried.control, tried.treatment), []
    if any(arm.setup for arm in arms):
        rows.append(Row("Setup", [*(arm.setup or display.UNKNOWN for arm in arms), ""]))
    rows.append(Row("Sessions", [*(display.count(arm.sessions) for arm in arms), ""]))
    if any(arm.outcomes for arm in arms):
        rows.append(Row("Succeeded", [*(f"{arm.successes:,} of {arm.outcomes:,}" for arm in arms), ""]))
    for measure in tried.measures:
        if measure.unit != "score" and (measure.code not in GUARDRAILS or measure.difference.value):
            unit, signed = display.UNITS[measure.unit], DIFFERENCES[measure.unit]
            cells = [Amount(measure.control, unit), Amount(measure.treatment, unit), Amount(measure.difference, signed)]
            rows.append(Row(display.capitalized(measure.label), cells))
    headings = ["Control", "Treatment", "Treatment minus control"]
    return Table("Per session, with 95% ranges", headings, rows if tried.measures else [])


def success(cohort: CohortResult) -> Section:
    if cohort.success is None:
        return Section("")
    by_setup = _rates("By setup", cohort.success.by_setup)
    return Section(
        "Task success", by_setup, _rates("By task, most failures first", cohort.success.by_task[:_MOST_TASKS])
    )


def _rates(corner: str, rates: list[SuccessRate]) -> Table:
    rows = [
        Row(each.name, [f"{each.successes:,} of {each.outcomes:,}", Amount(each.rate, display.percent)])
        for each in rates
    ]
    return Table(corner, ["Succeeded", "Share"], rows)
