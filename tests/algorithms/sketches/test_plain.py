import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch
from faust_sketch.algorithms.sketches.plain import DistinctSketch, QuantileSketch, TopKSketch
from faust_sketch.errors import InputError, SettingsError, StateError

FIXTURES = Path(__file__).parents[2] / "fixtures"
KINDS = [DistinctSketch, TopKSketch, QuantileSketch, FrequencySketch]
every = pytest.mark.parametrize("new", KINDS)

# What each file in the fixtures holds. Never write these files again: add new versions beside them.
STORED = {
    "distinct-exact-v1.bin": (DistinctSketch(), ["ann", "zoë", 7]),
    "distinct-registers-v1.bin": (DistinctSketch(8), range(5000)),
    "top-k-v1.bin": (TopKSketch(3, 8), [f"é{1000 // n}" for n in range(1, 500)]),
    "frequency-exact-v1.bin": (FrequencySketch(), [1, 1, "zoë", 7]),
    "count-min-v1.bin": (FrequencySketch(0.1), [n * n % 97 for n in range(500)]),
    "count-sketch-v1.bin": (FrequencySketch(0.4, signed=True), [*range(300), *[7] * 90]),
    "quantiles-v1.bin": (QuantileSketch(), [5e-324, 1e300, *range(-20, 100)]),
}


def filled(sketch, values):
    sketch.update(values)
    return sketch


def answer(sketch):
    match sketch:
        case DistinctSketch():
            return sketch.estimate()
        case TopKSketch():
            return sketch.top()
        case FrequencySketch():
            return sketch.estimates([1, 7, 500, "zoë"])
    return sketch.count, sketch.quantiles([0, 0.5, 1])


@every
@pytest.mark.parametrize(
    "convert",
    [
        tuple,
        iter,
        np.array,
        lambda values: np.array(values, np.float32),
        lambda values: np.array(values, object),
        lambda values: np.repeat(values, 2)[::2],
        lambda values: np.ma.masked_equal([-1, *values], -1),
        lambda values: list(np.array(values)),
        lambda values: [None, *values, math.nan],
    ],
)
def test_every_kind_of_collection_gives_the_same_sketch(new, convert):
    values = [n * n % 1009 for n in range(10_000)]
    assert filled(new(), convert(values)).to_bytes() == filled(new(), values).to_bytes()


@every
def test_a_merge_adds_the_other_and_leaves_it_alone(new):
    sketch, other = filled(new(), range(600)), filled(new(), range(400, 900))
    before = other.to_bytes()
    sketch.merge(other)
    assert answer(sketch) == answer(filled(new(), [*range(600), *range(400, 900)]))
    assert other.to_bytes() == before


@every
def test_a_sketch_survives_being_sent_to_another_process(new):
    sketch = filled(new(), range(600))
    assert answer(pickle.loads(pickle.dumps(sketch))) == answer(sketch)


@pytest.mark.parametrize(
    ("sketch", "other", "key"),
    [
        (DistinctSketch(12), DistinctSketch(13), "precision"),
        (TopKSketch(5), TopKSketch(6), "k"),
        (TopKSketch(5, 10), TopKSketch(5, 20), "capacity"),
        (FrequencySketch(0.1), FrequencySketch(0.1, signed=True), "signed"),
        (QuantileSketch(0.01), QuantileSketch(0.02), "relative_error"),
    ],
)
def test_other_settings_do_not_merge(sketch, other, key):
    with pytest.raises(SettingsError, match=f"^{key}: "):
        sketch.merge(other)


@every
def test_other_kinds_neither_merge_nor_load(new):
    other = KINDS[KINDS.index(new) - 1]()
    with pytest.raises(InputError, match="cannot merge"):
        new().merge(other)
    with pytest.raises(StateError, match="are not a"):
        new.from_bytes(other.to_bytes())
    with pytest.raises(InputError, match="to_bytes"):
        new.from_bytes("text")


@pytest.mark.parametrize(
    ("new", "key", "values"),
    [
        (DistinctSketch, "precision", [7, 19, 12.5, "12", None]),
        (TopKSketch, "k", [0, -1, True, 10**6, "3"]),
        (TopKSketch, "capacity", [9, 10**9, 50.5]),
        (TopKSketch, "decimals", [-1, 10, 0.5]),
        (FrequencySketch, "error", [0, 1, "0.1"]),
        (FrequencySketch, "confidence", [1, 95, None]),
        (QuantileSketch, "relative_error", [0, 1, -0.1, math.nan, "0.1"]),
        (QuantileSketch().quantile, "q", [-0.1, 50, math.nan, "0.5"]),
        (QuantileSketch().quantiles, "q", [0.5, "0.5"]),
    ],
)
def test_bad_settings_are_named(new, key, values):
    for value in values:
        with pytest.raises(SettingsError, match=f"^{key}: use "):
            new(**{key: value})


@every
@pytest.mark.parametrize(
    "values",
    ["abc", b"abc", 5, None, {"a": 2}, [[1, 2]], [1, {}], [b"a"], ["\ud800"], np.ones((2, 2))],
    ids=ascii,
)
def test_what_is_not_a_flat_collection_of_values_is_refused(new, values):
    with pytest.raises(InputError):
        new().update(values)


@pytest.mark.parametrize("value", [math.inf, -math.inf, 10**400, "1.5", 1j], ids=type)
def test_quantiles_take_only_finite_numbers(value):
    with pytest.raises(InputError):
        QuantileSketch().update([1, value])


@every
@pytest.mark.parametrize("size", [3, 20_000])
def test_a_refused_update_adds_nothing(new, size):
    sketch = filled(new(), [1, 2])
    before = sketch.to_bytes()
    with pytest.raises(InputError):
        sketch.update([*range(size), []])
    assert sketch.to_bytes() == before


def test_quantile_bounds_hold_on_both_sides_of_zero():
    estimates = filled(QuantileSketch(), [-64, 0, 64]).quantiles([0, 0.5, 1])
    for exact, estimate in zip([-64, 0, 64], estimates, strict=True):
        assert estimate.lower <= exact <= estimate.upper <= estimate.lower + 0.021 * abs(exact)


def test_an_empty_sketch_has_no_quantiles():
    with pytest.raises(InputError, match="empty"):
        QuantileSketch().quantile(0.5)


@pytest.mark.parametrize("name", STORED)
def test_version_1_bytes_still_open_and_continue(name):
    empty, values = STORED[name]
    stored = type(empty).from_bytes((FIXTURES / name).read_bytes())
    fresh = filled(type(empty).from_bytes(empty.to_bytes()), values)
    assert answer(stored) == answer(fresh)
    assert answer(filled(stored, values)) == answer(filled(fresh, values))
