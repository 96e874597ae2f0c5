"""Which sessions are replayed, and which of those the figures rest on."""

import numpy as np

from toolpin_analysis.estimate.calibration import on_current_tokenizer
from toolpin_analysis.link.bridges.unread import readable_sessions
from toolpin_analysis.model.evidence import Evidence, Flags
from toolpin_analysis.model.plans import Plans
from toolpin_analysis.model.policy import Policy
from toolpin_analysis.replay.run import Replay

_NEARLY_ALL = 0.95


def sessions_to_replay(evidence: Evidence, policy: Policy, among: Flags | None = None) -> Flags:
    lengths = np.bincount(evidence.requests.session, evidence.requests.pass_count)
    order = np.random.default_rng(0).permutation(len(evidence.sessions))
    order = order if among is None else order[among[order]]
    fitting = int(np.searchsorted(np.cumsum(lengths[order]), policy.max_replay_requests, side="right"))
    return np.isin(np.arange(len(evidence.sessions)), order[: max(fitting, 10 * policy.min_sessions)])


def sessions_to_judge(evidence: Evidence, plans: Plans, replay: Replay, min_sessions: int) -> Flags:
    """The sessions on the setup now in use. If they are too few, earlier ones join them and are replayed under it."""
    observed = replay.observed
    served = np.bincount(observed.session, observed.served, len(evidence.sessions)) > 0
    shows_plan = np.array([plan is not None for plan in plans.of_setup] + [False])[plans.session_setup]
    shows_plan &= readable_sessions(evidence)
    if plans.current:
        on_current = served & shows_plan & plans.sessions_on(plans.current)
        # Tool sizes are in the current model's tokens, and would be up to 30% off in another's.
        same_tokens = np.bincount(evidence.requests.session, on_current_tokenizer(evidence)) > 0
        for mask in (
            on_current & same_tokens & _on_todays_list(evidence, plans, replay),
            on_current & same_tokens,
            on_current,
        ):
            if mask.sum() >= min_sessions:
                enough: Flags = mask
                return enough
    fallbacks: list[Flags] = [served & shows_plan, served, replay.sessions]
    return next(mask for mask in fallbacks if mask.any())


def _on_todays_list(evidence: Evidence, plans: Plans, replay: Replay) -> Flags:
    """All sessions, or where the tool list in use took over from one of another size, those since."""
    every = np.ones(len(evidence.sessions), np.bool_)
    size = np.array([*(replay.sizes.tokens[setup.tools].sum() for setup in evidence.setups), np.nan])
    if plans.setup is None or evidence.setups[plans.setup].partial:
        return every
    alike = np.abs(size[plans.session_setup] - size[plans.setup]) <= (1 - _NEARLY_ALL) * size[plans.setup]
    since: Flags = np.cumsum(alike) > 0
    return since if since.any() and alike[since].mean() >= _NEARLY_ALL else every
