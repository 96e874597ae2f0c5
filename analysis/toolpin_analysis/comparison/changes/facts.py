"""What a change was: its moment, its tools, and the setups on both sides. Nothing here judges it."""

from typing import NamedTuple

import numpy as np

from toolpin_analysis.cohorts import Key, cohort_key
from toolpin_analysis.comparison.arms import label_of
from toolpin_analysis.comparison.changes.moments import Line, Moment, Part
from toolpin_analysis.comparison.changes.series import UNKNOWN
from toolpin_analysis.comparison.changes.sides import Sides
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.model.changes import Change, Kind, SetupGroup, ToolEdit
from toolpin_analysis.model.evidence import Ints
from toolpin_analysis.model.plans import Plan
from toolpin_analysis.model.times import moment_of
from toolpin_collector.records import content_id

MOST_TOOLS_NAMED, MOST_PINS_NAMED = 200, 50
_MOST_EDITS, _LONGEST_DESCRIPTION = 10, 2000
_MOST_WATCHED = 30
_RECENT_SESSIONS = 100
_RESHAPING_SHARE = 0.25  # A change that adds or removes this much of the tool list makes it another list.
_TOOL_KINDS: tuple[Kind, ...] = ("tools_added", "tools_removed", "tools_reworded")


class Setups(NamedTuple):
    before: Plan | None
    after: Plan | None


def earlier_key(change: Change) -> Key:
    """The cohort that it happened to, which differs from its own for a change of model."""
    return cohort_key(change.earlier_model or change.model, change.environment)


def change_id(line: Line, moment: Moment, study: Study) -> str:
    """The id leaves out the agent's name and the exact time, which a rename or a late log may alter."""
    first, properties = moment.parts[0], study.properties
    detail: object = [properties.names[tool] for tool in first.tools[:1]]
    if release := moment.part("release"):
        detail = properties.releases[release.step.new]
    elif first.kind == "setup":
        detail = properties.digest_of(plan) if (plan := _plan_at(line, moment, study)) else None
    elif first.kind == "tools_reworded" and (
        text := properties.definition(line.sessions[first.step.place], first.tools[0])
    ):
        detail = [detail, text.description, text.parameters]
    return f"{moment_of(line.began[moment.place]):%Y%m%d}-{content_id([line.key, first.kind, detail])[:6]}"


def describe(line: Line, moment: Moment, sides: Sides, study: Study) -> Change:
    """The change before it is judged: its status is `measuring`, and it has no figures."""
    properties, evidence = study.properties, study.evidence
    edited = _edited(moment, study.use_among(line.sessions[sides.places]) if _has_edits(moment) else None)
    model, release, undone = moment.part("model"), moment.part("release"), moment.step.undone
    own_model = evidence.sessions.model[line.sessions[moment.step.place]]
    counts = {kind: sum(part.kind == kind for part in edited.values()) for kind in _TOOL_KINDS}
    return Change(
        id=change_id(line, moment, study),
        at=moment_of(line.began[moment.place]),
        kind=moment.kinds[0],
        kinds=[kind for kind in moment.kinds if counts.get(kind, 1)],
        model=evidence.models[own_model] if own_model >= 0 else None,
        environment=line.key[1],
        status="measuring",
        final=sides.complete,
        tools=[properties.names[tool] for tool in edited][:MOST_TOOLS_NAMED],
        tool_counts={kind: count for kind, count in counts.items() if count},
        edits=[_edit(line, tool, part, study) for tool, part in list(edited.items())[:_MOST_EDITS]],
        earlier_model=properties.models[model.step.old] if model else None,
        release=properties.releases[release.step.new] if release else None,
        earlier_release=properties.releases[release.step.old] if release else None,
        groups=_groups(line, moment, sides, study),
        rolled_back_at=None if undone is None else moment_of(line.began[undone]),
    )


def setups_of(line: Line, sides: Sides, study: Study) -> Setups:
    """The setup that most sessions had on each side."""
    numbers = study.properties.plan[line.sessions[sides.places]]
    usual = (_usual(numbers[side]) for side in (~sides.treated, sides.treated))
    return Setups(*(None if number == UNKNOWN else study.properties.plans[number] for number in usual))


def watched_tools(line: Line, moment: Moment, sides: Sides, study: Study) -> list[str]:
    """The touched tools that any compared session calls, the most used first. A removed one is meant to go unused."""
    removed = {tool for part in moment.parts if part.kind == "tools_removed" for tool in part.tools}
    touched = sorted({tool for part in moment.parts for tool in part.tools} - removed)
    if not touched:
        return []
    use = study.use_among(line.sessions[sides.places])
    used = sorted((tool for tool in touched if use[tool]), key=lambda tool: -use[tool])
    return [study.properties.names[tool] for tool in used[:_MOST_WATCHED]]


def reshapes_list(line: Line, moment: Moment, study: Study) -> bool:
    moved = [part for part in moment.parts if part.kind in ("tools_added", "tools_removed")]
    if not moved:
        return False
    earlier = study.properties.tools_offered(line.sessions[moved[0].step.known_until])
    return sum(len(part.tools) for part in moved) > _RESHAPING_SHARE * earlier


def _has_edits(moment: Moment) -> bool:
    return any(kind in _TOOL_KINDS for kind in moment.kinds)


def _edited(moment: Moment, use: Ints | None) -> dict[int, Part]:
    """By tool, the most used first. A tool that came back with a new text was added."""
    edited: dict[int, Part] = {}
    for part in (part for part in moment.parts if part.kind in _TOOL_KINDS):
        for tool in part.tools:
            edited.setdefault(tool, part)
    return edited if use is None else dict(sorted(edited.items(), key=lambda pair: (-use[pair[0]], pair[0])))


def _edit(line: Line, tool: int, part: Part, study: Study) -> ToolEdit:
    earlier = np.flatnonzero(part.values[: part.step.place] == part.step.old)
    old = study.properties.definition(line.sessions[earlier[-1]], tool) if len(earlier) else None
    new = study.properties.definition(line.sessions[part.step.place], tool)
    before, after = ((each.description or "")[:_LONGEST_DESCRIPTION] if each else None for each in (old, new))
    return ToolEdit(
        tool=study.properties.names[tool],
        kind=part.kind,
        description_before=before,
        description_after=after,
        parameters_changed=bool(old and new and old.parameters != new.parameters),
    )


def _plan_at(line: Line, moment: Moment, study: Study) -> Plan | None:
    number = study.properties.plan[line.sessions[moment.step.place]]
    return None if number == UNKNOWN else study.properties.plans[number]


def _groups(line: Line, moment: Moment, sides: Sides, study: Study) -> list[SetupGroup]:
    evidence, groups = study.evidence, []
    since = sides.treated[sides.places >= moment.place][-_RECENT_SESSIONS:]
    later_share = float(since.mean()) if moment.step.undone is None and len(since) else 0
    for side, plan in zip((~sides.treated, sides.treated), setups_of(line, sides, study), strict=True):
        if not side.any():
            continue
        sessions, is_later = line.sessions[sides.places[side]], bool(sides.treated[side][0])
        model, pins = _usual(evidence.sessions.model[sessions]), sorted(plan.pins if plan else ())
        group = SetupGroup(
            label=label_of(evidence, plan) if plan else "an unknown setup",
            role="after" if is_later else "before",
            strategy="unknown" if plan is None else "search" if plan.search else "load_all",
            pins=[evidence.tools[tool].name for tool in pins[:MOST_PINS_NAMED]],
            namespaces=bool(plan and plan.namespaces),
            task_pins=study.forecast.plans.task_pin_names(plan) if plan and plan.by_task else {},
            model=None if model == UNKNOWN else evidence.models[model],
            sessions=len(sessions),
            share=float(side.mean()),
            recent_share=later_share if is_later else 1 - later_share,
            first_seen=moment_of(evidence.sessions.began[sessions[0]]),
            last_seen=moment_of(evidence.sessions.began[sessions[-1]]),
        )
        groups.append(group)
    return groups


def _usual(numbers: Ints) -> int:
    known = numbers[numbers != UNKNOWN]
    return int(np.bincount(known).argmax()) if len(known) else UNKNOWN
