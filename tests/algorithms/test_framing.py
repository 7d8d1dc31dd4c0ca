from dataclasses import replace

import pytest

from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import StateError

PAIRS = Format("pair", b"PAIR", 1, tuple[int, bytes])
PACKED = PAIRS.pack((7, b"seven"))


def test_a_value_comes_back_and_is_stored_compressed():
    packed = PAIRS.pack((1, bytes(100_000)))
    assert PAIRS.unpack(packed) == (1, bytes(100_000))
    assert len(packed) < 1000


def test_any_flipped_bit_is_refused():
    for bit in range(8 * len(PACKED)):
        damaged = bytearray(PACKED)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(StateError):
            PAIRS.unpack(bytes(damaged))


def test_any_other_length_is_refused():
    for damaged in [PACKED + b"\0", *(PACKED[:size] for size in range(len(PACKED)))]:
        with pytest.raises(StateError):
            PAIRS.unpack(damaged)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 1 and this release reads version 2"),
        ({"tag": b"ELSE"}, "not a pair"),
        ({"body": tuple[str, str]}, "damaged"),
    ],
)
def test_another_format_is_refused_with_the_cause(change, message):
    with pytest.raises(StateError, match=message):
        replace(PAIRS, **change).unpack(PACKED)
