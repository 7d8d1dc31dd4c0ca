import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.alphabet import folding_table, letter, mark
from faust_sketch.algorithms.arrays import Bytes, Uint16s
from faust_sketch.algorithms.jit import kernel
from faust_sketch.algorithms.words import PER_DIGIT, Desk, desk_for, fold, split


@kernel
def _split(data: Bytes, table: Uint16s, desk: Desk) -> int:
    return split(desk, fold(data, 0, len(data), table, desk))


def tokens(text, stale=0):
    """Give each token's hash and shape, from a desk that others have used."""
    data = np.frombuffer(text.encode(), np.uint8)
    desk = desk_for(len(data))
    for array in desk:
        array.view(np.uint8)[:] = stale
    found = _split(data, folding_table(), desk)
    return list(zip(desk.hashes[:found].tolist(), desk.shapes[:found].tolist(), strict=True))


@settings(deadline=None, derandomize=True, max_examples=300)
@given(
    st.lists(st.tuples(st.text("bd26 -ж한字\u200b", max_size=9), st.integers(1, 12)), max_size=12),
    st.integers(0, 255),
)
def test_tokens_are_those_of_a_regular_expression_wherever_they_stand(pieces, stale):
    text = "".join(piece * times for piece, times in pieces)
    shortened = re.sub(r"(\D)\1\1+", r"\1\1", text.replace("\u200b", ""))
    words = re.findall("[bd26ж한]+|[-字]", shortened)
    found = tokens(text, stale)
    assert found == [token for word in words for token in tokens(word)]
    shapes = [len(word) + PER_DIGIT * sum(map(str.isdigit, word)) for word in words]
    assert [shape for _, shape in found] == shapes
    assert len(set(found)) == len(set(words))


def test_every_letter_of_a_long_word_counts():
    word = "bcdfghjkmnpqrtuvwxyzbcdfgh"
    others = [word[:at] + other + word[at + 1 :] for at in range(len(word)) for other in "aж"]
    assert len({hashed >> 32 for hashed, _ in tokens(" ".join(others))}) == len(others)


@pytest.mark.parametrize(
    ("symbol", "points"), [(letter, np.arange(0xAC00, 0xD7A4)), (mark, np.arange(0x3400, 0xA000))]
)
def test_hangul_and_ideographs_keep_a_symbol_each(symbol, points):
    assert np.array_equal(folding_table()[points], symbol(points))
    assert len({*folding_table()[points], *folding_table()[:128]}) == len(points) + len(
        set(folding_table()[:128])
    )
