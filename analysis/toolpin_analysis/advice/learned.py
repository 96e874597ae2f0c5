"""The reasons that come from experiments."""

from toolpin_analysis.advice.decision import Decision
from toolpin_analysis.model.lessons import Lesson
from toolpin_analysis.model.result import Reason


def learned_reasons(decision: Decision) -> list[Reason]:
    """Harm comes first."""
    reasons = [_harm(decision.harm)] if decision.harm else []
    return [*reasons, _proof(decision.proof)] if decision.proof else reasons


def harm_summaries(harm: Lesson, keep: str) -> list[str]:
    """The fullest first."""
    experiment = harm.experiment
    did = f"The experiment {experiment.name} did harm"
    return [
        f"{did}: {_grounds(harm)}. {keep}.",
        f"{did}. {keep}.",
        f"An experiment did harm. {keep}.",
    ]


def _harm(harm: Lesson) -> Reason:
    text = (
        f"The experiment {harm.experiment.name} did harm: {_grounds(harm)}. "
        "A forecast cannot see that, so no setup like the one it tried is advised."
    )
    return Reason("experiment_harmed", text)


def _proof(proof: Lesson) -> Reason:
    experiment = proof.experiment
    if experiment.state == "promoted":
        text = f"The experiment {experiment.name} is promoted. Put its setup in the agent's own code, then stop it."
        return Reason("experiment_promoted", text)
    if experiment.status == "better":
        return Reason("experiment_proved", f"The experiment {experiment.name} showed this setup to be better.")
    return Reason("experiment_adopted", f"This setup was adopted from the experiment {experiment.name}.")


def _grounds(lesson: Lesson) -> str:
    """The first sentence of the experiment's summary, without the status that opens it."""
    return lesson.experiment.summary.partition(": ")[2].partition(". ")[0].rstrip(".")
