import math

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.totals import CountBank, MaxBank, MeanBank, MinBank, SumBank

SLOT = np.zeros(1, np.int64)


def total(bank, values):
    bank.update(np.zeros(len(values), np.int64), np.array(values, np.float64))
    return bank.report(SLOT)[0]["value"]


def test_count_follows_the_mask():
    bank = CountBank()
    bank.update(np.array([0, 0, 1, 0]), np.array([True, False, False, True]))
    assert bank.report(np.arange(2)) == [{"value": 2}, {"value": 0}]


@pytest.mark.parametrize(
    ("new", "values", "expected"),
    [
        (SumBank, [math.nan], 0),
        (SumBank, [1, math.nan, 2], 3),
        (SumBank, [1, 0.5], 1.5),
        (SumBank, [2**53], 2.0**53),
        (SumBank, [1e290, 1, -1e290], 1),
        (SumBank, [2**53, 1, 1, 1, -(2**53)], 3),
        (MeanBank, [math.nan], None),
        (MeanBank, [1, math.nan, 3], 2.0),
        (MinBank, [math.nan], None),
        (MinBank, [math.nan, 3, 2, math.nan, 4], 2),
        (MaxBank, [math.nan], None),
        (MaxBank, [-3, math.nan, -2.5], -2.5),
    ],
)
def test_value_and_type(new, values, expected):
    assert repr(total(new(), values)) == repr(expected)


def test_a_sum_of_mixed_sizes_is_correctly_rounded_in_any_order():
    random = np.random.default_rng(0)
    values = random.normal(size=100_000) * 10.0 ** random.integers(-6, 9, 100_000)
    assert total(SumBank(), values) == total(SumBank(), np.sort(values)) == math.fsum(values)


def test_a_merge_keeps_what_rounding_took():
    part, whole = SumBank(), SumBank()
    total(part, [1e20, 1])
    total(whole, [-1e20])
    whole.absorb(SLOT, part.dump(SLOT))
    assert whole.report(SLOT) == [{"value": 1}]
