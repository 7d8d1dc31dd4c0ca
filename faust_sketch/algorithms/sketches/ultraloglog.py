"""UltraLogLog registers and their maximum-likelihood estimate.

A value falls on one register with a rank: `k` with probability `2**-k`. A register is one byte:
its highest rank times four, plus a bit each for whether the two ranks below that were seen.
Registers lie eight to a word. See Ertl 2024, "UltraLogLog: A Practical and More Space-Efficient
Alternative to HyperLogLog for Approximate Distinct Counting".
"""

import math

import numpy as np

from faust_sketch.algorithms.arrays import Float64Rows, Float64s, Int64s, Uint8s
from faust_sketch.algorithms.jit import kernel, subkernel

_RANKS = 64
_BIAS = 0.48  # the estimate is too high by this much, divided by the number of registers


def are_possible(registers: Uint8s) -> bool:
    """Whether no register claims a rank below 1."""
    return bool(((registers >= 12) | (registers & 3 == 0) | (registers == 10)).all())


@subkernel
def merged(register: int, other: int) -> int:
    """Give what two registers have seen between them. A single rank is the register `rank << 2`."""
    high, low = max(register, other), min(register, other)
    low_ranks = 4 | low & 3 if low else 0
    return high | low_ranks >> ((high >> 2) - (low >> 2)) & 3


def estimate(words: Int64s, starts: Int64s, registers: int) -> tuple[Float64s, Float64s]:
    """Give the distinct count of the registers at each start, and its standard error."""
    estimates = np.empty((2, len(starts)))
    _estimate_each(words, starts, registers, np.empty(256, np.int64), np.empty(_RANKS), estimates)
    return estimates[0], estimates[1]


@kernel
def _estimate_each(
    words: Int64s,
    starts: Int64s,
    registers: int,
    histogram: Int64s,
    seen: Float64s,
    estimates: Float64Rows,
) -> None:
    for sketch, start in enumerate(starts):
        histogram[:] = 0
        for position in range(start, start + registers // 8):
            for shift in range(0, 64, 8):
                histogram[words[position] >> shift & 255] += 1
        rate, information = _most_likely_rate(seen, _tally_ranks(histogram, seen))
        count = rate * registers
        # The model draws the count itself from a Poisson law: that variance is not our error.
        variance = registers * registers / information - count
        estimates[0, sketch] = count / (1 + _BIAS / registers)
        estimates[1, sketch] = math.sqrt(max(variance, 0.0))


@subkernel
def _tally_ranks(histogram: Int64s, seen: Float64s) -> float:
    """Count the sightings of each rank, and sum the probabilities of ranks known to be unseen."""
    seen[:] = 0.0
    unseen = 0.0
    for register, count in enumerate(histogram):
        if count:
            highest = register >> 2
            unseen += count * math.ldexp(1.0, -highest)
            for below in range(min(3, highest)):
                if (4 | register & 3) & 4 >> below:
                    seen[highest - below] += count
                else:
                    unseen += count * math.ldexp(1.0, below - highest)
    return unseen


@subkernel
def _most_likely_rate(seen: Float64s, unseen: float) -> tuple[float, float]:
    """Give the likeliest number of values per register, and the Fisher information there.

    The log-likelihood's slope is convex and falling, so Newton's method climbs steadily to its
    root from any point below it, which the bound `1 / expm1(y) >= 1 / y - 1 / 2` provides.
    """
    sightings, divisor = 0.0, unseen
    for rank in range(1, _RANKS):
        sightings += seen[rank]
        divisor += math.ldexp(seen[rank], -rank - 1)
    rate = sightings / divisor
    while True:
        slope, information = -unseen, 0.0
        for rank in range(1, _RANKS):
            if seen[rank]:
                chance = math.ldexp(1.0, -rank)
                odds = 1 / math.expm1(rate * chance)
                slope += seen[rank] * chance * odds
                information += seen[rank] * chance * chance * odds * (1 + odds)
        step = slope / information
        if not step > 1e-10 * rate:
            return rate, information
        rate += step
