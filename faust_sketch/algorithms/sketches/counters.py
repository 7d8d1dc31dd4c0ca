"""Misra-Gries counters of texts, in arena blocks.

A block is an index followed by entries in the order of their arrival. Each entry has a `WEIGHT`,
which cuts wear down, and `SEEN`, the occurrences since it arrived. When a slot is full, one cut
comes off every weight and those left with nothing go, as in Anderson et al. 2017, "A
High-Performance Algorithm for Identifying Frequent Items in Data Streams".

So a text occurred from `SEEN` to `WEIGHT + cuts` times. Each unit of a cut takes a unit of weight
from over `capacity` entries, which keeps `cuts` below `n / capacity`.
"""

import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int32Rows, Int64s
from faust_sketch.algorithms.hashing import load_tail
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.sketches.arena import SIZE, START, USED, allocate
from faust_sketch.algorithms.sketches.tables import SMALLEST_TABLE, has_room, home
from faust_sketch.algorithms.sketches.weighted import add_units

# More columns of `Arena.blocks`: the offsets at which the entries begin and end.
INDEX_SIZE, END, COLUMNS = range(3, 6)
# The words of an entry. Its label is its length above its hash; its text is padded with zeros.
LABEL, WEIGHT, SEEN, TEXT = range(4)
HASH_BITS = 32

_HASH_MASK = (1 << HASH_BITS) - 1
_OFFSET_BITS = 31  # a cell of the index is a hash above an entry's offset
_OFFSET_MASK = (1 << _OFFSET_BITS) - 1
_MULTIPLIER = np.uint64(0xC4CEB9FE1A85EC53)
_u = np.uint64  # for an index, which spares numba's test for a negative one: a quarter of the time


@kernel
def add_texts(
    words: Int64s,
    blocks: Int32Rows,
    slots: Int64s,
    first_row: int,
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    weights: Int64s,
    seen: Int64s,
    cuts: Int64s,
    k: int,
    capacity: int,
) -> int:
    """Add to each text's counter, as a step of `Arena.apply`."""
    for row in range(first_row, len(slots)):
        slot, start, end = slots[_u(row)], starts[_u(row)], ends[_u(row)]
        if slot < 0 or start == end:
            continue
        label = _label_of(data, start, end)
        entry = _find_entry(words, blocks, slot, label, data, start, end)
        if not entry:
            if blocks[slot, USED] == 2 * capacity:
                cuts[slot] = add_units(cuts[slot], _cut(words, blocks, slot, k, capacity))
            if not _reserve(words, blocks, slot, entry_size(label), capacity):
                return row
            entry = _append(words, blocks, slot, label)
            words[_u(entry + WEIGHT)] = words[_u(entry + SEEN)] = 0
            for offset in range(entry_size(label) - TEXT):
                words[_u(entry + TEXT + offset)] = load_tail(data, start + 8 * offset, end)
        words[_u(entry + WEIGHT)] = add_units(words[_u(entry + WEIGHT)], weights[_u(row)])
        words[_u(entry + SEEN)] = add_units(words[_u(entry + SEEN)], seen[_u(row)])
    return len(slots)


@subkernel
def entry_size(label: int) -> int:
    """Give the words of the entry that has this label."""
    return TEXT + ((label >> HASH_BITS) + 7 >> 3)


@subkernel
def entry_span(blocks: Int32Rows, slot: int) -> tuple[int, int]:
    """Give the positions at which a slot's entries begin and end."""
    return blocks[slot, START] + blocks[slot, INDEX_SIZE], blocks[slot, START] + blocks[slot, END]


@subkernel
def _label_of(data: Bytes, start: int, end: int) -> int:
    # Texts are compared in full and no result depends on this hash, so a cheap one will do.
    mixed = np.uint64(0)
    for position in range(start, end, 8):
        mixed = (mixed ^ load_tail(data, position, end)) * _MULTIPLIER
        mixed ^= mixed >> np.uint64(32)
    return int((end - start) << HASH_BITS | np.int64(mixed) & _HASH_MASK)


@subkernel
def _find_entry(
    words: Int64s, blocks: Int32Rows, slot: int, label: int, data: Bytes, start: int, end: int
) -> int:
    """Give the position of a text's entry, or 0."""
    block, size = blocks[_u(slot), START], blocks[_u(slot), INDEX_SIZE]
    offset = home(label, size)
    while size and words[_u(block + offset)]:
        cell = words[_u(block + offset)]
        entry: int = block + (cell & _OFFSET_MASK)
        if cell >> _OFFSET_BITS == label & _HASH_MASK and words[_u(entry + LABEL)] == label:
            difference = np.int64(0)
            for word in range(entry_size(label) - TEXT):
                text = np.int64(load_tail(data, start + 8 * word, end))
                difference |= words[_u(entry + TEXT + word)] ^ text
            if not difference:
                return entry
        offset = (offset + 1) & (size - 1)
    return 0


@subkernel
def _append(words: Int64s, blocks: Int32Rows, slot: int, label: int) -> int:
    """Index a new entry after the last one, and give its position."""
    own = blocks[_u(slot)]
    block, size, end = own[START], own[INDEX_SIZE], own[END]
    offset = home(label, size)
    while words[_u(block + offset)]:
        offset = (offset + 1) & (size - 1)
    words[_u(block + offset)] = (label & _HASH_MASK) << _OFFSET_BITS | end
    own[END] += entry_size(label)
    own[USED] += 1
    entry: int = block + end
    words[_u(entry + LABEL)] = label
    return entry


@subkernel
def _reserve(words: Int64s, blocks: Int32Rows, slot: int, needed: int, capacity: int) -> bool:
    """Move a slot to a larger block if another entry would not fit. False if the arena is full."""
    index_size = blocks[slot, INDEX_SIZE]
    if not has_room(blocks[slot, USED], index_size):
        index_size = max(2 * index_size, SMALLEST_TABLE)
    elif blocks[slot, END] + needed <= blocks[slot, SIZE]:
        return True
    entry, end = entry_span(blocks, slot)
    # Room for as many entries of this size as the index takes, so that one move does for both.
    used, held = blocks[slot, USED] + 1, end - entry + needed
    size = index_size + held * max(min(3 * index_size // 4, 2 * capacity), used + used // 8) // used
    block = allocate(words, size)
    if not block:
        return False
    blocks[slot, START], blocks[slot, SIZE], blocks[slot, INDEX_SIZE] = block, size, index_size
    _refill(words, blocks, slot, entry, end, 0, blocks[slot, USED])
    return True


@subkernel
def _cut(words: Int64s, blocks: Int32Rows, slot: int, k: int, capacity: int) -> int:
    """Make the smallest cut that leaves at most `capacity` entries any weight, and give it."""
    entry, end = entry_span(blocks, slot)
    # The index is about to be rebuilt, so the weights can lie there, side by side for the search.
    weights, position = words[blocks[slot, START] : blocks[slot, START] + 2 * capacity], entry
    for index in range(len(weights)):
        weights[index] = words[_u(position + WEIGHT)]
        position += entry_size(words[_u(position + LABEL)])
    # Double the cut until it is enough, which the first mostly is, and then bisect.
    too_small, enough, survivors = -1, -1, 0
    while enough < 0 or enough - too_small > 1:
        cut = max(1, 2 * too_small) if enough < 0 else (too_small + enough) // 2
        heavier = _count_heavier(weights, cut)
        if heavier > capacity:
            too_small = cut
        else:
            enough, survivors = cut, heavier
    words[blocks[slot, START] : entry] = 0
    _refill(words, blocks, slot, entry, end, enough, k - survivors)
    return enough


@subkernel
def _count_heavier(weights: Int64s, cut: int) -> int:
    count = 0
    for index in range(len(weights)):
        count += weights[index] > cut
    return count


@subkernel
def _refill(
    words: Int64s, blocks: Int32Rows, slot: int, entry: int, end: int, cut: int, spared: int
) -> None:
    """Fill a block whose index is empty with these entries, which may lie in it, less a cut.

    The first `spared` entries that the cut just exhausts stay, so that there are `k` to report.
    """
    blocks[slot, USED], blocks[slot, END] = 0, blocks[slot, INDEX_SIZE]
    while entry < end:
        label, weight = words[_u(entry + LABEL)], words[_u(entry + WEIGHT)] - cut
        if weight > 0 or (weight == 0 and spared > 0):
            spared -= weight == 0
            moved = _append(words, blocks, slot, label)
            words[_u(moved + WEIGHT)] = weight
            for offset in range(SEEN, entry_size(label)):
                words[_u(moved + offset)] = words[_u(entry + offset)]
        entry += entry_size(label)
