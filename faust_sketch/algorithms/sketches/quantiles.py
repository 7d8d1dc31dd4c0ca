"""Quantiles within a relative error: DDSketch, as a table of counts by bucket."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from faust_sketch.algorithms.arrays import Float64Rows, Float64s, Int32Rows, Int64s
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.ranges import checked_number
from faust_sketch.algorithms.sketches.arena import SIZE, USED, Arena
from faust_sketch.algorithms.sketches.bank import Bank, as_dicts
from faust_sketch.algorithms.sketches.buckets import (
    INFINITY_BITS,
    MAGNITUDE_MASK,
    bucket_of,
    last_bucket,
    steps_for,
    value_of,
)
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.slots import check_rows
from faust_sketch.algorithms.sketches.tables import enlarge, place_for, sorted_cells
from faust_sketch.errors import InputError, SettingsError

# A cell is 25 bits of bucket, the carry bit and 37 bits of count. A count that overflows carries
# into a second cell, which has that bit set and counts in units of 2**37.
_COUNT_BITS = 37
_CARRY = 1 << _COUNT_BITS
_COUNT_MASK = _CARRY - 1
_BUCKET_SHIFT = _COUNT_BITS + 1
_ZERO_BUCKET = 1 << 24


class QuantileBank(Bank[Float64s]):
    """Quantile `q` of `n` values is the one at rank `floor(q * (n - 1))`, within the error.

    Buckets are never collapsed, so a slot's state depends only on its values, not on their order
    or on merges.
    """

    def __init__(self, q: Iterable[float] = (0.5, 0.99), relative_error: float = 0.01) -> None:
        self.q = _checked_fractions(q)
        self.relative_error = checked_number("relative_error", relative_error, 0.0001, 0.5)
        self._steps = steps_for(self.relative_error)
        self._kind = DumpKind("quantiles", b"Q", self.relative_error)
        self._arena = Arena()

    def update(self, slots: Int64s, column: Float64s) -> None:
        check_rows(slots, column)
        cells = np.empty(len(column), np.int64)
        if not _make_cells(column.view(np.int64), self._steps, cells):
            raise InputError("infinity has no quantile; leave it out or clip it")
        self._arena.apply(_add_cells, slots, cells)

    def dump(self, slots: Int64s) -> bytes:
        blocks = self._arena.select(slots)
        cells = sorted_cells(self._arena.words, blocks)
        return self._kind.write(len(slots), blocks[:, USED], cells)

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        sizes = reader.take(np.uint32, len(slots))
        cells = reader.take(np.int64, sizes.sum())
        reader.finish()
        buckets = np.abs((cells >> _BUCKET_SHIFT) - _ZERO_BUCKET)
        reader.require((buckets <= last_bucket(self._steps)).all(), "a bucket is out of range")
        self._arena.apply(_add_cells, slots.repeat(sizes), cells)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        names = [repr(fraction) for fraction in self.q]
        counts, values = self._summarise(slots, self.q)
        rows = np.where(counts[:, None], values, np.array(None)).tolist()
        error = self.relative_error
        return [{"quantiles": each, "relative_error": error} for each in as_dicts(names, rows)]

    def summarise(self, slots: Int64s, q: Iterable[float]) -> tuple[Int64s, Float64Rows]:
        """Give each slot's number of values, and its row of any quantiles (NaN if it is empty)."""
        return self._summarise(slots, _checked_fractions(q))

    @property
    def nbytes(self) -> int:
        return self._arena.nbytes

    def _summarise(self, slots: Int64s, q: tuple[float, ...]) -> tuple[Int64s, Float64Rows]:
        blocks = self._arena.select(slots)
        cells = sorted_cells(self._arena.words, blocks)
        counts, values = np.empty(len(slots), np.int64), np.full((len(slots), len(q)), np.nan)
        _find_quantiles(cells, blocks, np.array(q, np.float64), self._steps, counts, values)
        return counts, values


def _checked_fractions(q: object) -> tuple[float, ...]:
    if not isinstance(q, Iterable) or isinstance(q, str | bytes):
        raise SettingsError("q", f"use a list such as [0.5, 0.99], not {q!r}")
    return tuple(checked_number("q", fraction, 0, 1) for fraction in q)


@kernel
def _make_cells(floats: Int64s, steps: int, cells: Int64s) -> bool:
    """Give each float, by its bits, a cell that counts 1, and NaN a 0. False on infinity."""
    for row, bits in enumerate(floats):
        magnitude = bits & MAGNITUDE_MASK
        if magnitude == INFINITY_BITS:
            return False
        cell = (_ZERO_BUCKET + bucket_of(bits, steps)) << _BUCKET_SHIFT | 1
        cells[row] = cell if magnitude < INFINITY_BITS else 0
    return True


@kernel
def _add_cells(
    words: Int64s, blocks: Int32Rows, slots: Int64s, first_row: int, cells: Int64s
) -> int:
    for row in range(first_row, len(slots)):
        slot, cell = slots[row], cells[row]
        while slot >= 0 and cell:
            cell = _add_cell(words, blocks, slot, cell)
            if cell and not enlarge(words, blocks, slot, _COUNT_BITS):
                cells[row] = cell
                return row
    return len(slots)


@subkernel
def _add_cell(words: Int64s, blocks: Int32Rows, slot: int, cell: int) -> int:
    """Add a cell's count to its bucket. Give back what the table had no room for, or 0."""
    while True:
        key = cell >> _COUNT_BITS
        position = place_for(words, blocks, slot, blocks[slot, SIZE], key, _COUNT_BITS)
        if not position:
            return cell
        count = (words[position] & _COUNT_MASK) + (cell & _COUNT_MASK)
        words[position] = key << _COUNT_BITS | count & _COUNT_MASK
        if count < _CARRY or cell & _CARRY:
            return 0
        cell = key << _COUNT_BITS | _CARRY | 1


@kernel
def _find_quantiles(
    cells: Int64s, blocks: Int32Rows, q: Float64s, steps: int, counts: Int64s, values: Float64Rows
) -> None:
    end = 0
    for sketch in range(len(blocks)):
        first, end = end, end + blocks[sketch, USED]
        count = 0
        for position in range(first, end):
            count += _count_of(cells[position])
        counts[sketch] = count
        for column, fraction in enumerate(q):
            rank = min(int(fraction * (count - 1)), count - 1)
            for position in range(first, end):
                rank -= _count_of(cells[position])
                if rank < 0:
                    bucket = (cells[position] >> _BUCKET_SHIFT) - _ZERO_BUCKET
                    values[sketch, column] = value_of(bucket, steps)
                    break


@subkernel
def _count_of(cell: int) -> int:
    return (cell & _COUNT_MASK) << (_COUNT_BITS if cell & _CARRY else 0)
