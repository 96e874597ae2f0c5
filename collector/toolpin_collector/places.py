"""Where a coding client ran, and which of those places are one agent.

A reader names an agent after its repository or folder, and cannot know what else has that name. Clashes are settled
here, over all the traffic, so that an agent keeps its plain name for as long as no other needs it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from toolpin_collector.records import content_id

_LONGEST_PARENT = 64


class Place(NamedTuple):
    """Paths and addresses can name a person, so only hashes of them are kept."""

    home: str = ""
    folder: str = ""
    repository: str = ""
    parent: str = ""  # the name of the folder above, unless that is a home

    @classmethod
    def of(cls, home: str, folder: str, repository: str, parent: str) -> "Place":
        home, folder, repository = (text and content_id(text) for text in (home, folder, repository))
        return cls(home, folder, repository, parent[:_LONGEST_PARENT])

    @classmethod
    def parse(cls, text: str) -> "Place":
        parts = text.split("/", 4)
        return cls(*parts[:3], *parts[4:])

    def __str__(self) -> str:
        """The fourth part is unused. Exports cannot be rewritten, so the stored form keeps it."""
        return "/".join([self.home, self.folder, self.repository, "", self.parent])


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
        places = {each: Place.parse(each.place) for each in sightings}
        roots = _named_by_repository(places)
        by_root: dict[str, dict[str, set[Place]]] = defaultdict(lambda: defaultdict(set))
        for each, place in places.items():
            if each.place:
                by_root[roots[each]][each.host].add(place)
        self.renamed: dict[Sighting, str] = {}
        self.agents: dict[str, Project] = {}
        labels = {(root, host): _labels(seen) for root, hosts in by_root.items() for host, seen in hosts.items()}
        for each, place in places.items():
            root = roots[each]
            if (own := labels.get((root, each.host))) is None:
                self.agents.setdefault(each.agent, Project(each.host, frozenset(), frozenset()))
                continue
            # Rows from before places were stored join the project of their name, if there is only one.
            client = each.host if len(by_root[root]) > 1 else None
            _, slash, kind = each.agent.partition("/")
            name = "@".join(filter(None, [root, client, own.get(place)])) + slash + kind
            if name != each.agent:
                self.renamed[each] = name
            plain = {each.agent, root + slash + kind}
            known = self.agents.get(name, Project(each.host, frozenset(), frozenset()))
            homes = known.homes | ({place.home} if each.place else set())
            self.agents[name] = Project(each.host, known.aliases | plain - {name}, homes)

    def named(self, name: str) -> list[str]:
        return sorted(agent for agent, project in self.agents.items() if name == agent or name in project.aliases)

    def related(self, name: str) -> frozenset[str]:
        """The agents that `name` finds, and those that may share their settings."""
        roots = {agent.partition("/")[0] for agent in self.named(name)}
        people = {(each.host, home) for root in roots if (each := self.agents.get(root)) for home in each.homes if home}
        roots |= {agent for agent, each in self.agents.items() if any((each.host, h) in people for h in each.homes)}
        return frozenset(agent for agent in self.agents if agent.partition("/")[0] in roots)


def _named_by_repository(places: dict[Sighting, Place]) -> dict[Sighting, str]:
    """Each main agent's name. A session that logged no repository takes that of the others in its folder."""
    roots = {each: each.agent.partition("/")[0] for each in places}
    in_folder: dict[tuple[str, str], set[str]] = defaultdict(set)
    for each, place in places.items():
        if place.repository and place.folder:
            in_folder[each.host, place.folder].add(roots[each])
    for each, place in places.items():
        if not place.repository and len(names := in_folder.get((each.host, place.folder), ())) == 1:
            roots[each] = min(names)
    return roots


def _labels(places: set[Place]) -> dict[Place, str]:
    """What tells apart the projects among places of one name. Empty if they are one project.

    They differ if their repositories do, or if one person has them in different folders. Colleagues each keep a
    checkout where they like, so their folders alone prove nothing.
    """
    repositories = {place.folder: place.repository for place in sorted(places) if place.repository}
    projects = {place: place.repository or repositories.get(place.folder, "") for place in places}
    of_person: dict[str, set[str]] = defaultdict(set)
    for place, repository in projects.items():
        of_person[place.home].add(repository or place.folder)
    if len(set(projects.values()) - {""}) < 2 and all(len(own) < 2 for own in of_person.values()):
        return {}
    projects = {place: repository or place.folder for place, repository in projects.items()}
    parents = {project: min(p.parent for p in places if projects[p] == project) for project in set(projects.values())}
    readable = {
        project: parent if parent and [*parents.values()].count(parent) == 1 else project[:6]
        for project, parent in parents.items()
    }
    return {place: readable[project] for place, project in projects.items()}
