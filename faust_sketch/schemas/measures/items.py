"""Measures of a field whose values are compared as text."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.sketches.distinct import DistinctBank
from faust_sketch.algorithms.sketches.plain import DistinctSketch, TopKSketch
from faust_sketch.algorithms.sketches.top_k import TopKBank, default_capacity
from faust_sketch.algorithms.sketches.weighted import Units, Weighted
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import SettingsError
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.measures.base import LONGEST_VALUE, Measure
from faust_sketch.schemas.settings import Field

if TYPE_CHECKING:
    from faust_sketch.algorithms.sketches.frequency import FrequencyBank
    from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch


class Distinct(Measure, frozen=True, kw_only=True):
    """The number of different values of a field, with a 95% interval."""

    op = "distinct"
    field: Field
    precision: Annotated[int, Meta(ge=8, le=18, description="a whole number from 8 to 18")] = 12
    export: Literal["datasketches"] | None = None

    def bank(self) -> DistinctBank:
        return DistinctBank(self.precision, export=self.export is not None)

    def sketch(self) -> DistinctSketch:
        return DistinctSketch(self.precision)

    def read(self, columns: Columns) -> Texts:
        return columns.texts(self.field)

    def fingerprint(self) -> str:
        return self._spell(precision=self.precision)


class _Weighable(Measure, frozen=True, kw_only=True):
    field: Field
    weight: Field | None = None
    decimals: Annotated[int, Meta(ge=0, le=9, description="a whole number up to 9")] | None = None

    @property
    def inputs(self) -> list[str]:
        return [self.field, self.weight] if self.weight else [self.field]

    def check(self) -> None:
        if self.decimals is not None and self.weight is None:
            raise SettingsError("decimals", "is for weights; name a `weight` field or remove it")

    def _weigh(self, texts: Texts, columns: Columns, signed: bool) -> Texts | Weighted:
        if self.weight is None:
            return texts
        units, problems = Units(self.decimals, signed).of(columns.numbers(self.weight))
        for problem, rows in problems.items():
            columns.refuse(self.weight, np.flatnonzero(rows), problem)
        return Weighted(texts, units)

    def _spell(self, **settings: object) -> str:
        return super()._spell(**settings, weight=self.weight, decimals=self.decimals)


class TopK(_Weighable, frozen=True, kw_only=True):
    """The `k` most frequent values of a field, or the heaviest, with bounds that always hold."""

    op = "top_k"
    k: Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")] = 10
    capacity: (
        Annotated[int, Meta(ge=1, le=1_000_000, description="a whole number up to 1000000")] | None
    ) = None

    def check(self) -> None:
        super().check()
        if self._capacity < self.k:
            raise SettingsError("capacity", f"is less than k; write at least {self.k}")

    def bank(self) -> TopKBank:
        return TopKBank(self.k, self._capacity, self.decimals)

    def sketch(self) -> TopKSketch:
        return TopKSketch(self.k, self._capacity, self.decimals)

    def read(self, columns: Columns) -> Texts | Weighted:
        return self._weigh(columns.texts(self.field, LONGEST_VALUE), columns, signed=False)

    def fingerprint(self) -> str:
        return self._spell(capacity=self._capacity)

    @property
    def _capacity(self) -> int:
        return self.capacity or default_capacity(self.k)


class Frequency(_Weighable, frozen=True, kw_only=True):
    """How often any value of a field occurred, or its total weight. Results list those watched."""

    op = "frequency"
    watch: Annotated[
        list[Annotated[str, Meta(min_length=1)] | int | float | bool],
        Meta(max_length=1000, description='a list of up to 1000 values, such as ["/checkout"]'),
    ] = msgspec.field(default_factory=list)
    error: Annotated[float, Meta(description="a fraction, such as 0.001")] | None = None
    confidence: Annotated[float, Meta(description="a probability, such as 0.99")] = 0.99
    signed: bool = False

    def check(self) -> None:
        super().check()
        if self.signed and self.weight is None:
            raise SettingsError("signed", "is for weights; name a `weight` field or remove it")
        self.bank()

    def bank(self) -> "FrequencyBank":
        # Imported on demand, since a worker compiles every kernel that has been imported.
        from faust_sketch.algorithms.sketches.frequency import FrequencyBank

        return FrequencyBank(self.watch, *self._arguments)

    def sketch(self) -> "FrequencySketch":
        from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch

        return FrequencySketch(*self._arguments)

    def read(self, columns: Columns) -> Texts | Weighted:
        return self._weigh(columns.texts(self.field), columns, self.signed)

    def fingerprint(self) -> str:
        bank = self.bank()
        return self._spell(error=bank.error, confidence=bank.confidence, signed=self.signed or None)

    @property
    def _arguments(self) -> tuple[Any, ...]:
        return self.error, self.confidence, self.signed, self.decimals
