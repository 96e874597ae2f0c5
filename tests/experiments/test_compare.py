"""`toolpin compare`, and the table of outcomes that it reads."""

from dataclasses import replace

import pytest

from tests.experiments.traffic import PINNED, TOOLS, work
from tests.support.command import json_of, toolpin, write_log
from tests.support.scripted_traffic import Log
from toolpin.run import comparing
from toolpin.run.outcome_table import read_outcome_table
from toolpin.settings import Settings
from toolpin.views.report.rendering import render_comparison
from toolpin_collector.errors import UserError

TASKS, REPEATS = 12, 3


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """Twelve tasks, three times each, under two setups. Both runs have the same ids of sessions and responses."""
    folder = tmp_path_factory.mktemp("suite")
    for name, tools in (("control", TOOLS), ("treatment", PINNED)):
        log = Log().sessions(TASKS * REPEATS, tools, lambda n: work(n % TASKS))
        write_log(folder / f"{name}.jsonl", log.entries)
    return folder, list(dict.fromkeys(entry["session"] for entry in log.entries))


@pytest.fixture(scope="module")
def runs(suite):
    arms = ("control", "treatment")
    return [comparing.read_run(arm, str(suite[0] / f"{arm}.jsonl"), [], None, Settings()) for arm in arms]


def graded(suite, fails=lambda task: False, name="task{}"):
    folder, sessions = suite
    rows = [
        f"{session},{name.format(n % TASKS)},{arm},{not (arm == 'treatment' and fails(n % TASKS))}\n"
        for arm in ("control", "treatment")
        for n, session in enumerate(sessions)
    ]
    (folder / "outcomes.csv").write_text("session,task,arm,success\n" + "".join(rows))
    return read_outcome_table(folder / "outcomes.csv")


def test_a_cheaper_run_is_better_and_says_that_success_was_not_measured(runs):
    found = comparing.compare(runs, None, None, Settings()).experiment
    assert (found.status, found.control.sessions, found.treatment.sessions) == ("better", 36, 36)
    assert "success was not measured" in found.summary


def test_with_outcomes_a_small_suite_cannot_rule_out_a_fall(suite, runs):
    found = comparing.compare(runs, graded(suite), None, Settings()).experiment
    assert (found.status, found.paired_tasks, found.treatment.successes) == ("measuring", TASKS, 36)
    assert "5-point fall in success is not ruled out" in found.summary
    assert comparing.compare(runs, graded(suite), None, Settings(max_success_drop=15)).experiment.status == "better"


def test_a_task_that_fails_is_named_as_text_in_each_report(suite, runs):
    comparison = comparing.compare(runs, graded(suite, lambda task: task == 3, "<i>{}|*"), None, Settings())
    assert [(each.name, each.control, each.treatment) for each in comparison.experiment.regressions] == [
        ("<i>3|*", 3, 0)
    ]
    for kind in ("html", "md"):
        report = render_comparison(comparison, kind)
        assert "<i>3|*" not in report and "0 of 3" in report and "First prompt" in report


def test_outcomes_that_cannot_be_placed_are_refused_or_noted(suite, runs):
    rows = graded(suite)
    with pytest.raises(UserError, match=r"outcomes.csv:2: both runs have this session"):
        comparing.compare(runs, [row._replace(arm=None) for row in rows], None, Settings())
    stray = rows[0]._replace(session="other")
    with pytest.raises(UserError, match="No row"):
        comparing.compare(runs, [stray], None, Settings())
    assert "1 row of outcomes" in comparing.compare(runs, [*rows, stray], None, Settings()).experiment.notes[-1]


def treatment_run(folder, entries):
    write_log(folder / "run.jsonl", entries)
    return comparing.read_run("treatment", str(folder / "run.jsonl"), [], None, Settings())


def test_a_run_that_crashed_on_some_tasks_and_logged_nothing_is_invalid(suite, runs, tmp_path):
    crashed = suite[1][::TASKS] + suite[1][1::TASKS]
    log = Log().sessions(TASKS * REPEATS, PINNED, lambda n: work(n % TASKS))
    both = [runs[0], treatment_run(tmp_path, [each for each in log.entries if each["session"] not in crashed])]
    rows, lenient = graded(suite, lambda task: task < 2), Settings(max_success_drop=15)
    found = comparing.compare(both, rows, None, lenient).experiment
    assert (found.status, "lack 6 failed sessions" in found.summary) == ("invalid", True)
    found = comparing.compare(both, [row._replace(success=True) for row in rows], None, lenient).experiment
    assert (found.status, "success is 100% against 100%" in found.summary) == ("better", True)


def test_failures_whose_ids_match_no_session_are_not_passed_over(suite, runs):
    rows = [
        row if row.success else row._replace(session=f"{row.session}?") for row in graded(suite, lambda task: task < 1)
    ]
    found = comparing.compare(runs, rows, None, Settings()).experiment
    assert (found.status, found.cause) == ("invalid", "lost_failures")


@pytest.mark.parametrize("kept_as", [None, "another task"])
def test_pairing_never_drops_the_treatments_failures(suite, runs, kept_as):
    rows = graded(suite, lambda task: task < 2)
    rows = [row if row.success else row._replace(task=kept_as) for row in rows if row.success or kept_as]
    found = comparing.compare(runs, rows, None, Settings(max_success_drop=15)).experiment
    assert found.status != "better" and (found.treatment.sessions, found.treatment.successes) == (36, 30)


def test_work_that_moved_to_subagents_is_no_saving(runs, tmp_path):
    main = Log().sessions(TASKS * REPEATS, PINNED, lambda n: work(n % TASKS))
    helper = Log(agent=f"{main.agent}/explore").sessions(TASKS * REPEATS, TOOLS, lambda n: work(n % TASKS))
    alone = comparing.compare([runs[0], treatment_run(tmp_path, main.entries)], None, None, Settings()).experiment
    both = [runs[0], treatment_run(tmp_path, main.entries + helper.entries)]
    found = comparing.compare(both, None, None, Settings()).experiment
    cost, own_cost = found.measure("cost_usd"), alone.measure("cost_usd")
    assert (alone.status, found.status) == ("better", "worse")
    assert cost.treatment.value == pytest.approx(own_cost.treatment.value + cost.control.value)


def test_lines_that_cannot_be_read_never_improve_the_result(runs, tmp_path):
    log = Log().sessions(TASKS * REPEATS, PINNED, lambda n: work(n % TASKS))
    unreadable = [{"agent": log.agent, "session": f"s{n}", "outcome": {"success": "error"}} for n in range(8)]
    for count, status in ((1, "better"), (8, "invalid")):
        both = [runs[0], treatment_run(tmp_path, log.entries + unreadable[:count])]
        found = comparing.compare(both, None, None, Settings()).experiment
        assert (found.status, found.unreadable) == (status, count)


def test_long_task_names_keep_their_outcomes_and_stay_apart(suite, runs):
    rows = graded(suite, lambda task: task < 8, "tests/" + "very_long_name/" * 20 + "case_{}")
    found = comparing.compare(runs, rows, None, Settings()).experiment
    assert (found.status, found.paired_tasks, found.treatment.successes) == ("harmful", TASKS, 12)


def test_ids_that_a_spreadsheet_saved_as_numbers_find_their_sessions(tmp_path):
    log = Log().sessions(6, TOOLS, work)
    run = treatment_run(tmp_path, [each | {"session": "1" + each["session"][1:]} for each in log.entries])
    ids = dict.fromkeys(f"1{each['session'][1:]}.0" for each in log.entries)
    rows = [f"{each},{arm},1.0\n" for each in ids for arm in ("control", "treatment")]
    (path := tmp_path / "o.csv").write_text("session_id,arm,success\n" + "".join(rows))
    found = comparing.compare([replace(run, arm="control"), run], read_outcome_table(path), None, Settings()).experiment
    assert (found.control.successes, found.treatment.successes) == (6, 6)


def test_the_command_fails_a_check_on_harm(suite):
    graded(suite, lambda task: task < 8)
    arguments = ("compare", "control.jsonl", "treatment.jsonl", "--outcomes", "outcomes.csv", "--fail-on", "worse")
    done = toolpin(suite[0], *arguments, "--report", "report.json")
    assert (done.returncode, "Harmful: success fell from 100% to 33%" in done.stdout) == (3, True)
    assert '"status": "harmful"' in (suite[0] / "report.json").read_text()
    assert toolpin(suite[0], *arguments, "--fail-on", "bad").returncode == 2


@pytest.mark.parametrize(
    "text",
    [
        "session,task,success\na,t,true\nb,,false\n",
        "\ufeffSession ; Task ; Success\r\na;t;TRUE\r\n;;\r\nb;;0\r\n",
        "sessionId,task_id,task,success\ra,1,t,yes\rb,2,,no\r",
        'Results\n\nsuccess\tnote\tsession\ttask\npass\t"two\nlines"\ta\tt\nfail\t\tb\n',
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "outcomes.csv").write_bytes(text.encode())
    assert [row[1:4] for row in read_outcome_table(path)] == [("a", True, "t"), ("b", False, None)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("task", ["café", "Rückgabe über 50 €", "t"])
def test_a_table_is_read_in_each_encoding_of_a_spreadsheet(tmp_path, encoding, task):
    (path := tmp_path / "o.csv").write_bytes(f"sep=;\r\nSession ID;Task;Success\r\na;{task};WAHR\r\n".encode(encoding))
    assert [row[1:4] for row in read_outcome_table(path)] == [("a", True, task)]


def test_a_table_of_little_but_accents_is_still_text(tmp_path):
    (path := tmp_path / "o.csv").write_bytes(("session,task,success\n" + f"a,{'é' * 100},true\n" * 9).encode("cp1252"))
    assert {row.task for row in read_outcome_table(path)} == {"é" * 100}


def test_a_table_with_a_bad_row_is_refused_with_the_places(tmp_path):
    (path := tmp_path / "o.csv").write_text("session,success\na,error\n,true\nb,true,x\nc,true\n")
    with pytest.raises(UserError, match=r"3 rows .*o.csv:2: `success`.*o.csv:3: .*o.csv:4: "):
        read_outcome_table(path)


def test_the_axi_pair(real_traffic, tmp_path):
    logs = [str(real_traffic / f"claude-code/axi-github-{arm}") for arm in ("upfront", "search")]
    outcomes = str(real_traffic / "outcomes/axi-github.csv")
    found = json_of(toolpin(tmp_path, "compare", *logs, "--outcomes", outcomes, "--json"))["experiment"]
    assert [(found[arm]["successes"], found[arm]["outcomes"]) for arm in ("control", "treatment")] == [
        (74, 85),
        (70, 85),
    ]
    difference = {measure["code"]: measure["difference"] for measure in found["measures"]}
    assert difference["first_prompt_tokens"]["high"] < 0
    assert difference["first_prompt_tokens"]["value"] == pytest.approx(-25_100, abs=50)
    assert difference["cost_usd"]["value"] == pytest.approx(0.009, abs=0.001)  # It is 0.027 without the subagents.
    assert difference["cost_usd"]["low"] < 0 < difference["cost_usd"]["high"]
    assert found["status"] != "better" and "run_then_jobs" in found["summary"]
