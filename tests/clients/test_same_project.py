"""One project is one agent, whatever its folders are called and whether or not they still exist."""

import subprocess

import pytest

from tests.support.coding_sessions import analysed, claude_session, fill
from toolpin.run.pipeline import temporary_store
from toolpin_collector.places import Projects, Sighting
from toolpin_collector.readers.clients.project import agent_for
from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.same_project import Place


def sighting(folder, branch=None, repository=None):
    agent = agent_for(ReadOptions(), str(folder), repository, branch)
    return Sighting(agent.name, "claude-code", agent.place)


def agents_in(*folders):
    return sorted(Projects(map(sighting, folders)).agents)


@pytest.mark.parametrize(
    ("folder", "branch"),
    [
        ("/home/ada/worktrees/shop/2027-01-05-fix/login", "fix/login"),
        ("/home/ada/worktrees/shop/monday", "renamed-since"),
        ("/home/ada/code/worktrees/shop/monday", None),
        ("/home/ada/.worktrees/shop/monday", None),
        ("/home/ada/.codex/worktrees/3f9a/shop", None),
        ("/home/ada/.cursor/worktrees/shop/xkq", None),
        ("/home/ada/.claude-worktrees/shop/brave-otter", None),
        ("/home/ada/conductor/workspaces/shop/lisbon", None),
        ("/home/ada/code/shop/worktrees/fix/login", "fix/login"),
        ("/home/ada/code/shop.worktrees/monday", None),
        ("C:\\Users\\ada\\shop-worktrees\\monday", None),
        ("/home/ada/code/shop-fix-login", "fix/login"),
        ("/home/ada/code/shop/main", "main"),
        ("/home/ada/code/shop-wt/monday", None),
        ("/home/ada/wt/shop/monday", None),
        ("/home/ada/code/shop/.trees/fix-login", "fix/login"),
        ("/home/ada/code/shop-branches/login", "login"),
        ("/home/ada/code/shop.git/login", "login"),
        ("/home/ada/code/shop@login", "login"),
        ("/var/tmp/board/worktrees/a1b2-login/shop", "board/a1b2-login"),
    ],
)
def test_a_worktree_that_is_gone_is_known_by_its_path(folder, branch):
    assert sorted(Projects([sighting(folder, branch), sighting("/home/ada/src/shop")]).agents) == ["shop"]


def test_git_ties_worktrees_and_clones_that_exist(tmp_path):
    (main := tmp_path / "shop").mkdir()
    for words in ("init", "commit --allow-empty -m first", "worktree add ../monday", "clone . ../experiment"):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *words.split()], cwd=main, check=True)
    for folder in (main, tmp_path / "experiment"):
        subprocess.run(["git", "config", "remote.origin.url", "git@example.com:acme/shop.git"], cwd=folder, check=True)
    assert agents_in(main, tmp_path / "monday", tmp_path / "experiment") == ["shop"]


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ([f"/home/ada/bench/run-{n}/shop" for n in range(1000)], ["shop"]),
        (["/home/ada/src/shop", "/home/ada/tmp/shop", "/tmp/tmpab3x_9/shop"], ["shop"]),
        ([f"/home/ada/{each}/shop" for each in ("red", "green", "blue", "grey")], ["shop"]),
        (["/home/ada/shop", "/home/ada/shop-2"], ["shop"]),
        ([f"/srv/shop-{each}" for each in ("4f2a91c", "77b0e1d", "c3d9a02")], ["shop"]),
        ([f"/srv/shop/run-{n}" for n in range(3)], ["shop"]),
        ([f"/home/ada/service-{n}" for n in range(3)], ["service-0", "service-1", "service-2"]),
        (["/home/ada/code/2048"], ["2048"]),
        (["/ci/shop", "/ci/shop@2", "/ci/shop (3)", "/ci/shop-pr-7"], ["shop"]),
        ([f"/ci/shop_PR-{n}" for n in range(3)], ["shop"]),
        (["/home/ada/jwt/signer", "/home/ada/garden/trees/oak"], ["oak", "signer"]),
        (["/home/ada/code/worktrees/blog", "/home/ada/code/worktrees/shop"], ["blog", "shop"]),
    ],
)
def test_copies_and_throwaway_checkouts_are_one_agent(folders, expected):
    assert agents_in(*folders) == expected


def test_different_repositories_stay_apart_however_they_are_checked_out():
    seen = [sighting(f"/ci/job-{n}/api", repository=f"team{n % 2}/api") for n in range(8)]
    assert len(Projects(seen).agents) == 2


def test_rows_that_a_release_named_after_a_worktree_join_the_project_with_their_names():
    def as_released(folder):
        parts = folder.split("/")
        return Sighting(parts[-1], "claude-code", str(Place.of("home/ada", folder[1:], "", parts[-2])))

    login, monday = "/home/ada/worktrees/shop/fix/login", "/home/ada/worktrees/shop/monday"
    clones = [as_released(f"/home/ada/run-{n}/shop") for n in (1, 2)]
    projects = Projects([as_released(login), as_released(monday), *clones, sighting(login, "fix/login")])
    assert {name: each.aliases for name, each in projects.agents.items()} == {
        "shop": {"login", "monday", "shop@run-1", "shop@run-2"}
    }


def test_subagents_follow_their_project(tmp_path):
    folders = ["/home/ada/shop", "/home/ada/worktrees/shop/monday", "/home/ada/run-7/shop"]
    logs = [
        claude_session(n, ["Bash"], folder) + claude_session(n, ["Bash"], folder, subagent="Explore")
        for n, folder in enumerate(folders)
    ]
    assert {name: each.sessions for name, each in analysed(tmp_path, logs).items()} == {"shop": 3, "shop/Explore": 3}


def test_a_folder_that_is_renamed_to_its_project_is_not_told_apart_again(tmp_path):
    with temporary_store() as store:
        folders = ["/home/ada/src/shop", "/home/ada/fix/login"]
        fill(store, tmp_path, [claude_session(n, ["Bash"], folder) for n, folder in enumerate(folders)])
        store.writer.rename_agent("login", "shop")
        assert store.writer.agents() == ["shop"]
