import math
import sys
from fractions import Fraction

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.quantiles import QuantileBank

SLOT = np.zeros(1, np.int64)
Q = (0, 0.001, 0.25, 0.5, 0.9, 0.99, 0.9999, 1)


def filled(values, q=Q):
    bank = QuantileBank(q)
    bank.update(np.zeros(len(values), np.int64), np.array(values, np.float64))
    return bank


def quantiles(bank):
    return list(bank.report(SLOT)[0]["quantiles"].values())


def test_an_empty_slot_reports_none():
    assert QuantileBank().report(SLOT) == [
        {"quantiles": {"0.5": None, "0.99": None}, "relative_error": 0.01}
    ]


@pytest.mark.parametrize("size", [1, 2, 3, 10, 101, 1_000_000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda random, size: random.lognormal(0, 5, size),
        lambda random, size: random.standard_cauchy(size),
        lambda random, size: random.integers(-3, 4, size),
    ],
    ids=["lognormal", "cauchy", "integers"],
)
def test_quantiles_are_within_one_percent_of_those_at_the_stated_rank(draw, size):
    values = draw(np.random.default_rng(size), size)
    exact = np.sort(values)[[math.floor(q * (size - 1)) for q in Q]]
    assert quantiles(filled(values)) == pytest.approx(exact, rel=0.01, abs=0)


@pytest.mark.parametrize("error", [0.5, 0.3, 0.05, 0.01, 0.0037, 0.0001])
def test_the_error_holds_strictly_at_edges_and_extremes(error):
    steps = math.ceil(0.5 / error)
    edges = np.outer(
        [2.0**-1070, 2.0**-1066, 2.0**-1060, 2.0**-1023, 2.0**-1022, 1, 2.0**1023],
        1 + np.arange(min(2 * steps, 100)) / (2 * steps),
    ).ravel()
    tiny = np.arange(1, 1000) * 5e-324
    values = np.concatenate(
        [edges, np.nextafter(edges, 0), -np.nextafter(edges, np.inf), tiny, [sys.float_info.max]]
    )
    slots = np.arange(len(values))
    bank = QuantileBank([0.5], error)
    bank.update(slots, values)
    for value, report in zip(values.tolist(), bank.report(slots), strict=True):
        assert abs(Fraction(report["quantiles"]["0.5"]) / Fraction(value) - 1) < error


def test_both_zeros_are_zero():
    assert repr(quantiles(filled([-0.0, 0.0], q=(0, 1)))) == "[0.0, 0.0]"


def test_the_whole_range_of_floats_is_kept():
    values = 10.0 ** np.arange(-300, 301)
    assert quantiles(filled(values, (0, 0.5, 1))) == pytest.approx(
        [1e-300, 1, 1e300], rel=0.01, abs=0
    )


def test_counts_beyond_a_cell_are_carried():
    bank = filled([1, 1, 1, 50, 900], q=(0.59, 0.61, 0.81))
    for _ in range(55):
        bank.absorb(SLOT, bank.dump(SLOT))
    assert bank.summarise(SLOT, ())[0] == 5 * 2**55
    assert quantiles(bank) == pytest.approx([1, 50, 900], rel=0.01)
