"""The most frequent texts, with bounds that always hold."""

from itertools import pairwise
from typing import Any

import numpy as np

from faust_sketch.algorithms.arrays import Int32Rows, Int64s
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.ranges import checked_whole
from faust_sketch.algorithms.sketches.arena import USED, Arena
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.counters import (
    COLUMNS,
    HASH_BITS,
    LABEL,
    SEEN,
    TEXT,
    WEIGHT,
    add_texts,
    entry_size,
    entry_span,
)
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.slots import covering
from faust_sketch.algorithms.sketches.weighted import LARGEST_TOTAL, Units, Weighted, split
from faust_sketch.algorithms.texts import Texts


def default_capacity(k: int) -> int:
    """Give a capacity that leaves the top `k` well clear of the counters that churn."""
    return max(1024, 16 * k)


class TopKBank(Bank[Texts | Weighted]):
    """The `k` most frequent of `n` texts, with bounds no further apart than `n / capacity`.

    A slot holds up to `2 * capacity` texts, and is exact until it has seen more than that.
    With weights, `n` is their sum.
    """

    def __init__(
        self, k: int = 10, capacity: int | None = None, decimals: int | None = None
    ) -> None:
        self.k = checked_whole("k", k, 1, 10_000)
        capacity = default_capacity(self.k) if capacity is None else capacity
        self.capacity = checked_whole("capacity", capacity, self.k, 1_000_000)
        self.units = Units(decimals)
        self._kind = DumpKind("top_k", b"T", self.capacity)
        self._arena = Arena(COLUMNS)
        self._cuts = np.zeros(0, np.int64)

    def update(self, slots: Int64s, column: Texts | Weighted) -> None:
        slots, texts, weights = split(slots, column)
        self._add(slots, texts, weights, weights)

    def dump(self, slots: Int64s) -> bytes:
        blocks, words = self._arena.select(slots), self._arena.words
        entries = np.empty(blocks[:, USED].sum(), np.int64)
        _list_entries(words, blocks, entries)
        texts = self._texts_of(entries).compacted()
        return self._kind.write(
            len(slots),
            blocks[:, USED],
            self._cuts_of(slots),
            words[entries + WEIGHT],
            words[entries + SEEN],
            texts.lengths.astype(np.uint32),
            texts.data,
        )

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        sizes, cuts = reader.take(np.uint32, len(slots)), reader.take(np.int64, len(slots))
        total = sizes.sum()
        weights, seen = reader.take(np.int64, total), reader.take(np.int64, total)
        lengths = reader.take(np.uint32, total)
        data = reader.take(np.uint8, lengths.sum())
        reader.finish()
        largest = max(seen.max(initial=0), cuts.max(initial=0))
        possible = (cuts >= 0).all() and ((weights >= 0) & (weights <= seen)).all()
        reader.require(possible and largest <= LARGEST_TOTAL, "a count is impossible")
        texts = Texts.end_to_end(data, lengths)
        reader.require(lengths.all() and _is_utf8(texts), "an item is not text")
        self._cuts = covering(self._cuts, slots)
        for row in np.flatnonzero((slots >= 0) & (cuts > 0)):
            self._cuts[slots[row]] = min(self._cuts[slots[row]] + cuts[row], LARGEST_TOTAL)
        self._add(slots.repeat(sizes), texts, weights, seen)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        blocks, words = self._arena.select(slots), self._arena.words
        sizes = np.minimum(blocks[:, USED], self.k)
        entries = np.empty(sizes.sum(), np.int64)
        _rank_entries(words, blocks, self.k, entries)
        texts = self._texts_of(entries).tolist()
        lowers = self.units.shown(words[entries + SEEN])
        uppers = self.units.shown(words[entries + WEIGHT] + self._cuts_of(slots).repeat(sizes))
        items = [
            {"item": text, "value": lower, "lower": lower, "upper": upper}
            for text, lower, upper in zip(texts, lowers, uppers, strict=True)
        ]
        return [{"items": items[a:b]} for a, b in pairwise([0, *sizes.cumsum().tolist()])]

    @property
    def nbytes(self) -> int:
        return self._arena.nbytes + self._cuts.nbytes

    def _add(self, slots: Int64s, texts: Texts, weights: Int64s, seen: Int64s) -> None:
        self._cuts = covering(self._cuts, slots)
        rows = texts.data, texts.starts, texts.ends, weights, seen
        self._arena.apply(add_texts, slots, *rows, self._cuts, self.k, self.capacity)

    def _cuts_of(self, slots: Int64s) -> Int64s:
        self._cuts = covering(self._cuts, slots)
        return self._cuts[slots]

    def _texts_of(self, entries: Int64s) -> Texts:
        words, starts = self._arena.words, 8 * (entries + TEXT)
        return Texts(words.view(np.uint8), starts, starts + (words[entries + LABEL] >> HASH_BITS))


def _is_utf8(texts: Texts) -> bool:
    """Whether texts that lie end to end are each valid: all of it is, and none splits a letter."""
    try:
        texts.data.tobytes().decode()
    except UnicodeDecodeError:
        return False
    return not (texts.data[texts.starts] & 0xC0 == 0x80).any()


@kernel
def _list_entries(words: Int64s, blocks: Int32Rows, entries: Int64s) -> None:
    listed = 0
    for sketch in range(len(blocks)):
        entry, end = entry_span(blocks, sketch)
        while entry < end:
            entries[listed] = entry
            listed += 1
            entry += entry_size(words[entry + LABEL])


@kernel
def _rank_entries(words: Int64s, blocks: Int32Rows, k: int, ranked: Int64s) -> None:
    """List the best `k` entries of each block in order, by insertion."""
    listed = 0
    for sketch in range(len(blocks)):
        first = listed
        entry, end = entry_span(blocks, sketch)
        while entry < end:
            place = listed
            listed = min(listed + 1, first + k)
            while place > first and _precedes(words, entry, ranked[place - 1]):
                if place < listed:
                    ranked[place] = ranked[place - 1]
                place -= 1
            if place < listed:
                ranked[place] = entry
            entry += entry_size(words[entry + LABEL])


@subkernel
def _precedes(words: Int64s, entry: int, other: int) -> bool:
    """Order by count and then by text: UTF-8 sorts as its code points do."""
    if words[entry + SEEN] != words[other + SEEN]:
        return bool(words[entry + SEEN] > words[other + SEEN])
    length, other_length = words[entry + LABEL] >> HASH_BITS, words[other + LABEL] >> HASH_BITS
    for index in range(min(length, other_length)):
        difference = _text_byte(words, entry, index) - _text_byte(words, other, index)
        if difference:
            return difference < 0
    return bool(length < other_length)


@subkernel
def _text_byte(words: Int64s, entry: int, index: int) -> int:
    return int(words[entry + TEXT + (index >> 3)] >> 8 * (index & 7) & 255)
