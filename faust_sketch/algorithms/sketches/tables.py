"""Hash tables in arena blocks, with linear probing.

A cell is a positive word, or 0 if empty. Its key is what lies above its `value_bits` lowest bits.
"""

import numpy as np

from faust_sketch.algorithms.arrays import Int32Rows, Int64s
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.sketches.arena import SIZE, START, USED, allocate

SMALLEST_TABLE = 4

_SHORT = 24  # a table of more cells is worth a call to numpy's sort
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@subkernel
def has_room(used: int, size: int) -> bool:
    """Whether a table can take another key and be at most three quarters full."""
    return 4 * (used + 1) <= 3 * size


@subkernel
def home(key: int, size: int) -> int:
    """Give the first cell to try. Fibonacci hashing keeps neighbouring keys from colliding."""
    fraction = (np.uint64(key) * _GOLDEN_RATIO) >> np.uint64(32)
    return int(np.int64(fraction) * size >> 32)


@subkernel
def find(words: Int64s, start: int, size: int, key: int, value_bits: int) -> int:
    """Give the position of the key's cell, or of the empty one where it belongs."""
    offset = home(key, size)
    while words[start + offset] >> value_bits != key and words[start + offset] != 0:
        offset = (offset + 1) & (size - 1)
    return start + offset


@subkernel
def place_for(
    words: Int64s, blocks: Int32Rows, slot: int, size: int, key: int, value_bits: int
) -> int:
    """Give the position of a key's cell, which the caller must fill. 0 if the table is full."""
    if not size:
        return 0
    position = find(words, blocks[slot, START], size, key, value_bits)
    if not words[position]:
        if not has_room(blocks[slot, USED], size):
            return 0
        blocks[slot, USED] += 1
    return position


@subkernel
def enlarge(words: Int64s, blocks: Int32Rows, slot: int, value_bits: int) -> bool:
    """Move a slot's table to a block of twice the size. False if the arena is full."""
    old_start, old_size = blocks[slot, START], blocks[slot, SIZE]
    size = max(2 * old_size, SMALLEST_TABLE)
    start = allocate(words, size)
    if not start:
        return False
    for position in range(old_start, old_start + old_size):
        cell = words[position]
        if cell:
            words[find(words, start, size, cell >> value_bits, value_bits)] = cell
    blocks[slot, START], blocks[slot, SIZE] = start, size
    return True


def sorted_cells(words: Int64s, blocks: Int32Rows) -> Int64s:
    """List each table's cells in rising order, which leaves no trace of its layout."""
    cells = np.empty(blocks[:, USED].sum() + 1, np.int64)
    _gather(words, blocks, cells)
    ends, long = blocks[:, USED].cumsum(), blocks[:, USED] > _SHORT
    for end, size in zip(ends[long].tolist(), blocks[long, USED].tolist(), strict=True):
        cells[end - size : end].sort()
    return cells[:-1]


@kernel
def _gather(words: Int64s, blocks: Int32Rows, cells: Int64s) -> None:
    """List the cells, and sort those of short tables. `cells` has one place to spare."""
    end = 0
    for table in range(len(blocks)):
        first = end
        for position in range(blocks[table, START], blocks[table, START] + blocks[table, SIZE]):
            cells[end] = words[position]
            end += words[position] != 0
        for position in range(first + 1, end if end - first <= _SHORT else 0):
            cell, hole = cells[position], position
            while hole > first and cells[hole - 1] > cell:
                cells[hole] = cells[hole - 1]
                hole -= 1
            cells[hole] = cell
