"""Split UTF-8 into words and marks."""

from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.alphabet import DIGIT, LETTER, SPACE
from faust_sketch.algorithms.arrays import Bytes, Uint8s, Uint16s, Uint32s, Uint64s
from faust_sketch.algorithms.bits import copy_items, count_ones, load_word
from faust_sketch.algorithms.jit import subkernel
from faust_sketch.algorithms.picking import BLOCK, PICKED, pick, whole_blocks

# A shape is the token's length in letters, plus this much for each of them that is a digit.
PER_DIGIT = 1 << 16

_LAST = 0x40  # of its token, in `flags`
_TOPS, _LASTS, _DIGITS = (np.uint64(bit * 0x0101010101010101) for bit in (0x80, _LAST, DIGIT))
_ODD = np.uint64(0x9E3779B97F4A7C15)

# Positions are unsigned in the busiest loops, which spares numba's test for a negative index.
_ONE, _EIGHT = np.uint64(1), np.uint64(8)


class Desk(NamedTuple):
    """Room to work on one text."""

    symbols: Uint16s
    flags: Uint8s
    picked: Uint32s
    # What `split` writes: the bytes of each symbol, with digits as letters,
    low: Uint8s
    high: Uint8s
    # and for each token,
    hashes: Uint64s
    shapes: Uint32s


def desk_for(longest: int) -> Desk:
    """Make room for a text of so many bytes, rounded up to a block, and to look past that."""
    kinds = np.uint16, np.uint8, np.uint32, np.uint8, np.uint8, np.uint64, np.uint32
    return Desk._make(np.empty(longest + 2 * BLOCK, kind) for kind in kinds)


@subkernel
def fold(data: Bytes, start: int, end: int, table: Uint16s, desk: Desk) -> int:
    """Write a text's symbols after two spaces and before one, and count them all."""
    symbols = desk.symbols
    position, stop, count = np.uint64(start), np.uint64(end), _ONE + _ONE
    while position < stop and data[position] & 0xC0 == 0x80:  # inside a character
        position += _ONE
    while position < stop:
        if (
            data[position] < 0x80
            and position + _EIGHT <= stop
            and not load_word(data, position) & _TOPS
        ):
            for step in range(8):
                symbols[count + np.uint64(step)] = table[data[position + np.uint64(step)]]
            position, count = position + _EIGHT, count + _EIGHT
            continue
        point = np.uint64(data[position])
        position += _ONE
        if point >= 0xC0:
            following = 1 if point < 0xE0 else 2 if point < 0xF0 else 3
            point &= np.uint64(0x3F >> following)
            for _ in range(following):
                point = point << np.uint64(6) | np.uint64(data[position] & 0x3F)
                position += _ONE
        symbols[count] = table[point]
        count += np.uint64(table[point] != 0)
    symbols[0] = symbols[1] = SPACE  # so that any more in front are repeats
    length = _drop_repeats(desk, int(np.int64(count)))
    symbols[length] = SPACE
    return length + 1


@subkernel
def split(desk: Desk, length: int) -> int:
    """Write the hashes and shapes of the tokens of folded text, and count them."""
    symbols, flags, low, high = desk.symbols, desk.flags, desk.low, desk.high
    flags[0] = 0
    for index in range(whole_blocks(length)):
        symbol = symbols[index + 1]
        is_first = (symbol != SPACE) & (symbol & symbols[index] & LETTER == 0)
        is_last = symbol & symbols[index + 2] & LETTER == 0
        flags[index + 1] = PICKED * is_first + _LAST * is_last + DIGIT * _is_digit(symbol)
    for index in range(whole_blocks(length)):
        low[index], high[index] = symbols[index] ^ flags[index] & DIGIT, symbols[index] >> 8
    found = pick(flags, length - 1, desk.picked)
    for token in range(found):
        position = np.uint64(desk.picked[token])
        word = shape = lasts = np.uint64(0)
        while not lasts:  # eight symbols at a time
            roles = load_word(flags, position)
            lasts = roles & _LASTS
            within = (lasts + lasts) ^ (lasts + lasts - _ONE)
            word = _absorb(word, load_word(low, position) & within)
            word = _absorb(word, load_word(high, position) & within)
            shape += count_ones(within) // _EIGHT
            shape += count_ones(roles & within & _DIGITS) * np.uint64(PER_DIGIT)
            position += _EIGHT
        desk.hashes[token], desk.shapes[token] = word, shape
    return found


@subkernel
def _drop_repeats(desk: Desk, length: int) -> int:
    """Keep anything but a digit at most twice in a row, so that blank padding takes up no room."""
    symbols, thirds = desk.symbols, desk.picked
    for index in range(whole_blocks(length)):
        third = symbols[index + 2]
        repeats = (third == symbols[index]) & (third == symbols[index + 1])
        desk.flags[index] = PICKED * (repeats & (not _is_digit(third)))
    found = pick(desk.flags, length - 2, thirds)
    thirds[found] = length - 2
    for index in range(found):
        start, end = np.int64(thirds[index]) + 3, np.int64(thirds[index + 1]) + 2
        if start < end:
            copy_items(symbols, start, symbols, start - index - 1, end - start)
    return length - found


@subkernel
def _absorb(word: np.uint64, part: np.uint64) -> np.uint64:
    """A product only carries upwards, so the last one's top is first spread downwards."""
    return (word ^ word >> np.uint64(29) ^ part) * _ODD


@subkernel
def _is_digit(symbol: np.uint16) -> bool:
    return bool(symbol & (LETTER | DIGIT) == LETTER | DIGIT)
