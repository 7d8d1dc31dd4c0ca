"""DDSketch's buckets, by the mapping that cuts each power of two into equal steps.

It takes 44% more buckets than a logarithm would, but it works on a float's bits in integers, so
it is fast and every machine agrees on it. Bucket 0 holds zero, and a negative value has minus its
magnitude's bucket. A bucket stands for the harmonic mean of its edges, which is within
`1 / (2 * steps + 1)` of both. Subnormal floats get twice the steps, because rounding that mean to
one of them can double its error.
"""

import math

from faust_sketch.algorithms.bits import leading_zeros
from faust_sketch.algorithms.jit import subkernel

INFINITY_BITS = 0x7FF << 52
MAGNITUDE_MASK = (1 << 63) - 1

_FRACTION_BITS = 52
_SMALLEST_NORMAL_BITS = 1 << _FRACTION_BITS
_SUBNORMAL_OCTAVES = 52
_NORMAL_OCTAVES = 2046
_LEAST_EXPONENT = -1074


def steps_for(relative_error: float) -> int:
    """Give the buckets per power of two that keep strictly within an error."""
    return math.ceil(0.5 / relative_error)


def last_bucket(steps: int) -> int:
    """Give the bucket of the largest float."""
    return (2 * _SUBNORMAL_OCTAVES + _NORMAL_OCTAVES) * steps


@subkernel
def bucket_of(bits: int, steps: int) -> int:
    """Give the bucket of the finite float that has these bits."""
    magnitude = bits & MAGNITUDE_MASK
    if magnitude >= _SMALLEST_NORMAL_BITS:
        skipped = 2 * _SUBNORMAL_OCTAVES * steps
        bucket = 1 + skipped + _step_of(magnitude - _SMALLEST_NORMAL_BITS, steps)
    elif magnitude:
        octave = 63 - leading_zeros(magnitude)
        fraction = (magnitude << _FRACTION_BITS - octave) - _SMALLEST_NORMAL_BITS
        bucket = 1 + _step_of(octave << _FRACTION_BITS | fraction, 2 * steps)
    else:
        bucket = 0
    return -bucket if bits < 0 else bucket


@subkernel
def value_of(bucket: int, steps: int) -> float:
    """Give the number that stands for all in a bucket."""
    if not bucket:
        return 0.0
    step = abs(bucket) - 1
    if step < 2 * _SUBNORMAL_OCTAVES * steps:
        steps *= 2
    else:
        step -= _SUBNORMAL_OCTAVES * steps
    low = steps + step % steps
    mean = 2 * low * (low + 1) / ((2 * low + 1) * steps)
    return math.ldexp(-mean if bucket < 0 else mean, step // steps + _LEAST_EXPONENT)


@subkernel
def _step_of(octaves: int, steps: int) -> int:
    """Multiply a number with 52 fractional bits by `steps` and round down, without overflow."""
    return (octaves >> 16) * steps >> _FRACTION_BITS - 16
