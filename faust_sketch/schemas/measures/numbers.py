"""Counts, and measures of one numeric field."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.arrays import Bools, Float64s
from faust_sketch.algorithms.sketches.plain import QuantileSketch
from faust_sketch.algorithms.sketches.quantiles import QuantileBank
from faust_sketch.algorithms.sketches.totals import CountBank, MaxBank, MeanBank, MinBank, SumBank
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.measures.base import Measure
from faust_sketch.schemas.settings import Field

LARGEST_NUMBER = 1e290  # so that no sum overflows


class Count(Measure, frozen=True, kw_only=True):
    """The number of records, or of those that have a value in `field`."""

    op = "count"

    def bank(self) -> CountBank:
        return CountBank()

    def read(self, columns: Columns) -> Bools:
        return columns.kept if self.field is None else columns.present(self.field)


class _OfNumbers(Measure, frozen=True, kw_only=True):
    field: Field

    def read(self, columns: Columns) -> Float64s:
        numbers = columns.numbers(self.field)
        huge = np.flatnonzero(np.abs(numbers) > LARGEST_NUMBER)
        columns.refuse(self.field, huge, f"is beyond {LARGEST_NUMBER:g}")
        return numbers


class Sum(_OfNumbers, frozen=True, kw_only=True):
    """The sum of a field."""

    op = "sum"

    def bank(self) -> SumBank:
        return SumBank()


class Min(_OfNumbers, frozen=True, kw_only=True):
    """The least value of a field."""

    op = "min"

    def bank(self) -> MinBank:
        return MinBank()


class Max(_OfNumbers, frozen=True, kw_only=True):
    """The greatest value of a field."""

    op = "max"

    def bank(self) -> MaxBank:
        return MaxBank()


class Mean(_OfNumbers, frozen=True, kw_only=True):
    """The mean of a field."""

    op = "mean"

    def bank(self) -> MeanBank:
        return MeanBank()


class Quantiles(_OfNumbers, frozen=True, kw_only=True):
    """Quantiles of a field, each within `relative_error` of the true one."""

    op = "quantiles"
    q: Annotated[
        list[Annotated[float, Meta(ge=0, le=1)]],
        Meta(min_length=1, max_length=101, description="numbers from 0 to 1, such as [0.5, 0.99]"),
    ] = msgspec.field(default_factory=lambda: [0.5, 0.9, 0.99])
    relative_error: Annotated[float, Meta(ge=0.001, le=0.5, description="0.001 to 0.5")] = 0.01

    def bank(self) -> QuantileBank:
        return QuantileBank(self.q, self.relative_error)

    def sketch(self) -> QuantileSketch:
        return QuantileSketch(self.relative_error)

    def fingerprint(self) -> str:
        return self._spell(relative_error=self.relative_error)
