"""Judging all of a cohort's changes, so that each effect is tied to one of them, or to none."""

from collections.abc import Mapping

import numpy as np
import xxhash
from msgspec.structs import replace

from toolpin_analysis.comparison.changes.effects import Effects
from toolpin_analysis.comparison.changes.facts import change_id, describe, reshapes_list, setups_of, watched_tools
from toolpin_analysis.comparison.changes.journal import MOST_KEPT
from toolpin_analysis.comparison.changes.locating import CLEARLY_BETTER, fit_of_steps, large_step
from toolpin_analysis.comparison.changes.moments import Line, Moment
from toolpin_analysis.comparison.changes.prediction import Predicted, predict
from toolpin_analysis.comparison.changes.sides import Sides, find_sides
from toolpin_analysis.comparison.changes.study import Study
from toolpin_analysis.model.changes import Change, Entry
from toolpin_analysis.model.comparison import Cause
from toolpin_analysis.model.evidence import Flags, Ints
from toolpin_analysis.model.times import DAY

# Each similar change in the week before a change divides its chance of a false call further.
_CROWDED_SECONDS, _COMPARISONS_FOR_EACH = 7 * DAY, 3
_SHARES: tuple[Cause, ...] = ("success", "errors", "empty", "failed_calls", "tool_use")
_WORTH_JUDGING = 9.0  # This G is three standard errors, and the comparison always asks for more.


def has_effect(change: Change) -> bool:
    return change.status in ("worked", "partly", "worse") or change.cause == "gain_with_success_unsure"


class Attribution:
    """A change is judged across its quiet neighbours, for more sessions, and up to those that had an effect.

    `kept` holds the stored entries by id. One whose sessions are the same is not judged again.
    """

    def __init__(self, line: Line, study: Study, ended: Flags, now: float, kept: Mapping[str, Entry]) -> None:
        self._line, self._study, self._ended, self._now = line, study, ended, now
        self.ids = {moment: change_id(line, moment, study) for moment in line.moments}
        self._judged = {(key, entry.basis): entry for key in self.ids.values() if (entry := kept.get(key))}
        # These would be forgotten at once if they were quiet, as most of a year's releases are in a first import.
        self._long_past = {m for m in line.moments[:-MOST_KEPT] if m.kinds == ["release"] and self.ids[m] not in kept}
        every = [*line.moments, *line.inherited]
        self._candidates = np.array(sorted({place for moment in every for place in _places(moment)}), np.int64)
        self._walls = {place for moment in every if moment.divides for place in _places(moment)}

    def entries(self, moments: list[Moment], settled: list[Change]) -> list[Entry]:
        """Judges these `moments`. The cohort's `settled` changes stay as they were stored."""
        for change in (each for each in settled if has_effect(each) or each.kind in ("setup", "model")):
            times = [each.timestamp() for each in (change.at, change.rolled_back_at) if each]
            self._walls |= set(np.searchsorted(self._line.began, times).tolist()) - {0, len(self._line.began)}
        while True:
            found = []
            for moment in moments:
                sides = find_sides(self._line, moment, self._walls, self._study.evidence.sessions, self._now)
                if sides.treated.all() or not sides.treated.any():
                    continue
                if (step := self._step_within(sides)) is not None:
                    self._walls.add(step)
                    break
                if moment in self._long_past and not self._may_have_moved(sides):
                    continue
                found.append((moment, sides, entry := self._judge(moment, sides)))
                if has_effect(entry.change) and (walls := self._explain(moment, sides, entry.change) - self._walls):
                    self._walls |= walls
                    break
            else:
                return [self._refreshed(*each) for each in found]

    def _step_within(self, sides: Sides) -> int | None:
        """A later rise or fall in success or errors, such as a fix, which would hide what the change itself did."""
        places = sides.places[sides.treated]
        sessions, inside = self._line.sessions[places], self._candidates_among(places)
        for values in (self._study.evidence.sessions.success[sessions], self._study.had_error[sessions]):
            step = large_step(values, np.searchsorted(places, inside))
            if step is not None and places[step] not in self._walls:
                return int(places[step])
        return None

    def _may_have_moved(self, sides: Sides) -> bool:
        """A cheap first test. It is true wherever the full comparison could find an effect."""
        study, sessions = self._study, self._line.sessions[sides.places]
        order = sessions[np.argsort(sides.treated, kind="stable")]
        place, every = int((~sides.treated).sum()), study.evidence.sessions
        if (every.task[sessions].astype(np.bool_) & (every.success[sessions] == 0)).any():
            return True  # One task's fall may hide in the total.
        fits = [fit_of_steps(study.signal(code, None, order), of_shares=True) for code in _SHARES]
        fits.append(fit_of_steps(study.observed.samples.score[order], of_shares=False))
        return any(fit[place] > _WORTH_JUDGING for fit in fits)

    def _candidates_among(self, places: Ints) -> Ints:
        among: Ints = self._candidates[(self._candidates > places[0]) & (self._candidates <= places[-1])]
        return among

    def _judge(self, moment: Moment, sides: Sides) -> Entry:
        line, study = self._line, self._study
        sessions = line.sessions[sides.places]
        ended, every = self._ended[sessions], study.evidence.sessions
        inputs = (every.began[sessions], sides.treated, ended, every.success[sessions], study.requests[sessions])
        basis = xxhash.xxh3_64_hexdigest(
            b"".join([study.settings_digest.encode(), *(each.tobytes() for each in inputs)])
        )
        key = self.ids[moment], basis
        if key not in self._judged:
            watched = watched_tools(line, moment, sides, study)
            effects = Effects(study, sessions, sides.treated, ended, watched, self._comparisons(moment))
            change = describe(line, moment, sides, study)
            confounded = change.kind == "setup" and ("model" in change.kinds or reshapes_list(line, moment, study))
            fields = effects.fields(self._predicted(change, sides), confounded)
            self._judged[key] = Entry(change=replace(change, **fields), basis=basis)
        return self._judged[key]

    def _predicted(self, change: Change, sides: Sides) -> Predicted:
        before, after = setups_of(self._line, sides, self._study)
        if change.kind != "setup" or before is None or after is None:
            return {}
        earlier = self._line.sessions[sides.places[~sides.treated]]
        return predict(self._study, earlier, before, after, change.groups[0].model)

    def _comparisons(self, moment: Moment) -> int:
        began = self._line.began
        # Routine releases are a family of their own, so that they do not blunt the test of a rarer change.
        family = [
            other for other in self._line.moments if (other.kinds == ["release"]) == (moment.kinds == ["release"])
        ]
        ages = began[moment.place] - began[[other.place for other in family]]
        return 1 + _COMPARISONS_FOR_EACH * int(((ages > 0) & (ages <= _CROWDED_SECONDS)).sum())

    def _explain(self, moment: Moment, sides: Sides, change: Change) -> set[int]:
        """The places at which the effect really began: this change's, another's, or one with no change."""
        own = _places(moment)
        harm = change.harms[0] if change.harms else None
        if change.design == "concurrent" or (moment.divides and not harm):
            return own
        sessions = self._line.sessions[sides.places]
        if harm:
            fit = fit_of_steps(self._study.signal(harm.code, harm.name, sessions), of_shares=True)
        else:
            fit = fit_of_steps(np.log(np.maximum(self._study.observed.samples.score[sessions], 1e-9)), of_shares=False)
        inside = self._candidates_among(sides.places)
        fits = dict(zip(inside.tolist(), fit[np.searchsorted(sides.places, inside)].tolist(), strict=True))
        # Of two changes that fit about equally, the one that touched tools is the likelier cause.
        for other in self._line.moments:
            if other.place in fits and other.kinds != ["release"]:
                fits[other.place] += CLEARLY_BETTER / 4 if other is not moment else CLEARLY_BETTER / 2
        best = max(fits, key=lambda place: fits[place], default=moment.place)
        if harm and fit.max() > fits.get(best, 0) + CLEARLY_BETTER:
            return {int(sides.places[fit.argmax()])}
        return own if best == moment.place or best in self._walls else {best}

    def _refreshed(self, moment: Moment, sides: Sides, entry: Entry) -> Entry:
        """Updates the facts that can change while the compared sessions stay the same."""
        line, study, undone = self._line, self._study, moment.step.undone
        sessions = line.sessions[sides.places]
        final = sides.complete and bool(study.evidence.sessions.ended(self._now)[sessions].all())
        change = entry.change.settled(final)
        if (undone is None) != (change.rolled_back_at is None):
            fresh = describe(line, moment, sides, study)
            change = replace(change, rolled_back_at=fresh.rolled_back_at, groups=fresh.groups)
        before, after = (study.properties.digest_of(plan) if plan else "" for plan in setups_of(line, sides, study))
        return replace(
            entry,
            change=change,
            span=(float(line.began[sides.places[0]]), float(line.began[sides.places[-1]])),
            wants_since=sides.wants_since,
            took_over=moment.step.took_over,
            reshaped=reshapes_list(line, moment, study),
            setups=(before, after),
        )


def _places(moment: Moment) -> set[int]:
    return {moment.place} if moment.step.undone is None else {moment.place, moment.step.undone}
