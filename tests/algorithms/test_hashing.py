import mmh3
import numpy as np
import pytest

from faust_sketch.algorithms.hashing import hash_bytes, hash_texts
from faust_sketch.algorithms.texts import Texts


def hashes(texts):
    return list(zip(*(words.tolist() for words in hash_texts(texts)), strict=True))


def reference(data):
    return mmh3.hash64(data, seed=9001, signed=False)


def test_the_hash_is_pinned():
    pinned = (0x3EAD5E4AE4141D25, 0x60CA4B30F407DF71)
    assert hash_bytes(b"faust") == pinned
    assert hashes(Texts.of(["faust"])) == [pinned]


@pytest.mark.parametrize("padding", [0, 1, 7, 16])
def test_every_length_matches_mmh3_however_near_the_buffer_ends(padding):
    random = np.random.default_rng(0)
    for length in range(100):
        data = random.integers(0, 256, 3 + length + padding, np.uint8)
        texts = Texts(data, np.array([3]), np.array([3 + length]))
        assert hashes(texts) == [reference(data[3 : 3 + length].tobytes())]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("crème brûlée", "crème brûlée"),
        ("👩‍🔬" * 9, "👩‍🔬" * 9),
        (2**63, "9223372036854775808"),
        (-(10**30), "-1" + "0" * 30),
        (-0.0, "0"),
        (1.0, "1"),
        (True, "true"),
    ],
)
def test_a_value_hashes_as_the_utf8_of_its_text(value, text):
    assert hashes(Texts.of([value])) == [hash_bytes(text.encode())] == [reference(text.encode())]
