"""How much of a user's label reaches the global model.

Doubt builds up as a user contradicts what the global model is sure of, and fades with their other
labels. Only doubt beyond that of other recent labellers counts: when everyone disagrees with the
model, it is the model that is wrong.
"""

from faust_sketch.algorithms.arrays import Int64Rows
from faust_sketch.algorithms.jit import subkernel

CROWD = 9  # distinct labellers, most recent first, each with their doubt

_UNIT = 1000  # doubt is stored in thousandths of log odds
_SURE = 1.0
_FADING = 0.98
_TOLERATED = 4.0 * _UNIT


@subkernel
def doubt_after(doubt: int, contradiction: float) -> int:
    """Account for a label against which the global model had these log odds."""
    return int(doubt * _FADING + _UNIT * max(contradiction - _SURE, 0.0))


@subkernel
def join_crowd(crowd: Int64Rows, user: int, doubt: int) -> float:
    """Note a labeller, and give the share of a step that their label may take."""
    place = 0
    while place < CROWD - 1 and crowd[place, 0] != user:
        place += 1
    for row in range(place, 0, -1):
        crowd[row, 0], crowd[row, 1] = crowd[row - 1, 0], crowd[row - 1, 1]
    crowd[0, 0], crowd[0, 1] = user, doubt
    excess = max(doubt - 2 * _lower_median(crowd), 0) / _TOLERATED
    return 1 / (1 + excess**3)


@subkernel
def _lower_median(crowd: Int64Rows) -> int:
    size = 0
    while size < CROWD and crowd[size, 0]:
        size += 1
    median = 0
    for row in range(size):
        below = 0
        for other in range(size):
            below += crowd[other, 1] < crowd[row, 1]
        if 2 * below < size:
            median = max(median, crowd[row, 1])
    return median
