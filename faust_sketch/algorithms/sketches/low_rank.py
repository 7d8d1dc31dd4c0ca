"""Low-rank summaries of vectors: their limits, their banks and their plain classes."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from faust_sketch.algorithms.arrays import Float64Rows
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.ranges import checked_whole
from faust_sketch.algorithms.sketches.accumulators import AccumulatorBank, Values
from faust_sketch.algorithms.sketches.cur import CurSample, as_events
from faust_sketch.algorithms.sketches.directions import Directions
from faust_sketch.algorithms.sketches.single import ONLY_SLOT, Sketch, Stored, as_texts
from faust_sketch.errors import InputError, SettingsError

# These keep a report to 16,384 numbers, which is under half of a Kafka record.
MOST_DIMENSIONS = 512
_MOST_RANK = 16
_MOST_DIRECTIONS = _MOST_SAMPLES = 128
_MOST_SAMPLED_NUMBERS = 8192

LARGEST_ENTRY = 1e100  # so that no sum of squares overflows
_LEAST_ENTRY = 1e-50  # anything smaller counts as 0, so that no share of the energy underflows


class _MatrixSketch(Sketch[AccumulatorBank]):
    def __init__(self, accumulator: Any, fields: int | Sequence[str], rank: int, size: int) -> None:
        self._names = _names_of(fields)
        kind = f"{accumulator.__name__}(dimensions={len(self._names)}, size={size})"
        bank = AccumulatorBank(partial(accumulator, self._names, rank, size), kind)
        stored = int(fields) if isinstance(fields, int | np.integer) else self._names
        super().__init__(bank, fields=stored, rank=rank, size=size)

    def report(self) -> dict[str, Any]:
        """Give what a `low_rank` measure gives in a result."""
        return self._bank.report(ONLY_SLOT)[0]

    def _add(self, rows: Any) -> None:
        self._bank.update(np.zeros(len(rows), np.int64), Values(rows, np.ones(len(rows), np.bool_)))

    def _column(self, batch: Any) -> Float64Rows:
        width = len(self._names)
        try:
            matrix = np.asarray(batch if isinstance(batch, np.ndarray) else list(batch))
        except (TypeError, ValueError):
            matrix = np.zeros(1)
        if matrix.shape == (0,):
            return np.zeros((0, width))
        if matrix.shape[1:] != (width,) or matrix.dtype.kind not in "biuf":
            raise InputError(f"expected rows of {width} numbers; pass a list of lists or a matrix")
        matrix = matrix.astype(np.float64)
        if (np.abs(matrix) > LARGEST_ENTRY).any():
            raise InputError(f"a number is beyond {LARGEST_ENTRY:g}; leave it out or clip it")
        return cleaned(matrix)


class SvdSketch(_MatrixSketch):
    """The leading singular values and vectors of a stream of rows, by Frequent Directions.

    `fields` is a row's length, or the names of its numbers. With `A_k` the best approximation of
    rank `k`, each squared singular value is at most `|A - A_k|**2 / (size + 1 - k)` too low, and
    never too high, after any merges. Rows of at most `size` numbers lose nothing but rounding.

    >>> loads = SvdSketch(["cpu", "disk"], rank=1)
    >>> loads.update([[3, 0], [4, 0], [0, 1]])
    >>> [(each["value"], each["fields"]["cpu"]) for each in loads.report()["components"]]
    [(5.0, 1.0)]
    """

    _format = Format("SVD sketch", b"FSSV", 1, Stored)

    def __init__(self, fields: int | Sequence[str], rank: int = 3, size: int | None = None) -> None:
        rank = checked_whole("rank", rank, 1, _MOST_RANK)
        size = checked_whole(
            "size", max(16, 4 * rank) if size is None else size, rank, _MOST_DIRECTIONS
        )
        super().__init__(Directions, fields, rank, size)

    def update(self, values: Iterable[Any]) -> None:
        """Add a matrix or a list of rows. NaN counts as 0."""
        self._add(self._column(values))


class CurSketch(_MatrixSketch):
    """Real rows and real columns of a stream, from which all of it can be approximated.

    `size` of each are drawn by squared length. The expected squared error is at most
    `|A - A_k|**2 + (2 * sqrt(k / size) + k / size) * |A|**2` for `k = rank`, after any merges.

    >>> loads = CurSketch(["cpu", "disk"], rank=1)
    >>> loads.update([[0, 0], [0, 9]], ids=["calm", "spike"])
    >>> report = loads.report()
    >>> report["events"][0]["id"], report["fields"][0]["field"]
    ('spike', 'disk')
    """

    _format = Format("CUR sketch", b"FSCU", 1, Stored)

    def __init__(self, fields: int | Sequence[str], rank: int = 3, size: int | None = None) -> None:
        rank = checked_whole("rank", rank, 1, _MOST_RANK)
        most = min(_MOST_SAMPLES, _MOST_SAMPLED_NUMBERS // len(_names_of(fields)))
        size = checked_whole("size", min(32, most) if size is None else size, rank, most)
        super().__init__(CurSample, fields, rank, size)

    def update(self, values: Iterable[Any], ids: Iterable[object] = ()) -> None:
        """Add a matrix or a list of rows, with an id for each. NaN counts as 0."""
        matrix, names = self._column(values), as_texts(ids).tolist()
        if len(names) != len(matrix):
            raise InputError(f"{len(names)} ids were given for {len(matrix)} rows; give one each")
        self._add(as_events(names, matrix))


def cleaned(matrix: Float64Rows) -> Float64Rows:
    """Put 0 in place of NaN, and of numbers too small or too large to square."""
    sizes = np.abs(matrix)
    return np.where((sizes >= _LEAST_ENTRY) & (sizes <= LARGEST_ENTRY), matrix, 0.0)


def _names_of(fields: object) -> list[str]:
    if not isinstance(fields, list | tuple):
        return list(map(str, range(checked_whole("fields", fields, 1, MOST_DIMENSIONS))))
    names = list(map(str, fields))
    if not 1 <= len(names) <= MOST_DIMENSIONS or len(set(names)) < len(names):
        raise SettingsError("fields", f"use 1 to {MOST_DIMENSIONS} different names")
    return names
