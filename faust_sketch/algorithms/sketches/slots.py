"""Checks that stand between a bank's caller and its kernels, which check no bounds."""

from collections.abc import Sized

from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Int64s, Scalar, grown


def covering(array: NDArray[Scalar], slots: Int64s, fill: float = 0) -> NDArray[Scalar]:
    """Return the array, grown if need be to have a row for each of these slots."""
    return grown(array, int(slots.max(initial=-1)) + 1, fill)


def check_rows(slots: Int64s, column: Sized) -> None:
    """Refuse a column that does not have one row for each slot number."""
    if len(slots) != len(column):
        raise ValueError(f"{len(slots)} slot numbers were given for {len(column)} rows")
