"""See through the usual ways of disguising a word."""

import numpy as np

from faust_sketch.algorithms.alphabet import DIGIT, LETTER, SPACE, letters, marks
from faust_sketch.algorithms.arrays import Uint16s
from faust_sketch.algorithms.jit import subkernel
from faust_sketch.algorithms.picking import PICKED, pick, whole_blocks
from faust_sketch.algorithms.words import Desk

_AT, _DOLLAR, _BANG, _BAR, _DOT = marks()[list(b"@$!|.")].tolist()
_A, _S, _I = letters()[list(b"asi")].tolist()
_FEWEST_SPACED = 4


@subkernel
def unmask(desk: Desk, length: int) -> None:
    """Rewrite "v.i.a.g.r.a", "f r e e" and "ca$h" as plain words."""
    symbols, flags, picked = desk.symbols, desk.flags, desk.picked
    for before in range(whole_blocks(length)):
        flags[before] = PICKED * _is_stand_in(symbols, before)
    for index in range(pick(flags, length - 2, picked)):
        _replace_mark(symbols, picked[index] + 1)
    for before in range(whole_blocks(length)):
        flags[before] = PICKED * _is_spaced_out(symbols, before)
    for index in range(pick(flags, length - 2 * _FEWEST_SPACED, picked)):
        if _is_spaced_out(symbols, picked[index]):  # unless closed up by now
            _close_up(symbols[:length], picked[index] + 1)


@subkernel
def _is_stand_in(symbols: Uint16s, before: int) -> bool:
    sign, follower = symbols[before + 1], symbols[before + 2]
    alike = (sign == _AT) | (sign == _DOLLAR) | (sign == _BANG) | (sign == _BAR)
    return bool(alike & (follower & (LETTER | DIGIT) == LETTER))


@subkernel
def _is_spaced_out(symbols: Uint16s, before: int) -> bool:
    spaced, gaps = np.uint16(LETTER), symbols[before]
    for index in range(_FEWEST_SPACED):
        spaced &= symbols[before + 2 * index + 1]
        gaps |= symbols[before + 2 * index + 2]
    numbers = (symbols[before + 1] & symbols[before + 3] & DIGIT) // DIGIT
    return bool(spaced & ~(gaps | numbers))


@subkernel
def _replace_mark(symbols: Uint16s, position: int) -> None:
    sign, end = symbols[position], position + 1
    if sign == _DOLLAR:
        symbols[position] = _S
    elif symbols[position - 1] & LETTER and sign != _AT:
        symbols[position] = _I
    elif symbols[position - 1] & LETTER:
        while symbols[end] & LETTER:
            end += 1
        is_address = symbols[end] == _DOT and symbols[end + 1] & LETTER
        symbols[position] = _AT if is_address else _A


@subkernel
def _close_up(symbols: Uint16s, first: int) -> None:
    """Move letters that stand one apart together, leaving spaces behind them."""
    last = first
    while last + 3 < len(symbols) and symbols[last + 2] & ~symbols[last + 3] & LETTER:
        last += 2
    for index in range(1, last - first + 1):
        source = first + 2 * index
        symbols[first + index] = symbols[source] if source <= last else SPACE
