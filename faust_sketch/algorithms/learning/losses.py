"""The losses that the learner can descend, all over margins that are read as log odds."""

import numpy as np

from faust_sketch.algorithms.jit import subkernel

LOSSES = "logistic", "hinge", "squared"
LOGISTIC, HINGE, SQUARED = range(3)

_TARGET = 4.0  # the log odds that stand for the usual margin of 1 in hinge and squared loss


@subkernel
def probability(margin: float) -> float:
    """Turn log odds into a probability."""
    return float(1 / (1 + np.exp(-margin)))


@subkernel
def error_of(loss: int, margin: float, positive: bool) -> float:
    """Give the loss's slope downhill, scaled to be a half at a margin of 0, and at most 1."""
    if loss == LOGISTIC:
        return positive - probability(margin)
    side = 2 * positive - 1
    if loss == HINGE:
        return 0.5 * side * (side * margin < _TARGET)
    return min(max(0.5 * (side - margin / _TARGET), -1.0), 1.0)
