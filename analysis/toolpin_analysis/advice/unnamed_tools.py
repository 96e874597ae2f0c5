"""A first prompt so long that tools which the log does not name may fill it."""

import numpy as np

from toolpin_analysis import display
from toolpin_analysis.model.advice import Reason
from toolpin_analysis.replay.forecast import Forecast

# A coding client's own prompt and tools come to about 30,000 tokens with search off.
_MOST_UNEXPLAINED_TOKENS = 50_000


def unexplained_prompt(forecast: Forecast) -> Reason | None:
    """Keeping every tool loaded cannot be advised then, since most of what search would save is out of sight."""
    plans, passes = forecast.plans, forecast.replay.observed
    if plans.strategy == "search" or plans.names_every_tool or not plans.can_search:
        return None
    if not len(prompts := passes.length[passes.opens & forecast.judged[passes.session] & (passes.length > 0)]):
        return None
    # A resumed session starts with its history, so the shorter prompts say more.
    usual = float(np.quantile(prompts, 0.25, method="lower"))
    if usual - forecast.estimates.sizes.tokens[plans.offered].sum() <= _MOST_UNEXPLAINED_TOKENS:
        return None
    return Reason(
        "catalog_unknown",
        f"Sessions start with {display.tokens(usual)} tokens, so tool search may save a great deal. The log does not "
        "name the tools in them: give each MCP server's list with --catalog or `toolpin catalog`.",
    )
