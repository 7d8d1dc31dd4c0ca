"""Online logistic regression over global and personal hashed features (Weinberger et al. 2009)."""

import numpy as np

from faust_sketch.algorithms.arrays import (
    Float32Rows,
    Float32s,
    Float64s,
    Int64s,
    Uint32s,
    Uint64s,
)
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel

UNLABELLED = -1


@kernel
def score_then_learn(
    weights: Float32Rows,
    hashes: Uint32s,
    values: Float32s,
    bounds: Int64s,
    users: Uint64s,
    labels: Int64s,
    scores: Float64s,
) -> None:
    """Score each row, and then learn from it if it has a label."""
    for row in range(len(labels)):
        margin = 0.0
        for copy in range(2 if users[row] else 1):
            for index in range(bounds[row], bounds[row + 1]):
                slot, sign = _place(hashes[index], users[row] * np.uint64(copy), len(weights))
                margin += weights[slot, 0] * sign * values[index] / (1 + copy)
        scores[row] = 1 / (1 + np.exp(-margin))
        if labels[row] == UNLABELLED:
            continue
        for copy in range(2 if users[row] else 1):
            for index in range(bounds[row], bounds[row + 1]):
                slot, sign = _place(hashes[index], users[row] * np.uint64(copy), len(weights))
                gradient = (labels[row] - scores[row]) * sign * values[index] / (1 + copy)
                weights[slot, 1] += gradient**2
                weights[slot, 0] += gradient / np.sqrt(weights[slot, 1] + 1e-6)


@subkernel
def _place(feature: np.uint32, salt: np.uint64, size: int) -> tuple[int, int]:
    word = np.int64(mix(np.uint64(feature) ^ salt))
    return int(word & (size - 1)), 1 if word < 0 else -1
