"""Turn a message's fields into hashed features.

A text gives its distinct tokens, pairs of neighbouring tokens, the shapes of its numbers, its
length, and the runs of four characters in its opening, which is most of what a short text has.

Each message has two views. The first is all of it. The second is only the end of its long texts,
so that no amount of harmless text in front can outweigh what follows.
"""

from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.alphabet import FLAG_BITS, folding_table
from faust_sketch.algorithms.arrays import (
    Bytes,
    Float32Rows,
    Float32s,
    Float64Rows,
    Int64Rows,
    Int64s,
    Uint32s,
    Uint64s,
)
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.texts import Texts
from faust_sketch.algorithms.words import HASH, PER_DIGIT, SHAPE, fold, split, unmask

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
_WORD, _PAIR, _SHAPE, _LENGTH, _RUN, _DENSE = (np.uint64(kind) for kind in range(1, 7))
_ODD = np.uint64(0xD6E8FEB86659FD93)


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
    hashes, values = np.empty(room, np.uint32), np.empty(room, np.float32)
    bounds = np.zeros(VIEWS * rows + 1, np.int64)
    symbols = np.empty(int(lengths.max(initial=0)) + 2, np.uint32)
    spans = texts.data, texts.starts, texts.ends
    described = keys.ravel(), strengths, dense
    _extract(*spans, *described, folding_table(), symbols, hashes, values, bounds)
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
    table: Uint32s,
    symbols: Uint32s,
    hashes: Uint32s,
    values: Float32s,
    bounds: Int64s,
) -> None:
    rows = len(bounds) // VIEWS
    seen = np.zeros(1 << _SEEN_BITS, np.uint32)
    tokens = np.empty((HEAD + TAIL + 1, 2), np.int64)
    count = 0
    for index in range(VIEWS * rows):
        row, whole = index // VIEWS, index % VIEWS == 0
        hashes[count], values[count] = 0, _BIAS
        first = count = count + 1
        for field in range(len(starts) // rows):
            start, end = starts[field * rows + row], ends[field * rows + row]
            if end - start > (0 if whole else _LONG):
                # The last bytes are enough for the second view, unless they are mostly blank.
                for begin in (start if whole else end - _LONG, start):
                    length = fold(data, begin, end, table, symbols)
                    if whole or length > TAIL:
                        break
                count = _add_text(
                    symbols, length, whole, field, tokens, seen, hashes, values, count
                )
        _normalise(seen, hashes[first:count], values[first:count])
        for field in range(len(strengths) if whole else 0):
            hashes[count] = _hash(keys[field * rows + row], _salt(field, np.uint64(0)))
            values[count] = strengths[field, row]
            count += int(values[count] != 0)
        for field in range(dense.shape[1] if whole else 0):
            hashes[count] = _hash(np.uint64(field), _salt(0, _DENSE))
            values[count] = dense[row, field]
            count += int(values[count] != 0)
        count -= int(count == first and not whole)
        bounds[index + 1] = count


@subkernel
def _add_text(
    symbols: Uint32s,
    length: int,
    whole: bool,
    field: int,
    tokens: Int64Rows,
    seen: Uint32s,
    hashes: Uint32s,
    values: Float32s,
    start: int,
) -> int:
    head = HEAD if whole else 1
    kept = min(length, head + TAIL)
    for index in range(head, kept if kept < length else 0):
        symbols[index] = symbols[index + length - kept]
    unmask(symbols[:kept])
    found = split(symbols[:kept], tokens)
    added, previous = hashes[start:], np.uint64(0)
    count = 2 * found
    for token in range(found):
        word, shape = np.uint64(tokens[token, HASH]), tokens[token, SHAPE]
        if shape >= PER_DIGIT:
            is_number = shape // PER_DIGIT == shape % PER_DIGIT
            word += np.uint64(is_number)  # or "70" would be "to"
            added[count] = _hash(np.uint64(shape % PER_DIGIT * 2 + is_number), _salt(field, _SHAPE))
            count += 1
        added[2 * token] = _hash(word, _salt(field, _WORD))
        added[2 * token + 1] = _hash(word + previous * _ODD, _salt(field, _PAIR))
        previous = word
    added[count] = _hash(np.uint64(2 * np.log2(length)), _salt(field, _LENGTH))
    words_end = start + _keep_distinct(added[: count + 1], seen)
    values[start:words_end] = 1.0
    added = hashes[words_end:]
    count = max(min(kept, OPENING) - 3, 0) if whole else 0
    for index in range(count):
        run = np.uint64(0)
        for offset in range(4):
            run = run << np.uint64(16) ^ np.uint64(symbols[index + offset] >> FLAG_BITS)
        added[index] = _hash(run, _salt(field, _RUN))
    end = words_end + _keep_distinct(added[:count], seen)
    values[words_end:end] = _RUN_VALUE
    return end


@subkernel
def _salt(field: int, kind: np.uint64) -> np.uint64:
    return (np.uint64(field) * np.uint64(8) + kind + np.uint64(1)) * _ODD


@subkernel
def _hash(key: np.uint64, salt: np.uint64) -> np.uint32:
    word = (key ^ salt) * _ODD
    return np.uint32((word ^ word >> np.uint64(32)) * _ODD >> np.uint64(32))


@subkernel
def _keep_distinct(hashes: Uint32s, seen: Uint32s) -> int:
    """Drop each feature that is the last one seen in its cell. Few repeats get past that."""
    count = np.uint64(0)
    for index in range(len(hashes)):
        feature = hashes[index]
        cell = np.uint64(feature) >> np.uint64(32 - _SEEN_BITS)
        is_new = seen[cell] != feature
        seen[cell] = hashes[count] = feature
        count += np.uint64(is_new)
    return int(np.int64(count))


@subkernel
def _normalise(seen: Uint32s, hashes: Uint32s, values: Float32s) -> None:
    """Scale a view's text to unit length, and clear `seen` for the next."""
    words = 0
    for index in range(len(values)):
        words += values[index] == 1
    scale = np.float32(1 / np.sqrt(words + (len(values) - words) * _RUN_VALUE**2))
    for index in range(len(values)):
        values[index] *= scale
    for index in range(len(hashes)):
        seen[np.uint64(hashes[index]) >> np.uint64(32 - _SEEN_BITS)] = 0
