"""Find similar signatures by locality-sensitive hashing: those that agree in a whole band of slots.

Entries with the same band are chained from the newest back, and only the first few of a chain are
compared. So a search takes bounded time however many copies there are.
"""

import math
from typing import NamedTuple

import numpy as np

from faust_sketch.algorithms.arrays import Int32Rows, Int64Rows, Int64s, Uint16Rows, Uint32Rows
from faust_sketch.algorithms.hashing import mix
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.matching.minhash import SLOTS

LONGEST_CHAIN = 16

_MISSED_AT_THRESHOLD = 0.02
_MOST_BANDS = 48
_FULLEST_TABLE = 0.7
_KEY, _HEAD = range(2)  # the columns of the table. A head is an entry's row plus one
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Banding(NamedTuple):
    """How a signature is cut up."""

    bands: int
    width: int


def choose_banding(threshold: float) -> Banding:
    """Give the widest bands with which 98% of the pairs at the threshold are still compared.

    >>> choose_banding(0.8), choose_banding(0.5), choose_banding(1)
    (Banding(bands=28, width=9), Banding(bands=30, width=3), Banding(bands=1, width=256))
    """
    for width in range(SLOTS, 0, -1):
        for bands in range(1, min(SLOTS // width, _MOST_BANDS) + 1):
            if (1 - threshold**width) ** bands <= _MISSED_AT_THRESHOLD:
                return Banding(bands, width)
    raise ValueError(threshold)


class Search(NamedTuple):
    """What counts as a match."""

    threshold: float
    within: int  # the greatest difference in time
    reach: int  # how many entries back
    most: int  # matches for one entry


class BandIndex:
    """Chains the rows of an array of signatures, which must be entered in order."""

    def __init__(self, search: Search, capacity: int) -> None:
        self._search = search
        self._banding = bands, _ = choose_banding(search.threshold)
        self._links = np.empty((capacity, bands), np.int32)
        self._table = np.zeros((math.ceil(capacity * bands / _FULLEST_TABLE) + 1, 2), np.uint32)

    @property
    def nbytes(self) -> int:
        """Memory held."""
        return self._links.nbytes + self._table.nbytes

    def enter(self, signatures: Uint16Rows, start: int, end: int) -> None:
        """Add the rows from `start` to `end`."""
        keys = np.empty((1, self._banding.bands), np.uint32)
        _enter(signatures, start, end, self._banding.width, keys, self._table, self._links)

    def match(
        self, signatures: Uint16Rows, times: Int64s, oldest: int, start: int, end: int
    ) -> tuple[Int64Rows, Int64Rows]:
        """For entered rows, give earlier rows from `oldest` on, and how many slots agree with each.

        The best come first, and the newest among equals. Places left over have no agreement.
        """
        threshold, within, reach, most = self._search
        scores, compared = np.zeros((end - start, most), np.int64), np.zeros(end, np.int64)
        least = math.ceil(threshold * SLOTS)
        _match(
            signatures, times, self._links, oldest, start, least, within, reach, compared, scores
        )
        return scores & 0xFFFFFFFF, scores >> 32


@kernel
def _enter(
    signatures: Uint16Rows,
    start: int,
    end: int,
    width: int,
    keys: Uint32Rows,
    table: Uint32Rows,
    links: Int32Rows,
) -> None:
    cells = np.uint64(len(table))
    for row in range(start, end):
        for band in range(links.shape[1]):
            word = np.uint64(band + 1) << np.uint64(32)
            for slot in range(width):
                word = (word ^ np.uint64(signatures[row, np.uint64(band * width + slot)])) * _ODD
            # A key holds its band, so that a row is in each chain only once.
            keys[0, band] = mix(word) << np.uint64(6) | np.uint64(band)
        # Touching every cell first lets the cache misses overlap.
        for band in range(links.shape[1]):
            links[row, band] = table[np.uint64(keys[0, band]) * cells >> np.uint64(32), _HEAD]
        for band in range(links.shape[1]):
            key = keys[0, band]
            cell = np.uint64(key) * cells >> np.uint64(32)
            while table[cell, _HEAD] and table[cell, _KEY] != key:
                cell = cell + np.uint64(1) if cell + np.uint64(1) < cells else np.uint64(0)
            links[row, band] = np.int64(table[cell, _HEAD]) - 1
            table[cell, _KEY], table[cell, _HEAD] = key, row + 1


@kernel
def _match(
    signatures: Uint16Rows,
    times: Int64s,
    links: Int32Rows,
    oldest: int,
    start: int,
    least: int,
    within: int,
    reach: int,
    compared: Int64s,
    scores: Int64Rows,
) -> None:
    for row in range(start, start + len(scores)):
        for band in range(links.shape[1]):
            other = int(np.int64(links[row, band]))
            for _ in range(LONGEST_CHAIN):
                if other < max(oldest, row - reach):
                    break
                if compared[other] != row and abs(times[other] - times[row]) <= within:
                    compared[other] = row
                    agreement = _agreement(signatures, row, other)
                    if agreement >= least:
                        _rank(scores, row - start, agreement << 32 | other)
                other = int(np.int64(links[other, band]))


@subkernel
def _agreement(signatures: Uint16Rows, row: int, other: int) -> int:
    count = np.int16(0)
    for slot in range(SLOTS):
        count = np.int16(count + (signatures[row, slot] == signatures[other, slot]))
    return int(np.int64(count))


@subkernel
def _rank(scores: Int64Rows, row: int, score: int) -> None:
    for place in range(scores.shape[1]):
        if score > scores[row, place]:
            scores[row, place], score = score, scores[row, place]
