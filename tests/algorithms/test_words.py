import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.alphabet import folding_table
from faust_sketch.algorithms.arrays import Bytes, Uint16s
from faust_sketch.algorithms.jit import kernel
from faust_sketch.algorithms.words import PER_DIGIT, Desk, desk_for, fold, split


@kernel
def _split(data: Bytes, table: Uint16s, desk: Desk) -> int:
    return split(desk, fold(data, 0, len(data), table, desk))


@kernel
def _fold(data: Bytes, table: Uint16s, desk: Desk) -> int:
    return fold(data, 0, len(data), table, desk)


def folded(text):
    desk = desk_for(len(data := np.frombuffer(text.encode(), np.uint8)))
    return desk.symbols[: _fold(data, folding_table(), desk)].tolist()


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


@pytest.mark.parametrize("place", [0, 6, 7, 8, 15, 16])
def test_every_letter_of_a_word_counts_in_full(place):
    word = "bcdfghjkmnpqrtuvw"
    words = [word[:place] + chr(point) for point in range(0xAC00, 0xD7A4)]
    words += [start + word[place + 1 :] for start in words]
    assert len({hashed for hashed, _ in tokens(" ".join(words))}) == len(set(words))


def test_ideographs_kana_punctuation_and_emoji_have_a_symbol_each():
    points = [*range(0x4E00, 0xA000), *range(0x3041, 0x3097), *range(0x1F300, 0x1FB00)]
    points += map(ord, "!,.•€“”、。★")
    assert len(set(folding_table()[points])) == len(points)


def test_blanks_in_front_change_nothing():
    assert folded("win") == folded(" win") == folded(" \n\t\u200b win")


def test_no_text_is_read_or_written_past_its_buffers(tmp_path):
    """Numba checks no index unless it is asked to."""
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    files = __file__, Path(__file__).parent / "learning/test_features.py"
    command = [sys.executable, "-m", "pytest", *files, "-k", "regular_expression or fit_their"]
    run = subprocess.run(command, env=checked, capture_output=True, text=True, check=False)
    assert "2 passed" in run.stdout, run.stdout
