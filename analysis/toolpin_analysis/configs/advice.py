"""A verdict in the terms that configs are written in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toolpin_analysis import display
from toolpin_analysis.model.advice import ConfigFile
from toolpin_analysis.model.result import CohortResult
from toolpin_analysis.model.usage import ToolUse
from toolpin_collector.client_logs import PINNED_SUFFIX

APPLY_DOES_IT = "`toolpin apply` makes this change for you, in the file where each server is defined."
NEW_SESSIONS_ONLY = "Apply it to new sessions only: changing the tools in mid-session rewrites that session's cache."


class Draft(NamedTuple):
    language: str
    snippet: str
    notes: list[str]
    files: tuple[ConfigFile, ...] = ()  # left out where the snippet goes into the agent's own code

    @classmethod
    def of_files(cls, files: list[ConfigFile], notes: list[str]) -> "Draft":
        """Several files make one snippet, with a comment that names each. Only JSON settings come in several."""
        if len(files) == 1:
            return cls(files[0].language, files[0].text, notes, tuple(files))
        return cls("jsonc", "\n".join(f"// {file.path}\n{file.text}" for file in files), notes, tuple(files))


@dataclass(frozen=True)
class Advice:
    result: CohortResult

    @property
    def searches(self) -> bool:
        return self.result.verdict.strategy == "search"

    @property
    def switches(self) -> bool:
        return self.result.verdict.strategy != self.result.verdict.current_strategy

    @property
    def is_promoted(self) -> bool:
        """Sessions get the setup from an experiment, so the agent's own code still lacks it."""
        return any(reason.code == "experiment_promoted" for reason in self.result.verdict.reasons)

    @property
    def upgrade_notes(self) -> list[str]:
        """Why the client would ignore a pin."""
        return [reason.text for reason in self.result.verdict.reasons if reason.code == "client_too_old"]

    @property
    def is_new(self) -> bool:
        return self.result.verdict.change or self.is_promoted

    @property
    def is_subagent(self) -> bool:
        return "/" in self.result.agent

    @property
    def choice(self) -> tuple[list[str], list[str] | None]:
        """Pins and servers. Where no change is advised, those in use stand, even if others score a little better."""
        verdict = self.result.verdict
        if self.searches and not verdict.change:
            return verdict.current_pins, verdict.current_servers
        return verdict.pins, verdict.servers

    @cached_property
    def pins(self) -> list[ToolUse]:
        return self.tools_named(self.choice[0])

    @property
    def task_pins(self) -> dict[str, list[str]]:
        """By task, the pins that take the place of the shared ones."""
        verdict = self.result.verdict
        return verdict.task_pins if verdict.change else verdict.current_task_pins

    def tools_named(self, names: list[str]) -> list[ToolUse]:
        wanted = set(names)
        return sorted((tool for tool in self.result.tools if tool.name in wanted), key=lambda tool: tool.name)

    @property
    def servers(self) -> list[str]:
        """Servers to keep loaded whole."""
        if (servers := self.choice[1]) is not None:
            return sorted(servers)
        return sorted({tool.server for tool in self.pins if tool.server and tool.pin_unit == "server"})

    @property
    def single_pins(self) -> dict[str, list[str]]:
        """By server, the tools to keep loaded without the rest of it."""
        verdict = self.result.verdict
        chosen = verdict.single_pins if verdict.change else verdict.current_single_pins
        return {server: sorted(tools) for server, tools in sorted(chosen.items())} if self.searches else {}

    @property
    def released_single_pins(self) -> list[str]:
        """Servers that have single pins now, and should have none."""
        return sorted(self.result.verdict.current_single_pins.keys() - self.single_pins.keys())

    @property
    def namespaces(self) -> dict[str, list[str]]:
        """The namespaces to make, each with the deferred functions to move into it."""
        return self.result.verdict.namespaces if self.searches and self.is_new else {}

    @property
    def all_servers(self) -> list[str]:
        return sorted({tool.server for tool in self.result.tools if tool.server and tool.pin_unit != "none"})

    @property
    def server_changes(self) -> dict[str, bool]:
        """Whether to keep each server loaded: those to pin, then those pinned now that should not be."""
        released = sorted(set(self.result.verdict.current_servers or []) - set(self.servers))
        return dict.fromkeys(self.servers, True) | dict.fromkeys(released, False)

    def server_notes(self) -> list[str]:
        """The figures of the whole-server choice, which differ from those of the best single tools."""
        strategies = self.result.strategies
        if not self.searches or strategies.servers is None:
            return []
        setup = strategies.servers if self.result.verdict.change else strategies.current
        figures = [
            (setup.definition_tokens, display.tokens, "definition tokens in context"),
            (setup.searches, display.count, "searches"),
            (setup.search_seconds, display.seconds, "of waiting"),
            (setup.cost_usd, display.usd, "in cost"),
        ]
        known = [f"{display.figure(figure, unit)} {label}" for figure, unit, label in figures if figure]
        singles = [f"{display.plural(len(tools), 'tool')} of {server}" for server, tools in self.single_pins.items()]
        kept = display.names([*self.servers, *singles] or ["no server"], 5)
        return [f"With {kept} kept loaded, a session should have {display.names(known)}."] if known else []

    def second_entry_notes(self) -> list[str]:
        """For the clients that pin single tools by listing their server twice."""
        added = [
            f"{server}{PINNED_SUFFIX} also needs the rest of {server}'s entry, such as its command or url. "
            f"Repeat for it any permission rule or hook that names {server}."
            for server in self.single_pins
        ]
        return added + [
            f"Delete the entry {server}{PINNED_SUFFIX}, and give its tools back to {server}."
            for server in self.released_single_pins
        ]


def status_notes(result: CohortResult) -> list[str]:
    verdict = result.verdict
    notes = [] if verdict.change else ["No change is advised: this describes the setup already in use."]
    if Advice(result).is_promoted:
        notes = ["This is the setup that was promoted. Once it is in the agent's own code, stop the experiment."]
    if verdict.change and verdict.hold:
        reason = f": {verdict.hold.reason}" if verdict.hold.reason else ""
        notes.append(f"Changes to this agent are on hold until {verdict.hold.until}{reason}.")
    notes += Advice(result).upgrade_notes
    if Advice(result).task_pins:
        notes.append("The pins differ by task, so give each session's `task` label. Other tasks get the shared pins.")
    return notes
