"""The default output: short, and ending in a command that runs."""

import json
import shlex
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from msgspec.structs import replace
from rich.console import Console

from tests.reports.made_up import agent, agent_of, cohort, result, worked
from tests.support.command import toolpin, write_log
from tests.support.fleet import sessions
from toolpin.cli import found_logs
from toolpin.demo.fleet import fleet_exchanges
from toolpin.views import terminal
from toolpin_analysis.model.advice import Hold, Reason, Saving, SharedAdvice
from toolpin_analysis.model.evidence import SetAside
from toolpin_analysis.model.figure import Figure
from toolpin_analysis.model.findings import Finding

KEEP = {"change": False, "strategy": "load_all"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    entries = list(fleet_exchanges(datetime.now(UTC), only=["support-assistant", "onboarding-guide"]))
    changing = [entry | {"agent": "it's $HOME"} for entry in entries if entry["agent"] == "support-assistant"][:200]
    write_log(folder / "my logs.jsonl", changing + [entry for entry in entries if entry["agent"] == "onboarding-guide"])
    return folder


def follow(folder, done):
    command = shlex.split(done.stdout.splitlines()[-1].removeprefix("Next: "))
    assert command[0] == "toolpin"
    return toolpin(folder, *command[1:])


def shown(capsys, *agents, **fields):
    terminal.print_result(result(*agents, **fields), next_command="toolpin config")
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("start", [["analyze", "my logs.jsonl"], ["recommend", "--db", "a b.duckdb"]])
def test_the_next_commands_lead_from_a_fleet_to_a_config(folder, start):
    if start[0] == "recommend":
        toolpin(folder, "import", "my logs.jsonl", *start[1:])
    fleet = toolpin(folder, *start, "--optimize", "context")
    assert [line.split("  ")[0].strip() for line in fleet.stdout.splitlines()[2:4]] == [
        "it's $HOME",
        "onboarding-guide",
    ]
    one = follow(folder, fleet)
    assert one.stdout.startswith("it's $HOME: Turn on tool search") and "--optimize context" in one.stdout
    config = follow(folder, one)
    assert config.returncode == 0 and "mcp__helpdesk__get_ticket" in config.stdout
    compile(config.stdout, "config", "exec")


def test_without_a_change_the_next_command_gives_the_reasons(folder):
    details = follow(folder, toolpin(folder, "analyze", "my logs.jsonl", "--only", "onboarding-guide"))
    assert "Most used" in details.stdout and "Next:" not in details.stdout


def test_an_experiments_next_commands_keep_to_the_same_store(tmp_path):
    store = ("--db", "a b.duckdb")
    toolpin(tmp_path, "import", write_log(tmp_path / "log.jsonl", sessions("desk", 25).entries).name, *store)
    started = follow(tmp_path, toolpin(tmp_path, "experiment", "status", "--agent", "desk", *store))
    assert "is running" in started.stdout
    for done in (started, toolpin(tmp_path, "recommend", *store)):
        assert "no session carries" in follow(tmp_path, done).stdout


def test_a_name_with_control_characters_gets_through_a_shell(tmp_path):
    name = "it's \u202e\u00a0지원"
    write_log(tmp_path / "log.jsonl", sessions(name, 25).entries + sessions("newcomer", 1).entries)
    command = toolpin(tmp_path, "analyze", "log.jsonl").stdout.splitlines()[-1].removeprefix("Next: ")
    typed = subprocess.run(["bash", "-c", f"printf '%s\\n' {command}"], capture_output=True, text=True).stdout
    assert command.isprintable() and typed.splitlines() == ["toolpin", "analyze", "log.jsonl", "--only", name]


def test_piped_logs_are_asked_for_again_after_the_report_is_named(tmp_path):
    piped = write_log(tmp_path / "log.jsonl", sessions("desk", 25).entries).read_text()
    assert toolpin(tmp_path, "analyze", "-", "--report", "r.json", stdin=piped).stdout.splitlines()[-2:] == [
        f"Report: {tmp_path / 'r.json'}",
        "Next: pipe the same logs to toolpin analyze - --print-config",
    ]


def test_a_wrong_name_lists_the_right_ones(folder):
    done = toolpin(folder, "analyze", "my logs.jsonl", "--only", "guide")
    assert (done.returncode, "onboarding-guide" in done.stderr) == (2, True)


def test_the_gain_is_worded_per_session_with_its_range(capsys):
    lines = shown(capsys, agent())
    assert "  Cost       About $0.12 less per session ($0.096 to $0.14), $120 per week of 1,000 sessions." in lines
    assert "  Waiting    Assumed 1.8 s more per session (1.4 s to 2.2 s)." in lines


def test_advice_to_keep_things_names_the_best_pins(capsys):
    assert "  Best pins  get_ticket and reply, if search were on" in shown(capsys, agent(verdict=KEEP))


def test_the_other_way_gives_its_effect_and_does_not_repeat_the_pins(capsys):
    reasons = [
        Reason("close", "Too close."),
        Reason("best_pins", "Pin a.b."),
        Reason("effect", "With those, it waits."),
    ]
    lines = shown(capsys, agent(verdict=KEEP | {"reasons": reasons}))
    assert "  Otherwise  With those, it waits." in lines and not any("a.b" in line for line in lines)


def test_only_cohorts_with_other_advice_are_named(capsys):
    cohorts = [*(cohort(model=f"m{n}") for n in range(11)), cohort(verdict=KEEP, model="last")]
    printed = "\n".join(shown(capsys, agent_of(*cohorts)))
    assert "Also on    last: Keep loading" in printed and "m1" not in printed


def test_an_agent_with_everything_to_say_still_fits(capsys):
    tools = tuple(f"mcp__a_long_server_name__a_long_tool_name_{n}" for n in range(12))
    verdict = {"pins": list(tools[:6]), "current_strategy": "search", "current_pins": list(tools[6:])}
    verdict["hold"] = Hold(date(2027, 1, 1), "freeze " * 50)
    urgent = Finding("all_deferred", "Requests were refused. " * 20, [], "Load one.")
    one = agent(tools=tools, verdict=verdict, findings=[urgent], verification=worked(), stopped=True)
    lines = shown(capsys, replace(one, cohorts=[replace(one.lead, model=f"m{n}") for n in range(12)]), generated=True)
    assert len(lines) <= 11 and max(map(len, lines)) <= 100
    assert {"Pin", "Cost", "Waiting", "How sure", "On hold"} <= {line[:13].strip() for line in lines}


def test_notes_and_the_report_take_their_room_from_the_dozen(capsys):
    aside = SetAside("cohort_limit", 9, "Nine sessions are left out.")
    one = agent(set_aside=[aside], findings=[Finding("all_deferred", "Requests were refused. " * 9, [], "")])
    notes = [f"support: {aside.text}", "One note.", "Another."]
    terminal.print_result(result(one, notes=notes, generated=True), False, "toolpin config", Path("r.html"))
    printed = capsys.readouterr().out
    assert len(printed.splitlines()) <= 11 and printed.count(aside.text) <= 1
    assert shown(capsys, one, notes=notes[:1]).count(f"  Set aside  {aside.text}") == 1


def test_a_long_name_stays_whole_and_an_empty_column_is_left_out(capsys):
    name = "project@claude-code/general-purpose"
    assert name in "\n".join(shown(capsys, agent(name, stopped=True), agent()))
    assert "Cost" not in shown(capsys, agent(name, verdict=KEEP), agent(verdict=KEEP))[0]


def test_the_pins_listed_are_as_many_as_the_first_line_says(capsys):
    lines = shown(capsys, agent(verdict={"current_strategy": "search", "current_pins": ["reply", "refund"]}))
    assert lines[0] == "support: Pin 1 tool and unpin 1 tool."
    assert lines[1:4] == ["  Pin        get_ticket", "  Unpin      refund", "  Keep       reply"]


def test_eighty_columns_hold_every_pin_and_a_row_an_agent(capsys, monkeypatch):
    monkeypatch.setattr("toolpin.views.terminal.answer.open_console", lambda: Console(width=80))
    tools = [f"mcp__helpdesk__search_article{n}" for n in range(5)]
    lines = shown(capsys, agent(tools=tools, verdict={"pins": tools}))
    assert len(lines) <= 11 and all(tool in "".join(lines) for tool in tools)
    assert sum("Turn on search" in line for line in shown(capsys, agent("incident-responder"), agent())) == 2


def test_a_fleet_has_a_row_an_agent(capsys):
    lines = shown(capsys, *(agent(f"agent-{n}") for n in range(30)))
    assert sum("agent-" in line for line in lines) == 30 and len(lines) == 34


@pytest.fixture
def home(tmp_path, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "COPILOT_HOME", "CODEX_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    for log in (".claude/projects/shop/a.jsonl", ".codex/sessions/a.jsonl", ".codex/sessions/b.jsonl"):
        (tmp_path / log).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / log).write_text(json.dumps({}))
    (tmp_path / ".copilot/session-state").mkdir(parents=True)
    return tmp_path


def test_with_no_arguments_a_script_is_told_which_clients_have_logs(home):
    done = toolpin(home, "analyze")
    offered = [line.split("#")[0].strip() for line in done.stderr.splitlines()[1:]]
    assert (done.returncode, offered) == (2, ["toolpin analyze --from codex", "toolpin analyze --from claude-code"])


@pytest.mark.parametrize(("typed", "chosen"), [([""], "codex"), (["copilot", "claude-code"], "claude-code")])
def test_a_person_is_asked_which_logs_to_read(home, monkeypatch, typed, chosen):
    answers = iter(typed)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.prompt", lambda *_, default, **__: next(answers) or default)
    assert found_logs.choose_client() == chosen


def test_a_long_reason_loses_whole_sentences(capsys):
    reason = Reason("close", "It is too close to call. " + "The ranges overlap, so more sessions would help. " * 9)
    why = " ".join(line[13:] for line in shown(capsys, agent(verdict=KEEP | {"reasons": [reason]}))[2:5])
    assert why.startswith("It is too close") and why.endswith("would help.")


def test_a_range_on_both_sides_of_zero_is_worded_without_a_minus(capsys):
    saving = Saving(Figure(-0.1, -0.3, 0.2, "estimated"), None, None, Figure(1, 1, 1, "estimated"))
    lines = shown(capsys, agent(saving=saving, weekly_saving=None))
    assert "  Cost       About $0.10 more per session ($0.20 less to $0.30 more)." in lines


def test_an_agent_that_shares_anothers_settings_is_not_told_to_keep_them(capsys):
    shared = SharedAdvice("project", ["shop", "shop/helper"], "shop", 100)
    lines = shown(capsys, agent("shop/helper", verdict=KEEP, shared=shared, follows="shop"))
    assert lines[0] == "shop/helper: See shop, whose settings it shares."


def test_only_the_labels_are_dimmed(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    (line,) = (line for line in shown(capsys, agent()) if "Waiting" in line)
    assert line.startswith("\x1b[2m") and line.endswith("\x1b[0mAssumed 1.8 s more per session (1.4 s to 2.2 s).")
