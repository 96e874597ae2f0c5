"""Where a coding client ran, and which of those places are one agent.

A reader names an agent after its repository or folder, and cannot know what else has that name. Clashes are settled
here, over all the traffic, so that an agent keeps its plain name for as long as no other needs it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from toolpin_collector.same_project import Checkout, Place, labels_of, project_names

_MOST_ALIASES = 20  # a thousand throwaway folders are no names to find an agent by


class Sighting(NamedTuple):
    """The rows of one client that have one agent name and one place."""

    agent: str
    host: str
    place: str


class Project(NamedTuple):
    """A coding client's agent, as results name it."""

    host: str
    aliases: frozenset[str]  # other names that find it
    homes: frozenset[str]  # one for each person who ran it


class Projects:
    def __init__(self, sightings: Iterable[Sighting]) -> None:
        checkouts = {e: Checkout(e.agent.partition("/")[0], e.host, Place.parse(e.place)) for e in sightings}
        roots = project_names(set(checkouts.values()))
        by_root: dict[str, dict[str, set[Checkout]]] = defaultdict(lambda: defaultdict(set))
        for each, checkout in checkouts.items():
            if each.place:
                by_root[roots[checkout]][each.host].add(checkout)
        labels = {
            (root, host): labels_of(seen, root) for root, hosts in by_root.items() for host, seen in hosts.items()
        }
        self.renamed: dict[Sighting, str] = {}
        members: dict[str, list[Sighting]] = defaultdict(list)
        for each, checkout in checkouts.items():
            root, name = roots[checkout], each.agent
            # Rows from before places were stored join the project of their name, if there is only one.
            if (own := labels.get((root, each.host))) is not None:
                client = each.host if len(by_root[root]) > 1 else None
                name = "@".join(filter(None, [root, client, own.get(checkout.place)])) + _kind(each)
            if name != each.agent:
                self.renamed[each] = name
            members[name].append(each)
        self.agents: dict[str, Project] = {}
        for name, seen in members.items():
            plain = {roots[checkouts[each]] + _kind(each) for each in seen}
            former = {each.agent for each in seen} | _names_by_folder({each: checkouts[each] for each in seen})
            aliases = plain | former if len(former) <= _MOST_ALIASES else plain
            homes = frozenset(checkouts[each].place.home for each in seen if each.place)
            self.agents[name] = Project(min(each.host for each in seen), frozenset(aliases - {name}), homes)

    def named(self, name: str) -> list[str]:
        return sorted(agent for agent, project in self.agents.items() if name == agent or name in project.aliases)

    def related(self, name: str) -> frozenset[str]:
        """The agents that `name` finds, and those that may share their settings: any of the same client."""
        hosts = {self.agents[agent].host for agent in self.named(name)}
        return frozenset(agent for agent, project in self.agents.items() if project.host in hosts)


def _kind(sighting: Sighting) -> str:
    """What follows the project's name in a subagent's."""
    return "".join(sighting.agent.partition("/")[1:])


def _names_by_folder(checkouts: dict[Sighting, Checkout]) -> set[str]:
    """One person's checkouts of one name are each found as `name@parent` too, which they were called when apart."""
    folders: dict[tuple[str, str], set[str]] = defaultdict(set)
    own = {each: checkout for each, checkout in checkouts.items() if not checkout.place.worktree}
    for name, _, place in own.values():
        folders[name, place.home].add(place.repository or place.folder)
    return {
        f"{name}@{place.parent}{_kind(each)}"
        for each, (name, _, place) in own.items()
        if place.parent and len(folders[name, place.home]) > 1
    }
