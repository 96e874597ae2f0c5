"""The reasons that come from experiments and from earlier changes."""

from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.model.lessons import ChangeLesson, Harmed, Lesson


def learned_reasons(decision: Decision) -> list[Reason]:
    """Harm comes first."""
    reasons = [_harm(decision.harm)] if decision.harm else []
    if decision.undo:
        change = decision.undo.change
        return [Reason("undo_harm", f"This goes back to the setup from before {change.at:%Y-%m-%d}. {change.summary}")]
    return [*reasons, _proof(decision.proof)] if decision.proof else reasons


def harm_summaries(harm: Harmed, keep: str) -> list[str]:
    """The fullest first."""
    if isinstance(harm, ChangeLesson):
        return [f"{keep}: the setup that was tried on {harm.change.at:%Y-%m-%d} did harm."]
    did = _did_harm(harm)
    return [
        f"{did}: {harm.what_went_wrong}. {keep}.",
        f"{did}. {keep}.",
        f"An experiment did harm. {keep}.",
    ]


def _harm(harm: Harmed) -> Reason:
    if isinstance(harm, ChangeLesson):
        tried = f"No setup like the one tried on {harm.change.at:%Y-%m-%d} is advised."
        return Reason("change_harmed", f"{tried} {harm.change.summary}")
    withdrawn = "A forecast cannot see that, so no setup like the one it tried is advised."
    return Reason("experiment_harmed", f"{_did_harm(harm)}: {harm.what_went_wrong}. {withdrawn}")


def _did_harm(lesson: Lesson) -> str:
    where = f" in {lesson.experiment.environment or 'sessions with no environment'}" if lesson.elsewhere else ""
    return f"The experiment {lesson.experiment.name} did harm{where}"


def _proof(proof: Lesson) -> Reason:
    experiment = proof.experiment
    if experiment.state == "promoted":
        text = f"The experiment {experiment.name} is promoted. Put its setup in the agent's own code, then stop it."
        return Reason("experiment_promoted", text)
    if experiment.status == "better":
        return Reason("experiment_proved", f"The experiment {experiment.name} showed this setup to be better.")
    return Reason("experiment_adopted", f"This setup was adopted from the experiment {experiment.name}.")
