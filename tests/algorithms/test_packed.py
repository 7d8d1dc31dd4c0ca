import math

import msgspec
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.packed import INTEGER, NULL, OTHER, TEXT, Packed, encode

EDGES = [sign * (2**bits + step) for bits in range(71) for step in (-1, 0, 1) for sign in (1, -1)]
KEYS = st.sampled_from(["a", "ab", "é", ""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.sampled_from(EDGES) | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=18) | st.dictionaries(KEYS, inner),
    max_leaves=20,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(VALUES), KEYS)
def test_any_values_come_back_whole_and_by_member(values, key):
    column = Packed.of(values)
    assert repr(column.tolist()) == repr(values)
    members = [value.get(key) if isinstance(value, dict) else None for value in values]
    assert repr(column.member(key).tolist()) == repr(members)
    rows = [encode([{"x": value, "row": row}]) for row, value in enumerate(values)]
    first, second = Packed.of_rows(rows, len(rows), 2)
    assert (first.tolist(), second.tolist()) == (values, list(range(len(values))))


def test_an_integer_of_any_width_is_its_word():
    column = Packed.of(fitting := [n for n in EDGES if -(2**63) <= n < 2**63])
    assert set(column.kinds) == {INTEGER}
    assert column.words.tolist() == fitting
    assert Packed.of([2**63, 2**64 - 1]).kinds.tolist() == [OTHER] * 2


def test_values_of_every_length_are_stepped_over():
    sizes = [0, 1, 2, 4, 8, 15, 16, 31, 32, 255, 256, 65_535, 65_536]
    makers = [
        lambda size: "x" * size,
        bytes,
        lambda size: [None] * size,
        lambda size: dict.fromkeys(range(size)),
        lambda size: msgspec.msgpack.Ext(1, bytes(size)),
    ]
    values = [each for make in makers for size in sizes for each in (make(size), math.pi)]
    assert Packed.of(values).take(np.arange(1, len(values), 2)).tolist() == [math.pi] * 65


def test_rows_are_blanked_and_patched_from_another_buffer():
    column = Packed.of(["a", 1, [2]]).without([0]).patched(np.array([1]), Packed.of(["bc"]))
    assert column.tolist() == [None, "bc", [2]]
    assert column.kinds[:2].tolist() == [NULL, TEXT]
    assert column.data[column.words[1] : column.ends[1]].tobytes() == b"bc"
