"""Weights on texts. They are held as whole units, so that sums are exact in any order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Bools, Float64s, Int64s
from faust_sketch.algorithms.jit import subkernel
from faust_sketch.algorithms.ranges import checked_whole
from faust_sketch.algorithms.sketches.slots import check_rows
from faust_sketch.algorithms.texts import Texts

LARGEST_WEIGHT = 10**13  # in units
LARGEST_TOTAL = 2**62 - 1


@dataclass(frozen=True, slots=True)
class Weighted:
    """A column of texts with a weight each, in units. A weight of 0 is no value."""

    texts: Texts
    weights: Int64s


class Units:
    """Converts weights to units of `10**-decimals` and back. With `None` they must be whole."""

    def __init__(self, decimals: int | None = None, signed: bool = False) -> None:
        self.decimals = None if decimals is None else checked_whole("decimals", decimals, 0, 9)
        self._signed = signed
        self._per_one: int = 10 ** (self.decimals or 0)

    def of(self, weights: Float64s) -> tuple[Int64s, dict[str, Bools]]:
        """Give the units, with 0 for NaN, and a mask of the rows that have each problem."""
        largest = LARGEST_WEIGHT / self._per_one
        problems = {f"is beyond {largest:g}": np.abs(weights) > largest}
        if not self._signed:
            problems["is negative, which only a signed frequency takes"] = weights < 0
        if self.decimals is None:
            problems["is not a whole number, and `decimals` is not set"] = (
                np.floor(weights) < weights
            )
        usable = np.where(np.abs(weights) <= largest, weights, 0)
        return np.rint(usable * self._per_one).astype(np.int64), problems

    def shown(self, units: NDArray[np.int64]) -> list[Any]:
        """Give units as the numbers that they stand for."""
        numbers: list[Any] = (units / self._per_one if self.decimals else units).tolist()
        return numbers


def split(slots: Int64s, column: Texts | Weighted) -> tuple[Int64s, Texts, Int64s]:
    """Give the slots, texts and weights of a column. Plain texts weigh 1."""
    if isinstance(column, Texts):
        check_rows(slots, column)
        return slots, column, np.ones(len(column), np.int64)
    check_rows(slots, column.texts)
    check_rows(slots, column.weights)
    return np.where(column.weights == 0, -1, slots), column.texts, column.weights


@subkernel
def add_units(total: int, more: int) -> int:
    """Add, stopping at the largest total instead of wrapping round."""
    return max(-LARGEST_TOTAL, min(total + more, LARGEST_TOTAL))
