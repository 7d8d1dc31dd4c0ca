"""Frequencies and weighted top items, against exact totals."""

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch
from faust_sketch.algorithms.sketches.plain import Estimate, TopKSketch
from faust_sketch.errors import InputError

ITEMS = 20_000
both = pytest.mark.parametrize("new", [FrequencySketch, TopKSketch])


def merged_from_parts(new, least_weight, seed=0):
    """A sketch of skewed items with weights, and each item's exact total."""
    random = np.random.default_rng(seed)
    items, weights = random.zipf(1.1, 100_000) % ITEMS, random.integers(least_weight, 1000, 100_000)
    total = new()
    for rows in np.split(np.arange(len(items)), [50, 30_000]):
        part = new()
        part.update(items[rows], weights[rows])
        total.merge(part)
    return total, np.bincount(items, weights, ITEMS)


def columns(sketch):
    return np.array([(e.value, e.lower, e.upper) for e in sketch.estimates(range(ITEMS))]).T


def test_it_is_exact_up_to_3072_items():
    sketch = FrequencySketch()
    sketch.update([*range(3072), 5, 5])
    assert sketch.estimates([5, "6", 3072]) == [Estimate(n, n, n) for n in (3, 1, 0)]
    sketch.update([3072])
    assert sketch.estimate(5).lower < sketch.estimate(5).upper
    assert sketch.estimate(None) == Estimate(0, 0, 0)


@pytest.mark.parametrize(("error", "confidence"), [(0.001, 0.99), (0.01, 0.9), (0.002, 0.6)])
def test_count_min_never_undercounts_and_is_within_its_error(error, confidence):
    sketch, exact = merged_from_parts(lambda: FrequencySketch(error, confidence), 0)
    value, lower, upper = columns(sketch)
    assert (exact <= value).all()
    assert (exact < value).any()
    assert (value == upper).all()
    assert (upper - lower <= error * exact.sum()).all()
    assert np.mean(lower <= exact) >= confidence


@pytest.mark.parametrize(("error", "confidence"), [(0.05, 0.99), (0.2, 0.9)])
def test_count_sketch_is_unbiased_and_within_its_error(error, confidence):
    sketch, exact = merged_from_parts(lambda: FrequencySketch(error, confidence, True), -600)
    value, lower, upper = columns(sketch)
    misses = value - exact
    assert abs(misses.mean()) < 4 * misses.std() / ITEMS**0.5
    assert np.mean((lower <= exact) & (exact <= upper)) >= confidence
    assert upper - value == pytest.approx(error * np.linalg.norm(exact), rel=0.1)


def test_signed_weights_cancel_exactly():
    sketch = FrequencySketch(0.3, signed=True, decimals=2)
    sketch.update([*range(5000), "kept"], [0.07] * 5000 + [-19.99])
    sketch.update(range(5000), [-0.07] * 5000)
    assert sketch.estimate("kept").value == -19.99


def test_weighted_top_items_are_the_heaviest_and_their_bounds_hold():
    sketch, exact = merged_from_parts(lambda: TopKSketch(5, 200), 0)
    assert [int(each.item) for each in sketch.top()] == np.argsort(-exact)[:5].tolist()
    for each in sketch.top():
        assert each.lower <= exact[int(each.item)] <= each.upper <= each.lower + exact.sum() / 200


def test_a_missing_or_zero_weight_is_no_value():
    sketch = TopKSketch(decimals=1)
    sketch.update(["a", "b", "c", "d"], np.ma.masked_equal([0, 9, np.nan, 0.26], 9))
    sketch.update(["e"])
    assert [(each.item, each.value) for each in sketch.top()] == [("e", 1), ("d", 0.3)]


@both
def test_a_total_stops_at_the_largest_and_can_still_be_stored(new):
    sketch = new()
    sketch.update(["a"], [10**13])
    for _ in range(25):
        sketch.merge(new.from_bytes(sketch.to_bytes()))
    (found,) = sketch.top() if new is TopKSketch else sketch.estimates(["a"])
    assert found.value == 2**62 - 1


@both
@pytest.mark.parametrize(
    ("weights", "problem"),
    [
        ([1, -1], "negative"),
        ([1, 0.5], "not a whole number"),
        ([1, np.inf], "beyond"),
        ([1, "2"], "not a number"),
        ([1], "differ in number"),
        ([1] * 9000, "differ in number"),
    ],
)
def test_a_bad_weight_is_refused_and_nothing_is_added(new, weights, problem):
    sketch = new()
    for good in 0, 8190, 8192:
        with pytest.raises(InputError, match=problem):
            sketch.update(["a"] * (good + 2), [1] * good + weights)
    assert sketch.to_bytes() == new().to_bytes()
