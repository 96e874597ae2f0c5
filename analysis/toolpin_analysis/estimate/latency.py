"""A robust regression of latency, which stalls and retries do not pull about."""

import warnings
from functools import lru_cache

import numpy as np

from toolpin_analysis.model.evidence import Floats
from toolpin_analysis.stats.ranges import Z90

_OUTLIER_SCALES = 2.0  # a residual beyond this many scales weighs as if it lay there
_KEPT_FITS = 16  # each cohort is timed for its peers, for its changes and for its advice


def fit_latency(features: Floats, latency: Floats) -> tuple[Floats, float]:
    """The slopes, and half the 90% range of the last. Long requests are noisier, so a second fit weighs them less."""
    return _fit(np.column_stack([features, latency]).tobytes(), len(latency))


@lru_cache(_KEPT_FITS)
def _fit(table: bytes, rows: int) -> tuple[Floats, float]:
    columns = np.frombuffer(table).reshape(rows, -1)
    features, latency = columns[:, :-1], columns[:, -1]
    scale = np.where(features.std(axis=0) > 0, features.std(axis=0), 1)
    design = np.column_stack([np.ones(len(latency)), (features - features.mean(axis=0)) / scale])
    noise = np.maximum(design @ _huber(design, latency)[0], np.quantile(latency, 0.25))
    design, latency = design / noise[:, None], latency / noise
    slopes, limit = _huber(design, latency)
    residual = latency - design @ slopes
    # The sandwich estimate of the error. The fit passes through one point at least, so the share is never zero.
    inliers = max(float(np.mean(np.abs(residual) <= limit)), 1 / len(residual))
    pull = np.clip(residual, -limit, limit) / inliers
    return slopes[1:] / scale, float(Z90 * np.linalg.norm(np.linalg.pinv(design)[-1] * pull) / scale[-1])


def _huber(design: Floats, target: Floats) -> tuple[Floats, float]:
    """The slopes, and the residual that marks an outlier."""
    # scikit-learn takes a second to import, and most agents have nothing to fit.
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import HuberRegressor

    with warnings.catch_warnings():
        # Times with no noise drive the scale towards zero, and the optimiser complains of slopes that are exact.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fit = HuberRegressor(epsilon=_OUTLIER_SCALES, alpha=0, fit_intercept=False).fit(design, target)
    return fit.coef_, _OUTLIER_SCALES * float(fit.scale_)
