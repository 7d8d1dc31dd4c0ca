"""One array of words in which every slot has a block of its own size.

A slot that outgrows its block takes a new one from the end. When the end is reached the kernel
stops, the live blocks are packed into a new array, and the kernel resumes at the same row.
"""

from collections.abc import Callable

import numpy as np

from faust_sketch.algorithms.arrays import Int32Rows, Int64s
from faust_sketch.algorithms.bits import copy_items
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.sketches.slots import covering
from faust_sketch.errors import LimitError

# Columns of `Arena.blocks`: where a slot's block is, its size in words, and its number of entries.
START, SIZE, USED = range(3)
DENSE = -1  # in place of the number of entries, for a block that has its final form and size

# The first two words belong to no block, so no block starts at 0.
_FREE_FROM, _WANTED, _FIRST_BLOCK = range(3)
_MOST_WORDS = 2**31 - 1
_LEAST_SPARE = 256
_SPARE_BLOCKS, _CHEAP_WORDS = 64, 1 << 20
_WORDS_PER_ROW, _STARTING_WORDS = 8, 1 << 13


class Arena:
    """The blocks of one bank. Their contents must not depend on where they lie."""

    def __init__(self, columns: int = 3) -> None:
        self.blocks: Int32Rows = np.zeros((0, columns), np.int32)
        self.words: Int64s = np.array([_FIRST_BLOCK, 0], np.int64)

    def apply(self, step: Callable[..., int], slots: Int64s, *arguments: object) -> None:
        """Run `step(words, blocks, slots, first_row, *arguments)` over all the rows.

        It returns the row at which `allocate` failed, or else the number of rows.
        """
        self.blocks = covering(self.blocks, slots)
        row = 0
        while (row := step(self.words, self.blocks, slots, row, *arguments)) < len(slots):
            self._make_room(len(slots) - row)
        if len(self.blocks) == 1:
            self._trim(*self.blocks[0].tolist())

    def select(self, slots: Int64s) -> Int32Rows:
        """Copy these slots' rows of `blocks`."""
        self.blocks = covering(self.blocks, slots)
        return self.blocks.take(slots, axis=0)

    @property
    def nbytes(self) -> int:
        """Memory held."""
        return self.words.nbytes + self.blocks.nbytes

    def _trim(self, _start: int, size: int, used: int, *_: int) -> None:
        """Take from a sketch on its own the room that it is unlikely to need."""
        most = _FIRST_BLOCK + (size if used == DENSE else 2 * size + _LEAST_SPARE)
        if len(self.words) > most:
            self._repack(_FIRST_BLOCK + size)

    def _make_room(self, rows_left: int) -> None:
        wanted = int(self.words[_WANTED])
        needed = _FIRST_BLOCK + int(self.blocks[:, SIZE].sum()) + wanted
        if needed > _MOST_WORDS:
            raise LimitError("one measure needs over 16 GiB in one window; use fewer groups")
        # Packing visits every slot and live word: spare room in proportion keeps it rare.
        steady = needed // 4 + len(self.blocks) // 2 + _LEAST_SPARE
        # A few large slots tend to outgrow their blocks together, and a new one does so often.
        together = min(min(2 * len(self.blocks), _SPARE_BLOCKS) * wanted, 3 * needed, _CHEAP_WORDS)
        starting = min(_WORDS_PER_ROW * rows_left, _STARTING_WORDS)
        self._repack(min(needed + max(steady, together, starting), _MOST_WORDS))

    def _repack(self, length: int) -> None:
        packed = np.zeros(length, np.int64)
        _pack(self.words, self.blocks, packed)
        self.words = packed


@subkernel
def allocate(words: Int64s, size: int) -> int:
    """Give the start of a new block of zeros, or 0 if the kernel must stop and be resumed."""
    start: int = words[_FREE_FROM]
    if start + size > len(words):
        words[_WANTED] = size
        return 0
    words[_FREE_FROM] = start + size
    return start


@kernel
def _pack(words: Int64s, blocks: Int32Rows, packed: Int64s) -> None:
    free_from = _FIRST_BLOCK
    for slot in range(len(blocks)):
        start, size = blocks[slot, START], blocks[slot, SIZE]
        copy_items(words, start, packed, free_from, size)
        blocks[slot, START] = free_from
        free_from += size
    packed[_FREE_FROM] = free_from
