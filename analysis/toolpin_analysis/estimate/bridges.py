"""What a tool weighs behind a bridge: as text in a search result, which is not its size as a loaded definition."""

from dataclasses import replace

import numpy as np

from toolpin_analysis.estimate.calibration import Calibration, calibrate
from toolpin_analysis.estimate.passes import PassTable
from toolpin_analysis.model import priors
from toolpin_analysis.model.evidence import Evidence, Flags, Floats, Ints
from toolpin_analysis.platforms.bridges import SUGGESTED_PRODUCT, product_of


def result_extra_tokens(evidence: Evidence) -> float:
    """What each tool in a result takes beyond its definition. An agent with no bridge would have the suggested one."""
    bridge = next((setup.bridge for setup in evidence.setups if setup.bridge), None)
    return (product_of(bridge.product) if bridge else SUGGESTED_PRODUCT).result_extra_tokens


def calibrate_results(
    evidence: Evidence, passes: PassTable, prior: Floats, defined: Flags, named: Flags, origin: Ints, error: float
) -> tuple[Calibration, Floats]:
    """The sizes as definitions, and as text. The second is NaN where the traffic does not show it.

    A prompt's growth after a bridge's search shows the text alone. So a known definition keeps its own estimate.
    """
    if not evidence.bridge_searches.any():
        return calibrate(evidence, passes, prior, defined, named, origin, error), np.full(len(prior), np.nan)
    bridged = np.array([tool.bridged for tool in evidence.tools], np.bool_)
    extra = result_extra_tokens(evidence) * bridged
    fit = calibrate(evidence, passes, prior + extra, defined, named, origin, priors.RESULT_TEXT_ERROR.value)
    tokens = np.where(named, np.maximum(fit.tokens - extra, fit.tokens / 2), prior)
    as_text = np.where(bridged & (fit.seen | (defined & fit.seen.any())), fit.tokens, np.nan)
    return replace(fit, tokens=tokens, defined_error=error), as_text
