"""The long output: every section of each cohort, and a what-if."""

from rich.console import Console

from toolpin.views.blocks import Bullets, Paragraph, Section
from toolpin.views.sections import advice_sections, proof_sections
from toolpin.views.sections.advice import side_by_side
from toolpin.views.subjects import ranked, subjects_of
from toolpin.views.terminal.console import LIST_PRICES, open_console, text
from toolpin.views.terminal.sections import print_sections
from toolpin_analysis import display
from toolpin_analysis.model.advice import WhatIf
from toolpin_analysis.model.result import AgentResult

_MOST_AGENTS = 12
_FOOTNOTE = f"{LIST_PRICES} Under each figure is its 90% range, unless a table says otherwise."


def print_agents(console: Console, agents: list[AgentResult]) -> None:
    for agent in agents[:_MOST_AGENTS]:
        for subject in ranked(subjects_of(agent)):
            console.print()
            console.rule(text(subject.name, "bold"), align="left", style="dim")
            print_sections(console, [*advice_sections(subject, with_configs=False), *proof_sections(subject)])
        print_sections(console, [Section("Set aside", Bullets([each.text for each in agent.set_aside]))])
    if agents:
        console.print()
        console.print(text(_FOOTNOTE, "dim"), soft_wrap=True)
    if rest := agents[_MOST_AGENTS:]:
        console.print(text(f"--json or a report has the details of {display.plural(len(rest), 'other agent')}.", "dim"))


def print_what_if(what_if: WhatIf) -> None:
    console = open_console()
    console.print(text(f"{what_if.agent}: ", "bold") + text(what_if.summary), soft_wrap=True)
    table = side_by_side("Setup", [("Now", "", what_if.current), ("What if", "", what_if.proposed)])
    print_sections(console, [Section("", table, *map(Paragraph, what_if.notes), Paragraph(_FOOTNOTE, tone="small"))])
