"""Split UTF-8 into words and marks, seeing through the usual ways of disguising a word."""

import numpy as np

from faust_sketch.algorithms.alphabet import DIGIT, FLAG_BITS, LETTER, MARK, SPACE
from faust_sketch.algorithms.arrays import Bytes, Int64Rows, Uint32s
from faust_sketch.algorithms.jit import subkernel

# The columns of a token: its hash, the position of its last symbol, and its shape.
HASH, LAST, SHAPE = range(3)
# A shape is the token's length in letters, plus this much for each of them that is a digit.
PER_DIGIT = 1 << 20

_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_AT, _DOLLAR, _BANG, _BAR, _DOT = (ord(mark) << FLAG_BITS | MARK for mark in "@$!|.")
_A, _S, _I = (ord(letter) << FLAG_BITS | LETTER for letter in "asi")
_FEWEST_SPACED = 4

# Positions are unsigned throughout, which spares numba's test for a negative index.
_ONE = np.uint64(1)


@subkernel
def fold(data: Bytes, start: int, end: int, table: Uint32s, symbols: Uint32s) -> int:
    """Write a text's symbols between two spaces, and count them all.

    Anything but a digit is kept at most twice in a row, so blank padding takes up no room.
    """
    symbols[0] = last = before_last = np.uint32(SPACE)
    position, count = np.uint64(start), _ONE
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
def split(symbols: Uint32s, start: int, end: int, tokens: Int64Rows) -> int:
    """Write the tokens that end before `end - 1`, and count them. No branch depends on the text."""
    count = word = shape = np.uint64(0)
    for position in range(np.uint64(start), np.uint64(end - 1)):
        symbol = np.uint64(symbols[position])
        word = (word << np.uint64(7) | word >> np.uint64(57)) ^ (
            (symbol >> np.uint64(FLAG_BITS)) * _SPREAD
        )
        shape += (symbol & _ONE) + (symbol & np.uint64(DIGIT)) * np.uint64(PER_DIGIT // DIGIT)
        tokens[count, HASH], tokens[count, LAST], tokens[count, SHAPE] = word, position, shape
        goes_on = symbol & np.uint64(symbols[position + _ONE]) & np.uint64(LETTER)
        count += np.uint64(symbol != SPACE) - goes_on
        word &= -goes_on
        shape &= -goes_on
    return int(np.int64(count))


@subkernel
def unmask(symbols: Uint32s, tokens: Int64Rows, count: int) -> bool:
    """Rewrite "v.i.a.g.r.a", "f r e e" and "ca$h" as plain words. Say whether there were any."""
    found = False
    spaced, last = 0, -1
    for token in range(count):
        position, shape = tokens[token, LAST], tokens[token, SHAPE]
        if (shape == 0) & (symbols[position + 1] & (LETTER | DIGIT) == LETTER):
            found |= _replace_mark(symbols, position, tokens[min(token + 1, count - 1), LAST])
        single = shape % PER_DIGIT == 1
        follows = single & (position == last + 2)
        if (spaced >= _FEWEST_SPACED) & (not follows) & (position > last + 1):
            found |= _close_up(symbols, last, spaced)
            spaced = 0
        spaced = (spaced * follows + 1) if single else spaced
        last = position if single else last
    return _close_up(symbols, last, spaced) or found


@subkernel
def _replace_mark(symbols: Uint32s, position: int, word_end: int) -> bool:
    mark, inside = symbols[position], symbols[position - 1] & LETTER
    if mark == _DOLLAR:
        symbols[position] = _S
    elif mark == _AT and inside and symbols[word_end + 1] != _DOT:  # not an address
        symbols[position] = _A
    elif (mark == _BANG) | (mark == _BAR) and inside:
        symbols[position] = _I
    return bool(symbols[position] != mark)


@subkernel
def _close_up(symbols: Uint32s, last: int, letters: int) -> bool:
    """Move letters that stand one apart together, leaving spaces behind them."""
    first = last - 2 * (letters - 1)
    if letters < _FEWEST_SPACED or symbols[first] & symbols[last] & DIGIT:
        return False
    for index in range(1, last - first + 1):
        symbols[first + index] = symbols[first + 2 * index] if index < letters else SPACE
    return True
