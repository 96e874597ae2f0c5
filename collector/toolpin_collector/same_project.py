"""Which folders are one project: its worktrees, its clones, and the checkouts that are made for one run."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple, TypeVar

from toolpin_collector.records import content_id

RENAMED = "r"  # a further part of a stored place
_LONGEST_PARENT = 64
_FEWEST_COPIES = 3  # one odd name may be a real project's
_MOST_NAMESAKES = 3  # more folders of one name are checkouts of one project
_SCRATCH = r"te?mp|t|scratch|runs?|jobs?|tasks?|trials?|attempts?|builds?|checkouts?|clones?|sandbox(es)?|wt|worktrees?"
_SCRATCH_FOLDER = re.compile(rf"(?i).*\d.*|[._]?({_SCRATCH})|tmp.*")
_MADE_UP_NAME = re.compile(rf"(?i)({_SCRATCH})?[._-]?\d+|(?=.*\d)[0-9a-f-]{{6,}}|tmp[._-]?\w{{6,}}")
_REVIEW = r"(?i:pr|mr)[._-]?\d+"
_NUMBERED = re.compile(rf"(.+?)[._@ -]({_REVIEW}|\d[\d._T-]*|\(\d+\)|(?=[A-Za-z]*\d)[A-Za-z0-9]{{6,}}|copy)")
_NUMBER_OF_A_RUN = re.compile(rf"{_REVIEW}|\d.*\d.*\d.*\d|[a-f]\d+[a-f]")
_Key = TypeVar("_Key", bound=Hashable)


class Place(NamedTuple):
    """Paths and addresses can name a person, so only hashes of them are kept."""

    home: str = ""
    folder: str = ""
    repository: str = ""
    parent: str = ""  # the name of the folder above, unless that is a home
    worktree: bool = False  # its agent is named after the project, and not after this folder
    renamed: bool = False  # the user gave its agent the name that it has

    @classmethod
    def of(cls, home: str, folder: str, repository: str, parent: str, worktree: bool = False) -> "Place":
        home, folder, repository = (text and content_id(text) for text in (home, folder, repository))
        return cls(home, folder, repository, parent[:_LONGEST_PARENT], worktree)

    @classmethod
    def parse(cls, text: str) -> "Place":
        home, folder, repository, _, parent, *marks = *text.split("/"), *[""] * 4
        return cls(home, folder, repository, parent, "w" in marks, RENAMED in marks)

    def __str__(self) -> str:
        """The fourth part is unused. Exports cannot be rewritten, so the stored form keeps it."""
        text = "/".join([self.home, self.folder, self.repository, "", self.parent])
        return f"{text}/w" if self.worktree else text


class Checkout(NamedTuple):
    name: str  # as a reader gave it
    host: str
    place: Place


def project_names(checkouts: set[Checkout]) -> dict[Checkout, str]:
    """The surer evidence comes later, and so wins."""
    chosen = {each: each.name for each in checkouts if each.place.renamed}
    checkouts = checkouts - chosen.keys()
    names = {each: each.name for each in checkouts} | _throwaway_names(checkouts)
    placed = {each for each in checkouts if each.place.folder}
    # Rows from a reader that did not know worktrees take their name from rows that do.
    with_worktrees = {(each.host, each.place.home, each.name) for each in placed if each.place.worktree}
    for each in placed:
        if not _is_sure(each.place) and (each.host, each.place.home, each.place.parent) in with_worktrees:
            names[each] = each.place.parent
    of_repository = _shortest(names, lambda each: (each.host, each.place.repository), lambda p: bool(p.repository))
    names |= {each: of_repository[each.host, each.place.repository] for each in names if each.place.repository}
    of_folder = _shortest(names, lambda each: (each.host, each.place.folder), _is_sure)
    for each in placed:
        if not each.place.repository:
            names[each] = of_folder.get((each.host, each.place.folder), names[each])
    return names | chosen


def _is_sure(place: Place) -> bool:
    return bool(place.repository or place.worktree)


def _shortest(
    names: Mapping[Checkout, str], key: Callable[[Checkout], _Key], counts: Callable[[Place], bool]
) -> dict[_Key, str]:
    """A repository's name beats a worktree's. A clone's name is usually the project's with something added."""
    ordered = sorted(names, key=lambda each: (not each.place.repository, len(names[each]), names[each]), reverse=True)
    return {key(each): names[each] for each in ordered if counts(each.place)}


def _throwaway_names(checkouts: set[Checkout]) -> dict[Checkout, str]:
    """`runs/17` is a run of `runs`, and `shop-2` a copy of `shop`. Alone, `app-1` and `app-2` may be two projects."""
    known = {(each.host, each.place.home, each.name) for each in checkouts}
    names: dict[Checkout, str] = {}
    likely: dict[Checkout, str] = {}
    for each in checkouts:
        if not each.place.folder or _is_sure(each.place):
            continue
        if _MADE_UP_NAME.fullmatch(each.name):
            likely[each] = each.place.parent or "scratch"
        elif numbered := _NUMBERED.fullmatch(each.name):
            stem, number = numbered.groups()
            if (each.host, each.place.home, stem) in known:
                names[each] = stem
            elif _NUMBER_OF_A_RUN.search(number) or re.fullmatch(_SCRATCH, each.place.parent):
                likely[each] = stem
    copies = Counter((each.host, each.place.home, name) for each, name in likely.items())
    return names | {e: name for e, name in likely.items() if copies[e.host, e.place.home, name] >= _FEWEST_COPIES}


def labels_of(checkouts: set[Checkout], name: str) -> dict[Place, str]:
    """What tells apart the projects that have one name. Empty if they are one project.

    They differ if their repositories do, or if one person keeps a few in folders that look lasting. Colleagues each
    keep a checkout where they like, so their folders alone prove nothing.
    """
    places = {each.place for each in checkouts}
    repositories = {place.folder: place.repository for place in sorted(places) if place.repository}
    projects = {place: place.repository or repositories.get(place.folder, "") for place in places}
    passing = {each.place.folder for each in checkouts if each.name != name or _is_passing(each.place)}
    lasting = {place: own or place.folder for place, own in projects.items() if own or place.folder not in passing}
    of_person: dict[str, set[str]] = defaultdict(set)
    for place, project in lasting.items():
        of_person[place.home].add(project)
    if len(set(projects.values()) - {""}) < 2 and not any(
        1 < len(own) <= _MOST_NAMESAKES for own in of_person.values()
    ):
        return {}
    parents = {project: place.parent for place, project in sorted(lasting.items(), key=lambda p: p[0].parent)[::-1]}
    uses = Counter(parents.values())
    readable = {project: parent if parent and uses[parent] == 1 else project[:6] for project, parent in parents.items()}
    return {place: readable[project] for place, project in lasting.items()}


def _is_passing(place: Place) -> bool:
    return place.worktree or place.renamed or bool(_SCRATCH_FOLDER.fullmatch(place.parent))
