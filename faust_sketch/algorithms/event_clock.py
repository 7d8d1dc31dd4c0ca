"""A watermark that stray timestamps cannot drag forward."""

import numpy as np

from faust_sketch.algorithms.arrays import Bools, Int64s
from faust_sketch.algorithms.jit import kernel, subkernel

VOTERS = 31


@kernel
def judge_times(
    times: Int64s, votes: Int64s, watermark: int, now: int, step: int, grace: int, late: Bools
) -> int:
    """Mark the times that are behind the watermark as it stood at their turn. Return the new one.

    Every other time is a vote, capped at `now`. The watermark follows the median of the last
    `VOTERS` votes, less `grace`, in multiples of `step`. `votes` holds them, oldest first.
    """
    oldest = 0
    threshold = watermark + step + grace
    ahead = _count_from(votes, threshold)
    for row in range(len(times)):
        late[row] = times[row] < watermark
        if late[row]:
            continue
        vote = min(times[row], now)
        ahead += int(vote >= threshold) - int(votes[oldest] >= threshold)
        votes[oldest] = vote
        oldest = oldest + 1 if oldest + 1 < VOTERS else 0
        if ahead > VOTERS // 2:
            median = np.iinfo(np.int64).max
            for other in votes:
                if threshold <= other < median:
                    median = other
            watermark = (median - grace) // step * step
            threshold = watermark + step + grace
            ahead = _count_from(votes, threshold)
    ring = votes.copy()
    for age in range(VOTERS):
        votes[age] = ring[(oldest + age) % VOTERS]
    return watermark


@subkernel
def _count_from(votes: Int64s, threshold: int) -> int:
    count = 0
    for vote in votes:
        count += int(vote >= threshold)
    return count
