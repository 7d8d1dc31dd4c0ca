"""The sketches as plain classes, for use without Kafka."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from faust_sketch.algorithms.arrays import Float64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.sketches.distinct import DistinctBank
from faust_sketch.algorithms.sketches.quantiles import QuantileBank
from faust_sketch.algorithms.sketches.single import (
    ONLY_SLOT,
    Sketch,
    Stored,
    WeightedSketch,
    as_floats,
    as_texts,
)
from faust_sketch.algorithms.sketches.top_k import TopKBank
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import InputError

Number = TypeVar("Number", int, float)


@dataclass(frozen=True)
class Estimate(Generic[Number]):
    """A value with bounds on the true one."""

    value: Number
    lower: Number
    upper: Number


@dataclass(frozen=True)
class FrequentItem:
    """A text, and how often it occurred: at least `lower` times and at most `upper`."""

    item: str
    value: float
    lower: float
    upper: float


class DistinctSketch(Sketch[DistinctBank]):
    """Counts distinct values, compared as text, in at most `2**precision` bytes.

    The count is exact up to `3 * 2**precision / 32` values, 384 by default. Beyond that its
    standard error is at most about `0.76 / sqrt(2**precision)`, 1.2% by default, and the bounds
    hold 95% of the time. Merging loses nothing. An update takes constant time.

    >>> users = DistinctSketch()
    >>> users.update(["ann", "bob", "ann", None])
    >>> users.estimate()
    Estimate(value=2, lower=2, upper=2)

    Ertl 2024, "UltraLogLog: A Practical and More Space-Efficient Alternative to HyperLogLog for
    Approximate Distinct Counting", with the maximum-likelihood estimator.
    """

    _format = Format("distinct sketch", b"FSDI", 1, Stored)

    def __init__(self, precision: int = 12) -> None:
        bank = DistinctBank(precision)
        super().__init__(bank, precision=bank.precision)

    def estimate(self) -> Estimate[int]:
        """Give the number of distinct values."""
        return Estimate(**self._bank.report(ONLY_SLOT)[0])

    def to_datasketches(self) -> bytes:
        """Give the bytes that `datasketches.hll_sketch.deserialize` reads."""
        return self._bank.to_datasketches(0)

    def _column(self, batch: Any) -> Texts:
        return as_texts(batch)


class TopKSketch(WeightedSketch[TopKBank]):
    """Finds the `k` most frequent values, compared as text, holding at most `2 * capacity`.

    Counts are exact up to that many distinct values. Beyond that the bounds always hold, and for
    `n` values they are at most `n / capacity` apart, after any merges. An update takes constant
    time on average. The default capacity is 1,024, or `16 * k` if that is more. With weights, `n`
    is their sum.

    >>> pages = TopKSketch(k=1)
    >>> pages.update(["/", "/help", "/"])
    >>> pages.top()
    [FrequentItem(item='/', value=2, lower=2, upper=2)]

    Misra and Gries 1982, "Finding Repeated Elements"; Agarwal et al. 2012, "Mergeable Summaries".
    """

    _format = Format("top-k sketch", b"FSTK", 1, Stored)

    def __init__(
        self, k: int = 10, capacity: int | None = None, decimals: int | None = None
    ) -> None:
        bank = TopKBank(k, capacity, decimals)
        super().__init__(bank, bank.units, k=bank.k, capacity=bank.capacity)

    def top(self) -> list[FrequentItem]:
        """Give up to `k` items, by falling count and then by text."""
        return [FrequentItem(**item) for item in self._bank.report(ONLY_SLOT)[0]["items"]]


class QuantileSketch(Sketch[QuantileBank]):
    """Gives any quantile of finite numbers, always within a relative error.

    Quantile `q` of `n` values is the one at rank `floor(q * (n - 1))`. Memory grows with the
    range of the values, not their number: `0.5 / relative_error` counters for each power of two
    in use. Merging loses nothing. An update takes constant time on average.

    >>> latencies = QuantileSketch()
    >>> latencies.update(range(1001))
    >>> median = latencies.quantile(0.5)
    >>> median.lower <= 500 <= median.upper, latencies.count
    (True, 1001)

    Masson, Rim and Lee 2019, "DDSketch: A Fast and Fully-Mergeable Quantile Sketch with
    Relative-Error Guarantees".
    """

    _format = Format("quantile sketch", b"FSQU", 1, Stored)

    def __init__(self, relative_error: float = 0.01) -> None:
        bank = QuantileBank((), relative_error)
        super().__init__(bank, relative_error=bank.relative_error)

    @property
    def count(self) -> int:
        """The number of values added."""
        counts, _ = self._bank.summarise(ONLY_SLOT, ())
        return int(counts[0])

    def quantile(self, q: float) -> Estimate[float]:
        """Give one quantile, from 0 for the minimum to 1 for the maximum."""
        return self.quantiles([q])[0]

    def quantiles(self, q: Iterable[float]) -> list[Estimate[float]]:
        """Give several quantiles for about the cost of one."""
        counts, values = self._bank.summarise(ONLY_SLOT, q)
        if not counts[0]:
            raise InputError("an empty sketch has no quantiles; check its count first")
        error = self._bank.relative_error
        return [
            Estimate(value, *sorted([value / (1 + error), value / (1 - error)]))
            for value in values[0].tolist()
        ]

    def _column(self, batch: Any) -> Float64s:
        return as_floats(batch)
