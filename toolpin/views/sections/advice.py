"""A cohort's verdict, its pins, the setups that it could have, and its config."""

from collections.abc import Iterable

from markupsafe import Markup

from toolpin.views.blocks import Amount, Bullets, Charts, Entries, Entry, Gain, Names, Paragraph, Row, Section, Table
from toolpin.views.subjects import Subject
from toolpin.views.words import advice
from toolpin.views.words.adoption import how_far_adopted
from toolpin.views.words.effects import effects
from toolpin.views.words.setups import has_curve, known_columns, options
from toolpin_analysis import display
from toolpin_analysis.configs import pinned
from toolpin_analysis.model.advice import SetupFigures
from toolpin_analysis.model.result import CohortResult

_CURVE_PINS = {*range(7), 10, 15}  # that a table shows, with the last


def verdict(cohort: CohortResult) -> Section:
    said = cohort.verdict
    return Section(
        "",
        Paragraph(advice.description(cohort), tone="small"),
        Paragraph(advice.why_waiting(cohort), tone="notice"),
        Paragraph(said.summary, tone="lead"),
        Bullets([reason.text for reason in said.reasons if reason.text not in said.summary]),
        Paragraph(how_far_adopted(cohort), tone="small"),
        gain(cohort, ", with the change made"),
    )


def gain(cohort: CohortResult, condition: str = "") -> Gain | None:
    if cohort.weekly_saving:
        return Gain(advice.per_week(cohort).capitalize() + condition, effects(cohort.weekly_saving))
    return Gain(f"Per session{condition}", effects(cohort.saving)) if cohort.saving else None


def worth_trying(cohort: CohortResult) -> Section:
    if (candidate := cohort.verdict.worth_trying) is None:
        return Section("")
    than = "the advised change" if cohort.verdict.change else "the current setup"
    by_task = [(task, "add", names) for task, names in candidate.task_pins.items()]
    return Section(
        "Worth an experiment",
        Paragraph(candidate.summary),
        Names([*by_task, ("Other tasks" if by_task else "Pins", "add", pinned.of_candidate(cohort, candidate).labels)]),
        Gain("Per session, against the current setup", effects(candidate.saving)),
        Bullets(
            [f"It probably beats {than}, but the traffic leaves room for doubt.", advice.how_to_try(cohort, candidate)]
        ),
    )


def pins_by_task(cohort: CohortResult) -> Section:
    entries = [
        Entry(
            [Paragraph(f"{each.task}, {display.plural(each.sessions, 'session')}: {advice.task_pins(each)}")],
            Gain("Per session of this task", effects(each.saving)) if each.saving else None,
        )
        for each in cohort.tasks
    ]
    return Section("Pins by task", Entries(entries))


def pins(cohort: CohortResult) -> Section:
    plan, best = advice.pin_plan(cohort), advice.best_pins(cohort)
    if plan and cohort.verdict.change:
        moves = [
            ("Add", "add", plan.add.labels),
            ("Drop", "drop", plan.drop.labels),
            ("Keep", "keep", plan.keep.labels),
        ]
        return Section("Pins", Names(moves))
    now = plan.keep.labels if plan and set(plan.keep.labels) != set(best) else []
    label = "Now" if advice.keeps_doubtful_pins(cohort) else "Best"
    return Section(advice.pins_title(cohort), Names([(label, "keep", best), ("Now", "keep", now)]))


def curve(cohort: CohortResult) -> Section:
    search = cohort.strategies.search
    if not (has_curve(cohort) and search.definition_tokens and search.search_seconds):
        return Section("")

    def draw() -> list[Markup | None]:
        from toolpin.views import charts

        return [charts.curve_chart(cohort)]

    points = [point for point in cohort.curve if point.pins in _CURVE_PINS or point is cohort.curve[-1]]
    sizes = [display.tokens(point.definition_tokens) for point in points]
    waits = [display.seconds(point.search_seconds) for point in points]
    rows = [
        Row(f"Definition tokens per request ({search.definition_tokens.basis})", sizes),
        Row(f"Search time per session ({search.search_seconds.basis})", waits),
    ]
    table = Table("Pins", [str(point.pins) for point in points], rows)
    caption = "Each dot is one more pin. Lower and further left is better."
    return Section("Search time against context", Charts(draw, caption, table), layout="half")


def strategies(cohort: CohortResult) -> Section:
    rows = options(cohort)
    advised = next((option.title for option in rows if option.advised), None)
    table = side_by_side("Setup", [(option.title, "", option.figures) for option in rows], advised)
    title = "Strategies side by side" if table.headings else ""
    return Section(title, table, Paragraph(advice.guidance(cohort), tone="small"))


def side_by_side(corner: str, setups: Iterable[tuple[str, str, SetupFigures]], advised: str | None = None) -> Table:
    """Each setup has a title and a note. A figure that none of them knows gets no column."""
    setups = list(setups)
    columns = known_columns([figures for _, _, figures in setups])
    rows = [
        Row(title, [Amount(getattr(figures, key), unit) for key, _, unit in columns], note, title == advised)
        for title, note, figures in setups
    ]
    return Table(corner, [label for _, label, _ in columns], rows)


def configs(subject: Subject) -> list[Section]:
    """The best fit stands open where a change is advised."""
    whose = Paragraph(subject.cohort_name and f"This is for the sessions on {subject.cohort_name}.", tone="small")
    return [
        Section(
            f"Config to paste: {config.target}",
            whose,
            *config.files,
            Bullets(config.notes, "small"),
            layout="whole" if place == 0 and subject.cohort.verdict.change else "extra",
        )
        for place, config in enumerate(subject.cohort.configs)
    ]
