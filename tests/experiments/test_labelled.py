"""Which sessions decide an experiment, and what is said of it. The traffic is generated."""

import copy
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests.experiments.traffic import PINNED, TOOLS, as_assigned, delegating, labelled, trial, work
from tests.support.scripted_traffic import MODEL, Log, analyzed, call, deferring, refused, search
from toolpin.run.pipeline import analyze_exchanges, write_batches
from toolpin_analysis.comparison.eligibility import split_by_cohort
from toolpin_analysis.comparison.labelled import concerns
from toolpin_analysis.comparison.summary import grounds, harm_done
from toolpin_analysis.model.comparison import Event
from toolpin_analysis.model.policy import ArmSetup, ExperimentDesign
from toolpin_collector.readers.exchange import read_entries
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.rows import draw_of
from toolpin_collector.store import Store
from toolpin_exporter._assignments import arm_of

SMALL_MODEL = "claude-haiku-4-5"
LONG_AGO = datetime.now(UTC) - timedelta(days=20)


def design(*events, share=0.5, **fields):
    """Each event is a time and a share."""
    history = [Event(time=time, state="running", share=share) for time, share in events]
    return [ExperimentDesign(agent="desk", name="e", share=share, events=history, **fields)]


def left_out(found):
    return {each.code: each.sessions for each in found.left_out}


def only_control_succeeds(treated, _):
    return not treated


@pytest.fixture(scope="module")
def two_environments():
    log = trial("e", 36, only_control_succeeds, environment="production")
    return trial("e", 50, log=log, environment="staging")


def test_harm_in_production_is_not_outvoted_by_staging(two_environments):
    found = {each.environment: each for each in two_environments.result().experiments}
    assert {key: (each.status, each.model) for key, each in found.items()} == {
        "production": ("harmful", MODEL),
        "staging": ("better", MODEL),
    }
    assert [concerns(each, (MODEL, "staging")) for each in (found["production"], found["staging"])] == [False, True]


def test_only_the_chosen_cohort_decides(two_environments):
    (found,) = two_environments.result(experiments=design(model=MODEL, environment="staging")).experiments
    assert (found.status, found.treatment.sessions, left_out(found)) == ("better", 25, {"other_cohort": 36})


@pytest.mark.parametrize(
    ("control", "treatment", "judged"),
    [
        ("a" * 20, "b" * 20, {None}),
        ("a" * 19 + "b", "b" * 19 + "a", {None}),  # each arm sometimes falls back to the other's model
        ("a" * 20, "a" * 12 + "b" * 8, {None}),  # the treatment routes some work to another model
        ("a" * 90 + "b" * 10, "a" * 5 + "b" * 10, {"a", "b"}),  # the share is larger on one model
    ],
)
def test_an_environment_is_judged_whole_only_where_the_arms_differ_in_model(control, treatment, judged):
    models = np.array(list(control + treatment), np.object_)
    parts = split_by_cohort(models, np.full(len(models), None), np.arange(len(models)) >= len(control))
    assert {model for (model, _), _ in parts} == judged


def test_arms_on_two_models_are_compared_and_both_are_named():
    log = Log()
    for n in range(120):
        model, arm = (SMALL_MODEL, "treatment") if n % 2 else (MODEL, "control")
        labelled(log, TOOLS[:4], work(n // 2), model=model, experiment="e", arm=arm)
    (found,) = log.result().experiments
    assert (found.status, found.model, found.treatment.model, found.same_tools) == (
        "better",
        None,
        SMALL_MODEL,
        False,
    )


def test_the_stored_draw_is_the_one_that_the_exporter_uses():
    names = [f"séance {n}" for n in range(200)]
    assert [draw_of("e", name) < 0.3 for name in names] == [arm_of("e", name, 0.3) == "treatment" for name in names]


def test_sessions_from_before_the_start_or_in_the_wrong_arm_do_not_count():
    log = trial("e", 16, only_control_succeeds)
    log.clock = started = log.clock + timedelta(hours=1)
    as_assigned(trial("e", 10, log=log), dated=True)
    first_stray = len(log.entries)
    strays = as_assigned(trial("e", 12, lambda treated, _: treated, log=copy.deepcopy(log)), dated=True)
    for entry in strays.entries[first_stray:]:
        if labels := entry.get("labels"):
            entry["labels"] = labels | {"arm": "control" if labels["arm"] == "treatment" else "treatment"}
    (found,) = strays.result(experiments=design((started, 0.5))).experiments
    assert (found.status, found.control.assigned, found.treatment.assigned) == ("measuring", 5, 5)
    assert left_out(found) == {"before_start": 16, "wrong_arm": 12}
    assert "Left out: 16 sessions, dated before the experiment began." in found.notes


def test_a_raised_share_leaves_earlier_sessions_counted_and_the_split_sound():
    log = as_assigned(trial("e", 100, every=10), 0.1, dated=True)
    later = Log()
    later.clock, later.entries = log.clock + timedelta(hours=1), [{"session": "none"}] * 1000
    as_assigned(trial("e", 40, log=later), dated=True)
    raised = design((LONG_AGO, 0.1), (log.clock + timedelta(minutes=30), 0.5))
    (found,) = analyzed(log.entries + later.entries[1000:], experiments=raised).experiments
    assert (found.status, found.treatment.sessions, "wrong_arm" in left_out(found)) == ("better", 30, False)


def test_a_harmful_experiment_outlasts_any_number_of_newer_labels():
    log = trial("harm", 36, only_control_succeeds)
    for number in range(12):
        trial(f"newer-{number}", 2, log=log)
    found = {each.name: each.status for each in log.result().experiments}
    assert (found["harm"], len(found)) == ("harmful", 11)


def test_clear_harm_wins_over_missing_outcomes():
    def outcome(treated, n):
        return not treated or (True, False, True, False, True, False, True, None, True, None)[n // 2 % 10]

    (found,) = trial("e", 160, outcome).result().experiments
    assert (found.status, found.cause, found.treatment.outcomes) == ("harmful", "success", 64)


def test_refused_requests_are_harm_before_their_sessions_go_quiet():
    log = Log()
    log.clock = datetime.now(UTC) - timedelta(minutes=29)
    (found,) = trial("e", 42, treated_work=lambda _: [refused("No.")], log=log).result().experiments
    assert (found.status, found.treatment.sessions) == ("harmful", 21)


def test_a_small_task_that_broke_is_not_hidden_by_the_total():
    log = Log()
    for n in range(180):
        treated, rare = n % 2, n < 26 or n in (26, 28, 30)
        # The treatment does better on the common task, so that the totals are about equal.
        success = not treated if rare else bool(treated or n % 12)
        arm, task = ("control", "treatment")[treated], "2. refund" if rare else "order"
        labelled(log, (TOOLS, PINNED)[treated], work(n), success, experiment="e", arm=arm, task=task)
    (found,) = log.result(max_success_drop=20).experiments
    assert found.summary.startswith("Harmful: task 2. refund fell from 16 of 16 to 0 of 13.")
    assert harm_done(found) == "task 2. refund fell from 16 of 16 to 0 of 13"
    assert grounds(found) == found.summary.replace("Harmful: task", "Task")


def test_sessions_that_saw_both_arms_are_left_out_and_many_make_it_invalid():
    for mixed, status in ((2, "better"), (24, "invalid")):
        log = trial("e", 48)
        for entry in list({entry["session"]: entry for entry in log.entries}.values())[:mixed]:
            entry["labels"] = {
                "experiment": "e",
                "arm": "control" if entry["labels"]["arm"] != "control" else "treatment",
            }
        (found,) = log.result().experiments
        assert (found.status, left_out(found)) == (status, {"both_arms": mixed})


def test_arms_with_the_same_tools_are_said_to_have_them():
    log = Log()
    for n in range(44):
        labelled(log, TOOLS, work(n), experiment="e", arm=("control", "treatment")[n % 2])
    (found,) = log.result().experiments
    assert "The arms' tools do not differ" in found.summary and found.sessions_needed is None
    (found,) = log.result(experiments=design(treatment=ArmSetup(strategy="search"))).experiments
    assert (found.status, found.cause) == ("invalid", "not_applied")


@pytest.mark.parametrize(
    ("minutes_apart", "share", "said"),
    [(30, 0.5, "It needs about"), (600, 0.5, "it cannot finish: accept a larger fall"), (250, 0.02, "raise the share")],
)
def test_the_wait_is_given_in_days_or_as_what_to_do(minutes_apart, share, said):
    log = Log()
    log.clock = datetime.now(UTC) - timedelta(minutes=44 * (minutes_apart + 1) + 60)
    for n in range(44):
        labelled(log, (TOOLS, PINNED)[n % 2], work(n), True, experiment="e", arm=("control", "treatment")[n % 2])
        log.clock += timedelta(minutes=minutes_apart)
    history = [(LONG_AGO - timedelta(days=9), 0.5), (datetime.now(UTC), share)]
    (found,) = (
        as_assigned(log, dated=True).result(experiments=design(*history, share=share), max_success_drop=10).experiments
    )
    assert said in found.summary
    if found.can_finish:
        assert found.days_needed == pytest.approx(found.sessions_needed / (1440 / (minutes_apart + 1)), abs=1.5)


def slower_with_less_in_context():
    log = Log()
    for n in range(60):
        if n % 2:
            tools, steps = deferring(TOOLS), [search("orders", "list_orders"), call("list_orders")]
        else:
            tools, steps = TOOLS, [call("list_orders")]
        labelled(log, tools, steps, True, experiment="e", arm=("control", "treatment")[n % 2])
    return log


def test_the_summary_gives_money_time_and_success_where_only_context_was_saved():
    (found,) = slower_with_less_in_context().result(optimize="context", max_success_drop=30).experiments
    assert found.status == "better" and "score" not in found.summary
    assert all(
        words in found.summary for words in ("less in context", "$0.0", "longer", "success is 100% against 100%")
    )


def test_no_cost_is_given_while_its_range_would_say_nothing():
    early, later = (trial("e", sessions).result().experiments[0] for sessions in (6, 20))
    assert early.measure("cost_usd") is None and later.measure("cost_usd").difference.high < 1
    assert early.measure("first_prompt_tokens") is None and later.measure("first_prompt_tokens")


def test_a_live_arm_pays_for_its_subagents():
    (found,) = analyze_exchanges(delegating(trial("e", 44))).named("desk")[0].experiments
    assert found.status == "worse" and found.measure("cost_usd").difference.low > 0


def test_a_parent_is_analysed_again_when_its_subagent_sends_more(tmp_path):
    with Store(tmp_path / "store.duckdb") as store:
        versions = []
        for agent in ("desk", "other/explore", "desk/explore"):
            write_batches(store.writer.write, read_entries(Log(agent).sessions(1, TOOLS, work).entries, ReadOptions()))
            versions.append(store.reader.versions(0).rows["desk"])
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(("each", "status"), [(6, "measuring"), (10, "harmful")])
@pytest.mark.parametrize("failing", [{"succeeds": only_control_succeeds}, {"treated_work": lambda _: [refused("No.")]}])
def test_total_failure_shows_within_ten_sessions_of_each_arm(each, status, failing):
    assert trial("e", 2 * each, **failing).result().experiments[0].status == status


def test_less_in_context_does_not_make_a_much_slower_treatment_better():
    (found,) = slower_with_less_in_context().result(context_usd_per_mtok=50, max_success_drop=30).experiments
    assert (found.status, found.cause) == ("measuring", "trade_off")
    assert "longer" in found.summary and "its only clear gain" in found.summary
