import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.texts import Texts, as_text
from faust_sketch.errors import InputError


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1", [1, 1.0, "1", np.int8(1), np.float32(1), np.str_("1")]),
        ("0", [0, 0.0, -0.0]),
        ("2.5", [2.5, np.float64(2.5)]),
        ("true", [True, np.True_, "true"]),
        ("100000000000000000000", [10**20, 1e20]),
        ("", [None, "", math.nan]),
    ],
)
def test_equal_values_have_one_text(text, values):
    assert Texts.of(values).tolist() == [text] * len(values)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.none() | st.text() | st.integers() | st.floats() | st.booleans()))
def test_a_column_agrees_with_single_values(values):
    assert Texts.of(values).tolist() == [as_text(value) for value in values]


@pytest.mark.parametrize("size", [0, 15, 16, 31, 32, 255, 256, 65_535, 65_536])
def test_sizes_at_which_the_packing_changes(size):
    for values in ["a"] * size, ["a" * size, "é"]:
        assert Texts.of(values).tolist() == values


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64, np.uint64])
def test_integer_arrays_keep_their_extremes(dtype):
    values = [np.iinfo(dtype).min, 0, 9, 10, np.iinfo(dtype).max]
    assert Texts.of(np.array(values, dtype)).tolist() == [str(value) for value in values]


def test_integers_of_every_length_are_spelled():
    edges = [base**power + step for base in (2, 10) for power in range(63) for step in (-1, 0)]
    values = [sign * edge for edge in edges for sign in (1, -1) if edge < 2**63]
    assert Texts.of(values).tolist() == list(map(str, values))


def test_columns_are_joined_in_order():
    columns = [Texts.of(["a", None, "é"]).take([2, 1, 0]), Texts.of([]), Texts.of([7])]
    assert Texts.joined(columns).tolist() == ["é", "", "a", "7"]


def test_boolean_arrays_are_words():
    assert Texts.of(np.array([True, False])).tolist() == ["true", "false"]


def test_rows_are_taken_by_index_or_mask():
    texts = Texts.of(["a", None, "é"])
    assert texts.take(np.array([2, 0])).tolist() == ["é", "a"]
    assert texts.take(texts.lengths > 0).tobytes() == [b"a", "é".encode()]


@pytest.mark.parametrize("values", ["abc", b"abc", [["a"]], [{"a": 1}], ["a", b"b"]])
def test_what_is_not_a_column_of_values_is_refused(values):
    with pytest.raises(InputError):
        Texts.of(values)


@pytest.mark.parametrize("value", [b"ab", {2**70}])
def test_a_value_is_refused_beside_a_huge_integer_too(value):
    with pytest.raises(InputError):
        Texts.of([value, 2**70])
