"""Turn text into hashed features: distinct words, word pairs and runs of characters."""

from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.alphabet import KIND_MASK, LETTER, SPACE, folding_table
from faust_sketch.algorithms.arrays import Bytes, Float32s, Int64s, Uint32s
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.texts import Texts

_LONGEST = 4000


class Features(NamedTuple):
    """Row `i` has the features from `bounds[i]` to `bounds[i + 1]`."""

    hashes: Uint32s
    values: Float32s
    bounds: Int64s


def extract(texts: Texts) -> Features:
    """Give the features of each row."""
    room = 2 * int(np.minimum(texts.lengths, _LONGEST).sum()) + 1
    features = Features(
        np.empty(room, np.uint32), np.empty(room, np.float32), np.zeros(len(texts) + 1, np.int64)
    )
    _extract(texts.data, texts.starts, texts.ends, folding_table(), *features)
    return features


@kernel
def _extract(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    table: Uint32s,
    hashes: Uint32s,
    values: Float32s,
    bounds: Int64s,
) -> None:
    seen = np.zeros(1 << 14, np.uint32)
    count = 0
    for row in range(len(starts)):
        word = previous = np.uint64(0)
        end = min(ends[row], starts[row] + _LONGEST)
        for position in range(starts[row], end + 1):
            symbol = table[data[position]] if position < end else np.uint32(SPACE)
            if symbol & KIND_MASK == LETTER:
                word = word * np.uint64(1099511628211) + np.uint64(symbol)
            elif word:
                word = mix(word)
                count = _add(np.uint32(word), seen, hashes, count)
                count = _add(np.uint32(mix(word + np.uint64(3) * previous)), seen, hashes, count)
                previous, word = word, np.uint64(0)
        for index in range(bounds[row], count):
            values[index] = 1 / np.sqrt(count - bounds[row])
            seen[hashes[index] >> 18] = 0
        bounds[row + 1] = count


@subkernel
def _add(feature: np.uint32, seen: Uint32s, hashes: Uint32s, count: int) -> int:
    hashes[count] = feature
    is_new = seen[feature >> 18] != feature
    seen[feature >> 18] = feature
    return count + int(is_new)
