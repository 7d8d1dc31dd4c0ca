"""Split UTF-8 into words and marks, seeing through the usual ways of disguising a word."""

import numpy as np

from faust_sketch.algorithms.alphabet import DIGIT, FLAG_BITS, LETTER, MARK, SPACE
from faust_sketch.algorithms.arrays import Bytes, Int64Rows, Uint32s
from faust_sketch.algorithms.jit import subkernel

HASH, SHAPE = range(2)  # the columns of a token
# A shape is the token's length in letters, plus this much for each of them that is a digit.
PER_DIGIT = 1 << 20

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_AT, _DOLLAR, _BANG, _BAR, _DOT = (ord(mark) << FLAG_BITS | MARK for mark in "@$!|.")
_A, _S, _I = (ord(letter) << FLAG_BITS | LETTER for letter in "asi")
_FEWEST_SPACED = 4

# Positions are unsigned in the busiest loops, which spares numba's test for a negative index.
_ONE = np.uint64(1)


@subkernel
def fold(data: Bytes, start: int, end: int, table: Uint32s, symbols: Uint32s) -> int:
    """Write a text's symbols between two spaces, and count them all.

    Anything but a digit is kept at most twice in a row, so blank padding takes up no room.
    """
    symbols[0] = last = before_last = np.uint32(SPACE)
    position, count = np.uint64(start), _ONE
    while position < np.uint64(end) and data[position] & 0xC0 == 0x80:  # inside a character
        position += _ONE
    while position < np.uint64(end):
        point = np.uint64(data[position])
        position += _ONE
        if point >= 0xC0:
            following = 1 if point < 0xE0 else 2 if point < 0xF0 else 3
            point &= np.uint64(0x3F >> following)
            for _ in range(following):
                point = point << np.uint64(6) | np.uint64(data[position] & 0x3F)
                position += _ONE
            if table[point] == 0:
                continue
        symbol = table[point]
        symbols[count] = symbol
        count += np.uint64((symbol ^ last) | (symbol ^ before_last) | (symbol & DIGIT) != 0)
        before_last, last = last, symbol
    symbols[count] = SPACE
    return int(np.int64(count)) + 1


@subkernel
def split(symbols: Uint32s, tokens: Int64Rows) -> int:
    """Write the tokens of folded text, and count them. No branch depends on the text."""
    count = word = shape = np.uint64(0)
    for position in range(len(symbols) - 1):
        symbol = np.uint64(symbols[position])
        spread = (symbol >> np.uint64(FLAG_BITS)) * _SPREAD
        word = (word << np.uint64(7) | word >> np.uint64(57)) ^ spread
        shape += (symbol & _ONE) + (symbol & np.uint64(DIGIT)) * np.uint64(PER_DIGIT // DIGIT)
        tokens[count, HASH], tokens[count, SHAPE] = word, shape
        goes_on = symbol & np.uint64(symbols[position + 1]) & np.uint64(LETTER)
        count += np.uint64(symbol != SPACE) - goes_on
        word &= -goes_on
        shape &= -goes_on
    return int(np.int64(count))


@subkernel
def unmask(symbols: Uint32s) -> None:
    """Rewrite "v.i.a.g.r.a", "f r e e" and "ca$h" as plain words."""
    # Looking first is several times faster, as it vectorises, and most texts have neither.
    marks = runs = np.uint32(0)
    for before in range(len(symbols) - 2):
        marks |= _is_stand_in(symbols, before)
    for before in range(len(symbols) - 2 * _FEWEST_SPACED):
        runs |= _is_spaced_out(symbols, before)
    for before in range(len(symbols) - 2 if marks else 0):
        if _is_stand_in(symbols, before):
            _replace_mark(symbols, before + 1)
    for before in range(len(symbols) - 2 * _FEWEST_SPACED if runs else 0):
        if _is_spaced_out(symbols, before):
            _close_up(symbols, before + 1)


@subkernel
def _is_stand_in(symbols: Uint32s, before: int) -> np.uint32:
    mark, follower = symbols[before + 1], symbols[before + 2]
    alike = (mark == _AT) | (mark == _DOLLAR) | (mark == _BANG) | (mark == _BAR)
    return np.uint32(alike & (follower & (LETTER | DIGIT) == LETTER))


@subkernel
def _is_spaced_out(symbols: Uint32s, before: int) -> np.uint32:
    letters, gaps = np.uint32(LETTER), symbols[before]
    for index in range(_FEWEST_SPACED):
        letters &= symbols[before + 2 * index + 1]
        gaps |= symbols[before + 2 * index + 2]
    numbers = (symbols[before + 1] & symbols[before + 3] & DIGIT) // DIGIT
    return np.uint32(letters & ~(gaps | numbers))


@subkernel
def _replace_mark(symbols: Uint32s, position: int) -> None:
    mark, end = symbols[position], position + 1
    if mark == _DOLLAR:
        symbols[position] = _S
    elif symbols[position - 1] & LETTER and mark != _AT:
        symbols[position] = _I
    elif symbols[position - 1] & LETTER:
        while symbols[end] & LETTER:
            end += 1
        is_address = symbols[end] == _DOT and symbols[end + 1] & LETTER
        symbols[position] = _AT if is_address else _A


@subkernel
def _close_up(symbols: Uint32s, first: int) -> None:
    """Move letters that stand one apart together, leaving spaces behind them."""
    last = first
    while last + 3 < len(symbols) and symbols[last + 2] & ~symbols[last + 3] & LETTER:
        last += 2
    for index in range(1, last - first + 1):
        source = first + 2 * index
        symbols[first + index] = symbols[source] if source <= last else SPACE
