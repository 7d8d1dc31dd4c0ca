"""MurmurHash3 x64 128 with seed 9001, as Apache DataSketches uses it."""

import mmh3
import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int64s, Uint64s
from faust_sketch.algorithms.bits import load_word
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.texts import Texts

SEED = 9001

_C1 = np.uint64(0x87C37B91114253D5)
_C2 = np.uint64(0x4CF5AD432745937F)


def hash_bytes(data: bytes) -> tuple[int, int]:
    """Hash one value into two unsigned 64-bit words."""
    return mmh3.mmh3_x64_128_utupledigest(data, SEED)


def hash_texts(texts: Texts) -> tuple[Uint64s, Uint64s]:
    """Hash a column into its first words and its second words."""
    first, second = np.empty(len(texts), np.uint64), np.empty(len(texts), np.uint64)
    _hash_spans(texts.data, texts.starts, texts.ends, first, second)
    return first, second


@kernel
def _hash_spans(data: Bytes, starts: Int64s, ends: Int64s, first: Uint64s, second: Uint64s) -> None:
    for row in range(len(starts)):
        first[row], second[row] = hash_span(data, starts[row], ends[row])


@subkernel
def hash_span(data: Bytes, start: int, end: int) -> tuple[np.uint64, np.uint64]:
    """Hash `data[start:end]` inside a kernel."""
    first = second = np.uint64(SEED)
    position = start
    while position + 16 <= end:
        first ^= _scramble_first(load_word(data, position))
        first = (_rotate(first, 27) + second) * np.uint64(5) + np.uint64(0x52DCE729)
        second ^= _scramble_second(load_word(data, position + 8))
        second = (_rotate(second, 31) + first) * np.uint64(5) + np.uint64(0x38495AB5)
        position += 16
    first ^= _scramble_first(load_tail(data, position, end))
    second ^= _scramble_second(load_tail(data, position + 8, end))
    first ^= np.uint64(end - start)
    second ^= np.uint64(end - start)
    first += second
    second += first
    first, second = mix(first), mix(second)
    first += second
    return first, second + first


@subkernel
def mix(word: np.uint64) -> np.uint64:
    """Spread every bit of a word over all of it, one to one."""
    word = (word ^ (word >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    word = (word ^ (word >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return word ^ (word >> np.uint64(33))


@subkernel
def load_tail(data: Bytes, position: int, end: int) -> np.uint64:
    """Read up to eight bytes, with zeros in place of those from `end` on."""
    length = min(end - position, 8)
    word = np.uint64(0)
    if position + 8 <= len(data):
        half = np.uint64(4 * max(length, 0))  # a shift by all 64 bits would be undefined
        word = load_word(data, position) & ~(~word << half << half)
    else:
        for index in range(length):
            word |= np.uint64(data[position + index]) << np.uint64(8 * index)
    return word


@subkernel
def _scramble_first(word: np.uint64) -> np.uint64:
    return _rotate(word * _C1, 31) * _C2


@subkernel
def _scramble_second(word: np.uint64) -> np.uint64:
    return _rotate(word * _C2, 33) * _C1


@subkernel
def _rotate(word: np.uint64, bits: int) -> np.uint64:
    return (word << np.uint64(bits)) | (word >> np.uint64(64 - bits))
