"""The top of a cohort's page: the verdict, anything urgent, a live experiment, and the one next step."""

import shlex
from dataclasses import dataclass

from toolpin.views import links
from toolpin.views.blocks import Badge, Entries, Entry, Link, Muted, Paragraph, Section
from toolpin.views.pages.experiment import Controls
from toolpin.views.sections import proof, traffic
from toolpin.views.sections.advice import gain
from toolpin.views.sections.trouble import troubles
from toolpin.views.subjects import Subject
from toolpin.views.words import advice, experiments, needs
from toolpin_analysis.findings.urgency import costly_findings, is_pressing
from toolpin_analysis.model.comparison import Experiment
from toolpin_analysis.model.findings import Finding
from toolpin_analysis.platforms import client_of

_AFTER_STATUS = {
    "better": "Promote the experiment: it has been shown to be better.",
    "worse": "Stop the experiment: it has been shown to be worse.",
    "no_difference": "Stop the experiment: it makes no difference.",
    "invalid": "Stop the experiment: it cannot be judged as it is set up.",
    "harmful": "Stop the experiment: it does harm.",
}


@dataclass(frozen=True)
class NextStep:
    """Words between backticks are code."""

    words: str
    link: Link | None = None


@dataclass(frozen=True)
class FirstScreen:
    subject: Subject
    trying: Controls
    store: list[str]  # the options with which a command reads the same traffic

    @property
    def verdict(self) -> list[Section]:
        cohort = self.subject.cohort
        urgent = [traffic.finding_entry(self.subject, each) for each in self.urgent]
        urgent += [
            Entry([Paragraph(Badge("Went wrong", "urgent"), each.text, Muted(each.action))])
            for each in troubles([self.subject.agent])
            if each.subject.cohort is cohort
            and (each.kind == "worse" or (each.kind == "experiment" and not self._live))
        ]
        return [
            Section("", Paragraph(advice.why_waiting(cohort), tone="notice"), Entries(urgent)),
            Section("", Paragraph(cohort.verdict.summary, tone="lead")),
        ]

    @property
    def gain(self) -> list[Section]:
        return [Section("", gain(self.subject.cohort, ", with the change made"))]

    @property
    def experiment(self) -> list[Section]:
        """Without a live experiment, the latest one is named, because it may explain the advice."""
        if self._live:
            return [Section("", proof.experiment_summary(self._live[0]))]
        return [
            Section(
                "",
                Paragraph(f"Last experiment: {each.name}", Badge(experiments.badge(each), each.status), tone="small"),
            )
            for each in self.subject.cohort.experiments[:1]
        ]

    @property
    def has_experiment(self) -> bool:
        return bool(self.trying.live or self._live)

    @property
    def next_step(self) -> NextStep:
        subject, cohort, live = self.subject, self.subject.cohort, self.trying.live
        if self.urgent:
            return NextStep("Fix the problem above before anything else.")
        if live and live.state == "promoted":
            return NextStep("Put the promoted setup in the agent's own code, and then stop the experiment.")
        if self.has_experiment:
            status = self._live[0].status if self._live else ""
            words = _AFTER_STATUS.get(status, "Let the experiment run until it has an answer.")
            return NextStep(words, links.to_cohort(subject, "See its figures", "experiments"))
        if cohort.state == "shared":
            words = "This agent shares its settings with another, so they have one piece of advice."
            return NextStep(words, Link(f"See {cohort.follows}", "agent", {"name": cohort.follows}))
        if cohort.state == "held":
            return NextStep(f"Wait for the hold to end. Then: {advice.action(cohort, brief=True).lower()}.")
        if cohort.verdict.change:
            return NextStep(f"{advice.action(cohort, brief=True)}. {self._how_to_change}")
        return self._with_no_change

    @property
    def _how_to_change(self) -> str:
        if client_of(self.subject.cohort.host).coding and self.subject.cohort is self.subject.agent.lead:
            command = shlex.join(["toolpin", "apply", "--agent", self.subject.agent.agent, *self.store])
            return f"`{command}` shows the edit and asks before it makes it."
        return "Try that on some sessions first, or use the config." if self.trying.offers_advice else "Use the config."

    @property
    def _with_no_change(self) -> NextStep:
        subject, cohort = self.subject, self.subject.cohort
        findings = links.to_cohort(subject, "See the findings", "findings")
        if need := next((each for each in cohort.needs if each.outweighs_pins), None):
            return NextStep(needs.in_brief(need), findings)
        if costly := [finding for _, its, finding in costly_findings(subject.agent) if its is cohort]:
            return NextStep(f"{costly[0].text} {costly[0].action}", findings)
        if self.trying.offers_advice:
            return NextStep("Try the change that probably wins on some sessions.")
        if cohort.state != "unknown":
            return NextStep("Nothing needs to change.", findings if cohort.findings else None)
        if any(reason.code == "too_few_sessions" for reason in cohort.verdict.reasons) or not cohort.gaps:
            return NextStep("Send more traffic, or import more logs.")
        return NextStep("Send logs that show more.", findings._replace(words="See what these logs lack"))

    @property
    def urgent(self) -> list[Finding]:
        return [each for each in self.subject.cohort.findings if is_pressing(self.subject.agent, each)]

    @property
    def _live(self) -> list[Experiment]:
        """An experiment that a team runs with its own flags counts as live while it still gets sessions."""
        cohort, live = self.subject.cohort, self.trying.live
        if live:
            return [each for each in cohort.experiments if each.name == live.name]
        return [
            each
            for each in cohort.experiments
            if each.state is None and each.last_seen and (cohort.last_seen - each.last_seen).days < 1
        ]
