"""What counts as a change, and when it happened."""

import time
from random import Random

import numpy as np
import pytest

from tests.changes.followed import changes_of, kinds_of
from tests.support.eventful import PINS, RARE_TOOL, TOOLS, Eventful, linked
from tests.support.scripted_traffic import NAMES
from toolpin.run import pipeline
from toolpin_analysis.comparison.changes.series import Leeway, find_steps
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.comparison.changes.tracking import track
from toolpin_analysis.model.changes import NEVER_SEEN
from toolpin_analysis.model.comparison import Event
from toolpin_analysis.model.policy import ExperimentDesign, Policy
from toolpin_collector.readers.files import read_paths
from toolpin_collector.readers.options import ReadOptions

OPUS = "claude-opus-4-8"


def agent(**state):
    return Eventful(a_day=10, success=None, **state).days(2)


@pytest.mark.parametrize(
    ("change", "kinds", "tools"),
    [
        ({"pins": PINS}, ["setup"], []),
        ({"model": OPUS}, ["model"], []),
        ({"release": "v2"}, ["release"], []),
        ({"tools": tuple(NAMES[:72])}, ["tools_added"], NAMES[8:72]),
        ({"tools": TOOLS[:6]}, ["tools_removed"], TOOLS[6:]),
        ({"description": "Finds orders."}, ["tools_reworded"], [RARE_TOOL]),
        (
            {"description": "Finds orders.", "release": "v2", "model": OPUS},
            ["model", "release", "tools_reworded"],
            [RARE_TOOL],
        ),
    ],
)
def test_each_kind_is_found_with_its_moment_and_its_tools(change, kinds, tools):
    log = agent(release="v1")
    first = len(log.began)
    (found,) = changes_of(log.days(1, **change))
    assert (found.kind, found.kinds, sorted(found.tools)) == (kinds[0], kinds, sorted(tools))
    assert found.at.timestamp() == pytest.approx(log.began[first], abs=2)


def test_a_rewording_keeps_both_descriptions():
    (edit,) = changes_of(agent(description="Old words.").days(1, description="New words."))[0].edits
    assert (edit.tool, edit.description_before, edit.description_after) == (RARE_TOOL, "Old words.", "New words.")


@pytest.mark.parametrize(
    "vary",
    [
        lambda n: {"tools": TOOLS[1:]} if n < 6 else {},
        lambda n: {"model": OPUS} if n == 3 else {},
        lambda n: {"tools": TOOLS[::-1]},
    ],
    ids=["a server that is slow to start", "a stray model", "another order"],
)
def test_what_does_not_last_is_no_change(vary):
    assert kinds_of(agent(pins=PINS).days(2, vary).days(1)) == []


def test_models_and_environments_that_run_side_by_side_are_no_change():
    others = [{}, {"model": OPUS, "pins": PINS}, {"environment": "staging", "pins": PINS[:1]}]
    assert kinds_of(Eventful(a_day=12).days(4, lambda n: others[n % 3])) == []


def test_a_nightly_job_on_another_model_is_no_change():
    assert kinds_of(Eventful(a_day=30, success=None).days(5, lambda n: {"model": OPUS} if n > 17 else {})) == []


def test_a_description_that_churns_is_no_change_and_hides_none():
    texts = iter(range(10_000))

    def churn(_):
        return {"description": f"It is now {next(texts)}."}

    (found,) = changes_of(Eventful(a_day=15).days(2, churn).days(2, churn, tools=tuple(NAMES[:9])))
    assert (found.kinds, found.tools) == (["tools_added"], [NAMES[8]])


def test_a_list_that_is_drawn_anew_for_each_session_is_no_change():
    random = Random(1)

    def draw(_):
        return {"tools": (*PINS, *sorted(random.sample(NAMES[2:30], 8)))}

    assert kinds_of(Eventful(a_day=50, success=None).days(3, draw)) == []


def test_a_description_with_the_hour_in_it_is_no_change():
    assert kinds_of(Eventful(a_day=120, success=None).days(1, lambda n: {"description": f"Hour {n // 6}."})) == []


def test_an_experiments_arm_is_no_change_until_it_is_promoted():
    log = agent().days(3, lambda n: {"pins": PINS} if n % 2 else {})
    assert kinds_of(log) == [["setup"]]
    for entry in log.entries:
        if entry["request"]["tools"][0].get("type"):
            entry["labels"] = {"experiment": "pins", "arm": "treatment"}
    assert kinds_of(log) == []
    promoted, earlier = Event(time=log.clock, state="promoted"), len(log.entries)
    for entry in log.days(1, pins=PINS).entries[earlier:]:
        entry["labels"] = {"experiment": "pins", "arm": "treatment"}
    policy = Policy(experiments=[ExperimentDesign(agent=log.agent, name="pins", share=0.5, events=[promoted])])
    (entry,) = track(Study(linked(log.entries), policy), NEVER_SEEN, time.time()).journal.entries
    assert entry.change.at >= promoted.time


def test_a_canary_that_goes_to_everyone_is_one_change_with_a_control():
    log = Eventful(a_day=40).days(1).days(2, lambda n: {"model": OPUS} if n % 2 else {}).days(1, model=OPUS)
    (found,) = changes_of(log)
    assert (found.kind, found.design, found.earlier_model, found.model) == (
        "model",
        "concurrent",
        "claude-sonnet-4-6",
        OPUS,
    )


def test_a_model_that_takes_over_from_beside_the_other_is_a_change():
    log = Eventful(a_day=20).days(3, lambda n: {"model": OPUS} if n % 10 == 5 else {})
    first = len(log.began)
    (found,) = changes_of(log.days(1, model=OPUS))
    assert (found.model, found.at.timestamp()) == (OPUS, pytest.approx(log.began[first], abs=2))


def test_a_quick_return_is_a_rollback_and_a_late_one_is_a_change():
    (undone,) = changes_of(agent().days(2, pins=PINS).days(1, pins=None))
    assert undone.rolled_back_at
    first, second = changes_of(agent().days(1, pins=PINS).pause(15).days(1).days(1, pins=None))
    assert (first.rolled_back_at, second.kind) == (second.at, "setup")


def test_undoing_a_part_is_a_change_of_its_own():
    log = agent().days(3, tools=tuple(NAMES[:12])).days(3, tools=tuple(NAMES[:11]))
    added, removed = changes_of(log)
    assert (len(added.tools), added.rolled_back_at, removed.kind, removed.tools) == (
        4,
        None,
        "tools_removed",
        [NAMES[11]],
    )


@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.9])
def test_a_steady_mix_hardly_ever_shows_a_step(share):
    random, began = np.random.default_rng(1), np.arange(1000.0) * 1800
    assert sum(bool(find_steps((random.random(1000) < share) * 1, began, Leeway())) for _ in range(100)) <= 1


def recorded_changes(folder):
    with pipeline.temporary_store() as store:
        pipeline.write_batches(store.writer.write, read_paths([str(folder)], ReadOptions()))
        agents = pipeline.analyze_whole(store, Policy()).agents
    return [change for agent in agents for change in agent.changes]


def test_real_model_changes_have_their_dates(real_traffic):
    changes = recorded_changes(real_traffic / "claude-code/git-sync")
    found = [(f"{each.at:%Y-%m-%d}", each.earlier_model, each.model) for each in changes if each.kind == "model"]
    assert found == [("2026-05-29", "claude-opus-4-7", OPUS), ("2026-04-29", "claude-opus-4-6", "claude-opus-4-7")]


def test_a_real_server_that_was_slow_to_start_is_no_change_of_setup(real_traffic):
    changes = recorded_changes(real_traffic / "claude-code/sense-pinned")
    assert [each.kind for each in changes if each.kind != "model"] == []
