"""MinHash signatures of texts, by fast similarity sketching (Dahlgaard, Knudsen, Thorup 2017).

A text is the set of its runs of consecutive words. Two signatures agree in each slot with a
probability that is the Jaccard similarity of those sets.
"""

import functools

import numpy as np

from faust_sketch.algorithms.alphabet import DIGIT, LETTER, SPACE, folding_table, letters, marks
from faust_sketch.algorithms.arrays import (
    Bools,
    Bytes,
    Int64s,
    Uint16Rows,
    Uint16s,
    Uint64s,
)
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.texts import Texts
from faust_sketch.algorithms.words import Desk, desk_for, fold, split

SLOTS = 256
LONGEST_TEXT = 250_000  # bytes that are read

_EMPTY = np.uint64(2**64 - 1)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SEEN_CELLS = 4096
_CODE_POINTS = 0x40000  # no script lies beyond


def sign(texts: Texts, words: int) -> tuple[Uint16Rows, Bools]:
    """Give each text's signature, and mask the texts that have a word.

    >>> signatures, worded = sign(Texts.of(["Buy cheap pills", "buy CHEAP, pills!", "?"]), 3)
    >>> bool((signatures[0] == signatures[1]).all()), worded.tolist()
    (True, [True, True, False])
    """
    ends = np.minimum(texts.ends, texts.starts + LONGEST_TEXT)
    desk = desk_for(int((ends - texts.starts).max(initial=0)))
    runs = np.empty_like(desk.hashes)
    seen, least = np.zeros(_SEEN_CELLS, np.uint64), np.empty(SLOTS, np.uint64)
    signatures, worded = np.empty((len(texts), SLOTS), np.uint16), np.empty(len(texts), np.bool_)
    spans = texts.data, texts.starts, ends
    _sign(*spans, _alphabet(), words, desk, runs, seen, least, signatures, worded)
    return signatures, worded


@functools.cache
def _alphabet() -> Uint16s:
    """Fold case and nothing else. An ideograph is a word; punctuation only parts words."""
    roles = folding_table()
    table = np.where(roles == 0, 0, SPACE).astype(np.uint16)
    points = np.arange(_CODE_POINTS)
    alphanumeric = np.strings.isalnum(points.astype(np.uint32).view("U1"))
    ideographs = points[alphanumeric & (roles[points] != 0) & (roles[points] & LETTER == 0)]
    table[ideographs] = marks()[ideographs]
    wordy = [*points[roles[points] & LETTER != 0].tolist(), ord("_")]
    lowered = [ord(chr(point).lower()[0]) for point in wordy]
    table[wordy] = letters()[lowered] | DIGIT  # as `fold` shortens no run of digits
    return table


@kernel
def _sign(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    table: Uint16s,
    words: int,
    desk: Desk,
    runs: Uint64s,
    seen: Uint64s,
    least: Uint64s,
    signatures: Uint16Rows,
    worded: Bools,
) -> None:
    for row in range(len(starts)):
        found = split(desk, fold(data, starts[row], ends[row], table, desk))
        worded[row] = found > 0
        count = _find_runs(desk.hashes, found, min(words, found), seen, np.uint64(row + 1), runs)
        _find_least(runs, count, least)
        for slot in range(SLOTS):
            signatures[row, slot] = least[slot]  # the low bits: two agree by chance 1 in 65,536


@subkernel
def _find_runs(
    tokens: Uint64s, found: int, words: int, seen: Uint64s, tag: np.uint64, runs: Uint64s
) -> int:
    """Hash each run of words. Repeats would only cost time, and most are dropped."""
    count = np.uint64(0)
    for first in range(found - words + 1):
        run = np.uint64(1)
        for index in range(words):
            run = (run ^ tokens[np.uint64(first + index)]) * _ODD
            run ^= run >> np.uint64(32)
        cell = run % np.uint64(_SEEN_CELLS)
        runs[count] = run
        count += np.uint64(seen[cell] != run + tag)
        seen[cell] = run + tag
    return int(np.int64(count))


@subkernel
def _find_least(runs: Uint64s, count: int, least: Uint64s) -> None:
    """In each round every run falls into one slot. Earlier rounds win, so stop once all are hit."""
    for slot in range(SLOTS):
        least[slot] = _EMPTY
    turn, empty = np.uint64(0), SLOTS
    while empty and count:
        for index in range(count):
            word = mix(runs[index] + turn * _ODD)
            place = word >> np.uint64(56)
            empty -= least[place] == _EMPTY
            least[place] = min(least[place], turn << np.uint64(40) | word & np.uint64(2**40 - 1))
        turn += np.uint64(1)
