"""The measures of an aggregate: each names its settings, reads its column and makes its bank."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.arrays import Bools, Float64s
from faust_sketch.algorithms.bank import Bank
from faust_sketch.algorithms.distinct import DistinctBank
from faust_sketch.algorithms.quantiles import QuantileBank
from faust_sketch.algorithms.texts import Texts
from faust_sketch.algorithms.top_k import TopKBank, default_capacity
from faust_sketch.algorithms.totals import CountBank, MaxBank, MeanBank, MinBank, SumBank
from faust_sketch.errors import SettingsError
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.settings import Field, Settings, suggest

LONGEST_VALUE = 16_384  # bytes of a group's field or a top item, which are kept as text
LARGEST_NUMBER = 1e290  # so that no sum overflows


class Measure(Settings, frozen=True, kw_only=True):
    """Something computed for each group and window."""

    op: ClassVar[str]
    field: Field | None = None

    def bank(self) -> Bank[Any]:
        """Make empty state."""
        raise NotImplementedError

    def read(self, columns: Columns) -> Any:
        """Take the bank's input from a batch."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """Spell the settings that give the state its meaning."""
        return f"{self.op}({self.field or ''})"


class Count(Measure, frozen=True, kw_only=True):
    """The number of records, or of those that have a value in `field`."""

    op = "count"

    def bank(self) -> CountBank:
        return CountBank()

    def read(self, columns: Columns) -> Bools:
        if self.field is None:
            return np.ones(len(columns), np.bool_)
        return np.array([value not in (None, "") for value in columns.values(self.field)], np.bool_)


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

    def fingerprint(self) -> str:
        return f"{self.op}({self.field}, relative_error={self.relative_error})"


class Distinct(Measure, frozen=True, kw_only=True):
    """The number of different values of a field, with a 95% interval."""

    op = "distinct"
    field: Field
    precision: Annotated[int, Meta(ge=8, le=18, description="a whole number from 8 to 18")] = 12

    def bank(self) -> DistinctBank:
        return DistinctBank(self.precision)

    def read(self, columns: Columns) -> Texts:
        return columns.texts(self.field)

    def fingerprint(self) -> str:
        return f"{self.op}({self.field}, precision={self.precision})"


class TopK(Measure, frozen=True, kw_only=True):
    """The `k` most frequent values of a field, with bounds that always hold."""

    op = "top_k"
    field: Field
    k: Annotated[int, Meta(ge=1, le=1000, description="a whole number from 1 to 1000")] = 10
    capacity: (
        Annotated[int, Meta(ge=1, le=1_000_000, description="a whole number up to 1000000")] | None
    ) = None

    def check(self) -> None:
        if self._capacity < self.k:
            raise SettingsError("capacity", f"is less than k; write at least {self.k}")

    def bank(self) -> TopKBank:
        return TopKBank(self.k, self._capacity)

    def read(self, columns: Columns) -> Texts:
        return columns.texts(self.field, LONGEST_VALUE)

    def fingerprint(self) -> str:
        return f"{self.op}({self.field}, capacity={self._capacity})"

    @property
    def _capacity(self) -> int:
        return self.capacity or default_capacity(self.k)


_OPS = {kind.op: kind for kind in (Count, Sum, Min, Max, Mean, Distinct, TopK, Quantiles)}


def load_measure(table: object, path: str) -> Measure:
    """Check a measure, given as an object or as a table with an `op`."""
    if isinstance(table, Measure):
        return table.load(table, path)
    if not isinstance(table, Mapping) or "op" not in table:
        raise SettingsError(path, 'has no op; write a table such as { op = "count" }')
    op = str(table["op"])
    if op not in _OPS:
        raise SettingsError(f"{path}.op", f"cannot be {op!r}; {suggest(op, _OPS)}")
    return _OPS[op].load({key: value for key, value in table.items() if key != "op"}, path)
