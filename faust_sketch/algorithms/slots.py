"""Checks that stand between a bank's caller and its kernels, which check no bounds."""

from collections.abc import Sized
from numbers import Integral, Real

from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Int64s, Scalar, grown
from faust_sketch.errors import SettingsError


def covering(array: NDArray[Scalar], slots: Int64s, fill: float = 0) -> NDArray[Scalar]:
    """Return the array, grown if need be to have a row for each of these slots."""
    return grown(array, int(slots.max(initial=-1)) + 1, fill)


def check_rows(slots: Int64s, column: Sized) -> None:
    """Refuse a column that does not have one row for each slot number."""
    if len(slots) != len(column):
        raise ValueError(f"{len(slots)} slot numbers were given for {len(column)} rows")


def checked_whole(key: str, value: object, least: int, most: int) -> int:
    """Give a setting that must be a whole number in this range."""
    if not isinstance(value, bool) and isinstance(value, Integral) and least <= int(value) <= most:
        return int(value)
    raise SettingsError(key, f"use a whole number from {least:,} to {most:,}, not {value!r}")


def checked_number(key: str, value: object, least: float, most: float) -> float:
    """Give a setting that must be a number in this range."""
    if isinstance(value, Real) and least <= float(value) <= most:
        return float(value)
    raise SettingsError(key, f"use a number from {least:g} to {most:g}, not {value!r}")
