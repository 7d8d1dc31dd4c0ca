"""Turn a message's fields into hashed features.

A text gives its distinct tokens, pairs of neighbouring tokens, the shapes of its numbers, its
length, and the runs of four characters in its opening, which is most of what a short text has.

Each message has two views. The first is all of it. The second is only the end of its long texts,
so that no amount of harmless text in front can outweigh what follows.
"""

from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.alphabet import folding_table
from faust_sketch.algorithms.arrays import (
    Bytes,
    Float32Rows,
    Float32s,
    Float64Rows,
    Int64s,
    Uint16s,
    Uint32s,
    Uint64s,
)
from faust_sketch.algorithms.bits import copy_items
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.learning.disguises import unmask
from faust_sketch.algorithms.picking import PICKED, pick
from faust_sketch.algorithms.texts import Texts
from faust_sketch.algorithms.words import PER_DIGIT, Desk, desk_for, fold, split

VIEWS = 2
HEAD, TAIL = 4000, 1000  # symbols read at either end of a text
OPENING = 128

_LONG = 2500  # bytes past which a text has a second view
_BIAS = 0.5
_RUN_VALUE = 0.5
_CATEGORY_VALUE = 0.5
_BIN_VALUE = 0.25
_BIN_SHIFTS = np.array([54, 52, 50, 47], np.uint64)  # from 16-fold steps down to 3% steps
_LARGEST_NUMBER = 1e4  # for the linear term alone
_SEEN_BITS = 13
_WORD, _PAIR, _SHAPE, _LENGTH, _RUN, _DENSE = range(1, 7)
_ODD = np.uint32(0x9E3779B1)


class Features(NamedTuple):
    """View `v` of row `i` begins, with the bias, at `bounds[VIEWS * i + v]`, or is empty."""

    hashes: Uint32s
    values: Float32s
    bounds: Int64s


def extract(texts: Texts, categories: Texts, numbers: Float64Rows, dense: Float32Rows) -> Features:
    """Give the features of messages. `dense` has a row for each; the others go field by field."""
    rows = len(dense)
    keys, strengths = _describe(rows, categories, numbers)
    lengths = texts.lengths
    read = int(np.minimum(lengths, HEAD + TAIL).sum()) + TAIL * int((lengths > _LONG).sum())
    room = 3 * read + (OPENING + 2) * len(texts) + keys.size + dense.size + VIEWS * rows + 1
    # In one piece, which the allocator keeps for the next call. Two it would hand back each time.
    both = np.empty((2, room), np.uint32)
    hashes, values = both[0], both[1].view(np.float32)
    bounds = np.zeros(VIEWS * rows + 1, np.int64)
    desk = desk_for(int(lengths.max(initial=0)))
    spans = texts.data, texts.starts, texts.ends
    described = keys.ravel(), strengths, dense
    _extract(*spans, *described, folding_table(), desk, hashes, values, bounds)
    return Features(hashes, values, bounds)


def _describe(rows: int, categories: Texts, numbers: Float64Rows) -> tuple[Uint64s, Float32Rows]:
    """Give each row a key and a value for each category, and several for each number.

    A number is the bins that it falls into, coarse to fine, and a bounded linear term. So its
    scale need not be known, and no outlier can harm what was learnt from the others.
    """
    if not len(categories) and not len(numbers):
        return np.empty(0, np.uint64), np.empty((0, rows), np.float32)
    bins = ((numbers + 0.0).view(np.uint64) >> _BIN_SHIFTS[:, None, None]).reshape(-1, rows)
    keys = [hash_texts(categories)[0].reshape(-1, rows), bins, np.zeros(numbers.shape, np.uint64)]
    strengths = [
        _CATEGORY_VALUE * (categories.lengths > 0).reshape(-1, rows),
        np.tile(_BIN_VALUE * ~np.isnan(numbers), (len(_BIN_SHIFTS), 1)),
        np.arcsinh(np.nan_to_num(numbers).clip(-_LARGEST_NUMBER, _LARGEST_NUMBER)),
    ]
    return np.concatenate(keys), np.concatenate(strengths, dtype=np.float32)


@kernel
def _extract(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    keys: Uint64s,
    strengths: Float32Rows,
    dense: Float32Rows,
    table: Uint16s,
    desk: Desk,
    hashes: Uint32s,
    values: Float32s,
    bounds: Int64s,
) -> None:
    rows = len(bounds) // VIEWS
    seen = np.empty(1 << _SEEN_BITS, np.uint32)
    count = 0
    for index in range(VIEWS * rows):
        row, whole = index // VIEWS, index % VIEWS == 0
        if index % (len(seen) - 1) == 0:
            seen[:] = 0
        stamp = np.uint32(index % (len(seen) - 1) + 1)
        hashes[count], values[count] = 0, _BIAS
        first = count = count + 1
        for field in range(len(starts) // rows):
            start, end = starts[field * rows + row], ends[field * rows + row]
            if end - start > (0 if whole else _LONG):
                # The last bytes are enough for the second view, unless they are mostly blank.
                for begin in (start if whole else end - _LONG, start):
                    length = fold(data, begin, end, table, desk)
                    if whole or length > TAIL:
                        break
                count += _add_text(
                    desk, length, whole, field, seen, stamp, hashes[count:], values[count:]
                )
        _normalise(values[first:count])
        for field in range(len(strengths) if whole else 0):
            hashes[count] = _hash(np.uint32(keys[field * rows + row]), field, 0)
            values[count] = strengths[field, row]
            count += int(values[count] != 0)
        for field in range(dense.shape[1] if whole else 0):
            hashes[count] = _hash(np.uint32(field), 0, _DENSE)
            values[count] = dense[row, field]
            count += int(values[count] != 0)
        count -= int(count == first and not whole)
        bounds[index + 1] = count


@subkernel
def _add_text(
    desk: Desk,
    length: int,
    whole: bool,
    field: int,
    seen: Uint32s,
    stamp: np.uint32,
    hashes: Uint32s,
    values: Float32s,
) -> int:
    """Write the features of a folded text, and count them."""
    head = HEAD if whole else 1
    kept = min(length, head + TAIL)
    if kept < length:
        copy_items(desk.symbols, length - TAIL, desk.symbols, head, TAIL)
    unmask(desk, kept)
    count = _add_tokens(desk, split(desk, kept), field, hashes)
    hashes[count] = _hash(np.uint32(2 * np.log2(length)), field, _LENGTH)
    words = _keep_distinct(hashes[: count + 1], seen, stamp, values.view(np.uint32))
    values[:words] = 1.0
    runs = hashes[words : words + (max(min(kept - 1, OPENING) - 3, 0) if whole else 0)]
    for index in range(len(runs)):
        run = np.uint32(0)
        for offset in range(4):
            place = np.uint64(1 + index + offset)  # from the last of the leading spaces
            run = np.uint32(run * _ODD + (desk.high[place] << 8 | desk.low[place]))
        runs[index] = _hash(run, field, _RUN)
    end = words + _keep_distinct(runs, seen, stamp, values[words:].view(np.uint32))
    values[words:end] = _RUN_VALUE
    return end


@subkernel
def _add_tokens(desk: Desk, found: int, field: int, hashes: Uint32s) -> int:
    """Write the tokens, their pairs, and the shapes of those with digits, and count them."""
    words, pairs, shapes = hashes[:found], hashes[found:], hashes[2 * found :]
    for token in range(found):
        word = desk.hashes[token] >> np.uint64(32)
        words[token] = _hash(np.uint32(word) + _is_number(desk.shapes[token]), field, _WORD)
    if found:
        pairs[0] = _hash(words[0], field, _PAIR)
    for token in range(found - 1):
        pairs[token + 1] = _hash(words[token + 1] + words[token] * _ODD, field, _PAIR)
    for token in range(found):
        desk.flags[token] = PICKED * (desk.shapes[token] >= PER_DIGIT)
    with_digits = pick(desk.flags, found, desk.picked)
    for index in range(with_digits):
        shape = desk.shapes[desk.picked[index]]
        shapes[index] = _hash(shape % PER_DIGIT * 2 + _is_number(shape), field, _SHAPE)
    return 2 * found + with_digits


@subkernel
def _is_number(shape: np.uint32) -> bool:
    """Digits fold to letters, so only this tells "70" from "to"."""
    return bool(shape // PER_DIGIT == shape % PER_DIGIT)


@subkernel
def _hash(key: np.uint32, field: int, kind: int) -> np.uint32:
    """Mix in 32 bits, so that eight features fit a vector."""
    word = np.uint32(np.uint32(key) ^ np.uint32((field * 8 + kind + 1) * _ODD))
    for _ in range(2):
        word = np.uint32(np.uint32(word ^ word >> np.uint32(16)) * _ODD)
    return word


@subkernel
def _keep_distinct(hashes: Uint32s, seen: Uint32s, stamp: np.uint32, changes: Uint32s) -> int:
    """Drop each feature that is the last one seen in its cell. Few repeats get past that.

    A feature's high bits are its cell, so the view's stamp is kept in their place. `changes`
    is scratch space.
    """
    for index in range(len(hashes)):
        cell = np.uint64(hashes[index]) >> np.uint64(32 - _SEEN_BITS)
        stamped = np.uint32(hashes[index] << np.uint32(_SEEN_BITS) | stamp)
        changes[index], seen[cell] = seen[cell] ^ stamped, stamped
    count = np.uint64(0)
    for index in range(len(hashes)):  # in the first loop, each store would wait for `seen`
        hashes[count] = hashes[index]
        count += np.uint64(changes[index] != 0)
    return int(np.int64(count))


@subkernel
def _normalise(values: Float32s) -> None:
    """Scale a view's text to unit length."""
    words = np.uint32(0)
    for index in range(len(values)):
        words = np.uint32(words + (values[index] == 1))
    scale = np.float32(1 / np.sqrt(words + (len(values) - words) * _RUN_VALUE**2))
    for index in range(len(values)):
        values[index] *= scale
