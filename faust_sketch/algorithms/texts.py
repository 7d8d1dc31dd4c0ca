"""Values as text, held in one buffer so that a kernel can read a whole column."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Bytes, Int64s, Uint8s
from faust_sketch.algorithms.bits import copy_items, leading_zeros
from faust_sketch.algorithms.jit import kernel
from faust_sketch.algorithms.packed import INTEGER, TEXT, Packed
from faust_sketch.errors import InputError

_LONGEST_INTEGER = 20
_ZERO, _MINUS = b"0-"
_POWERS_OF_TEN = 10 ** np.arange(_LONGEST_INTEGER, dtype=np.uint64)


def as_text(value: object) -> str:
    """Give the text by which a value is compared. The empty text stands for no value.

    >>> [as_text(value) for value in (1, 1.0, "1", -0.0, 2.5, True, None)]
    ['1', '1', '1', '0', '2.5', 'true', '']
    """
    match value:
        case bool():
            return "true" if value else "false"
        case int() | str():
            return f"{value}"
        case np.generic():
            return as_text(value.item())
        case float() if value == value:
            return str(int(value)) if value.is_integer() else repr(value)
        case None | float():
            return ""
    raise InputError(f"a {type(value).__name__} is not text, a number or a boolean")


class Texts:
    """A column whose row `i` is the UTF-8 in `data[starts[i]:ends[i]]`. Empty means no value."""

    __slots__ = "data", "ends", "starts"

    def __init__(self, data: Bytes, starts: Int64s, ends: Int64s) -> None:
        self.data, self.starts, self.ends = data, starts, ends

    @classmethod
    def of(cls, values: Iterable[object]) -> Self:
        """Make a column from a list, an array or any other iterable.

        >>> Texts.of(["café", 7, None]).tolist()
        ['café', '7', '']
        """
        if isinstance(values, str | bytes):
            raise InputError("expected many values, not one text: put it in a list")
        if isinstance(values, np.ndarray):
            if np.can_cast(values.dtype, np.int64) and values.dtype != np.bool_:
                return cls._of_integers(values.astype(np.int64).ravel())
            values = values.ravel().tolist()
        listed = values if isinstance(values, list) else list(values)
        try:
            column = Packed.of(listed)
        except (TypeError, OverflowError):  # such as numpy's own numbers
            column = Packed.of(list(map(as_text, listed)))
        return cls.of_packed(column)

    @classmethod
    def of_packed(cls, column: Packed) -> Self:
        """Make a column that shares the buffer, if all the values are texts or null."""
        texts, kinds = cls(column.data, column.words, column.ends), column.kinds
        if kinds.max(initial=TEXT) == TEXT:
            return texts
        if len(rows := np.flatnonzero(kinds == INTEGER)):
            texts = texts.patched(rows, cls._of_integers(column.words[rows]))
        if len(rows := np.flatnonzero(kinds > INTEGER)):
            texts = texts.patched(rows, cls.of(map(as_text, column.take(rows).tolist())))
        return texts

    @classmethod
    def joined(cls, columns: Sequence[Self]) -> Self:
        """Put the rows of some columns one after another."""
        if len(columns) < 2:
            return columns[0] if columns else cls.of([])
        data = np.concatenate([column.compacted().data for column in columns])
        return cls.end_to_end(data, np.concatenate([column.lengths for column in columns]))

    @classmethod
    def end_to_end(cls, data: Bytes, lengths: NDArray[np.integer[Any]]) -> Self:
        """Make a column of texts that follow each other in a buffer."""
        ends = lengths.cumsum(dtype=np.int64)
        return cls(data, ends - lengths, ends)

    def compacted(self) -> Self:
        """Copy the rows end to end into a buffer of their own."""
        lengths = self.lengths
        compact = self.end_to_end(np.empty(lengths.sum(), np.uint8), lengths)
        self.copy_into(compact.data, compact.starts)
        return compact

    def patched(self, rows: Int64s, others: Self) -> Self:
        """Put other texts in these rows."""
        if len(rows) == len(self):
            return others
        starts, ends = self.starts.copy(), self.ends.copy()
        starts[rows], ends[rows] = others.starts + len(self.data), others.ends + len(self.data)
        return type(self)(np.concatenate([self.data, others.data]), starts, ends)

    @classmethod
    def _of_integers(cls, integers: Int64s) -> Self:
        data = np.empty(_LONGEST_INTEGER * len(integers), np.uint8)
        ends = np.arange(_LONGEST_INTEGER, len(data) + 1, _LONGEST_INTEGER)
        starts = np.empty_like(ends)
        _write_digits(integers, data, starts, ends)
        return cls(data, starts, ends)

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def lengths(self) -> Int64s:
        """Each row's length in bytes."""
        return self.ends - self.starts

    def take(self, rows: Any) -> Self:
        """Select rows by an array of indices or a mask, sharing the buffer."""
        return type(self)(self.data, self.starts[rows], self.ends[rows])

    def copy_into(self, target: Uint8s, places: Int64s) -> None:
        """Copy each row to its place in another buffer, which must have room."""
        _copy_spans(self.data, self.starts, self.ends, target, places)

    def tobytes(self) -> list[bytes]:
        """Copy every row out."""
        compact = self.compacted()
        data = compact.data.tobytes()
        return [data[start:end] for start, end in pairwise([0, *compact.ends.tolist()])]

    def tolist(self) -> list[str]:
        """Decode every row."""
        return list(map(bytes.decode, self.tobytes()))


@kernel
def _write_digits(integers: Int64s, data: Uint8s, starts: Int64s, ends: Int64s) -> None:
    for row in range(len(integers)):
        rest = np.uint64(abs(integers[row]))
        # The bits give the number of digits to within one, and log10(2) is about 1233 / 4096.
        digits = (64 - leading_zeros(rest)) * 1233 >> 12
        digits = max(digits + (rest >= _POWERS_OF_TEN[digits]), 1)
        # Five at a time, whatever the number's length, as a branch on that is often mispredicted.
        for done in range(0, digits, 5):
            for place in range(1, 6):
                data[np.uint64(ends[row] - done - place)] = np.uint64(_ZERO) + rest % np.uint64(10)
                rest //= np.uint64(10)
        starts[row] = ends[row] - digits - (integers[row] < 0)
        if integers[row] < 0:
            data[starts[row]] = _MINUS


@kernel
def _copy_spans(data: Bytes, starts: Int64s, ends: Int64s, target: Uint8s, places: Int64s) -> None:
    for row in range(len(starts)):
        copy_items(data, starts[row], target, places[row], ends[row] - starts[row])
