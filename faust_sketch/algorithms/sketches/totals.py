"""Banks of exact totals: count, sum, minimum, maximum and mean."""

from typing import Any, ClassVar

import numpy as np

from faust_sketch.algorithms.arrays import Bools, Float64Rows, Float64s, Int64s
from faust_sketch.algorithms.jit import kernel, subkernel
from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.slots import check_rows, covering

_SUM, _ROUNDING, _COUNT = range(3)


class CountBank(Bank[Bools]):
    """Counts the rows whose mask is true."""

    _kind = DumpKind("count", b"C")

    def __init__(self) -> None:
        self._counts = np.zeros(0, np.int64)

    def update(self, slots: Int64s, column: Bools) -> None:
        check_rows(slots, column)
        self._add(slots, column.astype(np.int64))

    def dump(self, slots: Int64s) -> bytes:
        return self._kind.write(len(slots), self._select(slots))

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        counts = reader.take(np.int64, len(slots))
        reader.finish()
        reader.require((counts >= 0).all(), "a count is negative")
        self._add(slots, counts)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        return [{"value": count} for count in self._select(slots).tolist()]

    @property
    def nbytes(self) -> int:
        return self._counts.nbytes

    def _add(self, slots: Int64s, counts: Int64s) -> None:
        self._counts = covering(self._counts, slots)
        _add_counts(self._counts, slots, counts)

    def _select(self, slots: Int64s) -> Int64s:
        self._counts = covering(self._counts, slots)
        return self._counts[slots]


class SumBank(Bank[Float64s]):
    """Sums that keep their rounding errors apart, and so have about twice a float's digits."""

    _kind = DumpKind("sum", b"S")

    def __init__(self) -> None:
        self._totals = np.zeros((0, 3))

    def update(self, slots: Int64s, column: Float64s) -> None:
        check_rows(slots, column)
        self._totals = covering(self._totals, slots)
        _add_values(self._totals, slots, column)

    def dump(self, slots: Int64s) -> bytes:
        return self._kind.write(len(slots), self._select(slots))

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        totals = reader.take(np.float64, 3 * len(slots)).reshape(-1, 3)
        reader.finish()
        reader.require(np.isfinite(totals).all(), "a total is not finite")
        self._totals = covering(self._totals, slots)
        _add_totals(self._totals, slots, totals)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        totals = self._select(slots)
        return _report_numbers(totals[:, _SUM] + totals[:, _ROUNDING])

    @property
    def nbytes(self) -> int:
        return self._totals.nbytes

    def _select(self, slots: Int64s) -> Float64Rows:
        self._totals = covering(self._totals, slots)
        return self._totals[slots]


class MeanBank(SumBank):
    """Sums divided by their number of values."""

    _kind = DumpKind("mean", b"M")

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        return [
            {"value": (total + rounding) / count if count else None}
            for total, rounding, count in self._select(slots).tolist()
        ]


class _ExtremeBank(Bank[Float64s]):
    """Keeps the value that is largest once multiplied by a sign, or NaN if there is none."""

    _kind: ClassVar[DumpKind]
    _sign: ClassVar[float]

    def __init__(self) -> None:
        self._extremes = np.zeros(0)

    def update(self, slots: Int64s, column: Float64s) -> None:
        check_rows(slots, column)
        self._extremes = covering(self._extremes, slots, np.nan)
        _keep_extremes(self._extremes, slots, column, self._sign)

    def dump(self, slots: Int64s) -> bytes:
        return self._kind.write(len(slots), self._select(slots))

    def absorb(self, slots: Int64s, dump: bytes) -> None:
        reader = self._kind.read(len(slots), dump)
        extremes = reader.take(np.float64, len(slots))
        reader.finish()
        self.update(slots, extremes)

    def report(self, slots: Int64s) -> list[dict[str, Any]]:
        return _report_numbers(self._select(slots))

    @property
    def nbytes(self) -> int:
        return self._extremes.nbytes

    def _select(self, slots: Int64s) -> Float64s:
        self._extremes = covering(self._extremes, slots, np.nan)
        return self._extremes[slots]


class MinBank(_ExtremeBank):
    """The smallest value."""

    _kind = DumpKind("min", b"<")
    _sign = -1.0


class MaxBank(_ExtremeBank):
    """The largest value."""

    _kind = DumpKind("max", b">")
    _sign = 1.0


def _report_numbers(numbers: Float64s) -> list[dict[str, Any]]:
    return [{"value": _plain(number)} for number in numbers.tolist()]


def _plain(number: float) -> float | None:
    if number.is_integer() and abs(number) < 2.0**53:
        return int(number)
    return number if number == number else None


@kernel
def _add_counts(counts: Int64s, slots: Int64s, more: Int64s) -> None:
    for row, slot in enumerate(slots):
        if slot >= 0:
            counts[slot] += more[row]


@kernel
def _add_values(totals: Float64Rows, slots: Int64s, values: Float64s) -> None:
    for row, slot in enumerate(slots):
        if slot >= 0 and not np.isnan(values[row]):
            _add_total(totals, slot, values[row], 0.0, 1.0)


@kernel
def _add_totals(totals: Float64Rows, slots: Int64s, more: Float64Rows) -> None:
    for row, slot in enumerate(slots):
        if slot >= 0:
            _add_total(totals, slot, more[row, _SUM], more[row, _ROUNDING], more[row, _COUNT])


@subkernel
def _add_total(totals: Float64Rows, slot: int, value: float, rounding: float, count: float) -> None:
    """Add by Knuth's two-sum, which recovers exactly what the addition rounded away."""
    before = totals[slot, _SUM]
    after = before + value
    added = after - before
    totals[slot, _SUM] = after
    totals[slot, _ROUNDING] += (before - (after - added)) + (value - added) + rounding
    totals[slot, _COUNT] += count


@kernel
def _keep_extremes(extremes: Float64s, slots: Int64s, values: Float64s, sign: float) -> None:
    for row, slot in enumerate(slots):
        if slot >= 0 and (sign * values[row] > sign * extremes[slot] or np.isnan(extremes[slot])):
            extremes[slot] = values[row]
