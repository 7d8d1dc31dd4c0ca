"""Values as text, held in one buffer so that a kernel can read a whole column."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Bytes, Int64s, Uint8s
from faust_sketch.algorithms.jit import kernel
from faust_sketch.errors import InputError

_pack = msgspec.msgpack.Encoder().encode
_LONGEST_INTEGER = 20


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


@dataclass(frozen=True, slots=True)
class Texts:
    """A column whose row `i` is the UTF-8 in `data[starts[i]:ends[i]]`. Empty means no value."""

    data: Bytes
    starts: Int64s
    ends: Int64s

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
        starts, ends = np.empty(len(listed), np.int64), np.empty(len(listed), np.int64)
        with contextlib.suppress(TypeError, OverflowError):
            if listed and type(listed[0]) is int and set(map(type, listed)) == {int}:
                return cls._of_integers(np.fromiter(listed, np.int64, len(listed)))
            # MessagePack is the quickest way to get the UTF-8 of many strings, with their lengths.
            data = np.frombuffer(_pack(listed), np.uint8)
            if _find_strings(data, starts, ends):
                return cls(data, starts, ends)
        data = np.frombuffer(_pack(list(map(as_text, listed))), np.uint8)
        _find_strings(data, starts, ends)
        return cls(data, starts, ends)

    @classmethod
    def _of_integers(cls, integers: Int64s) -> Self:
        data = np.empty(_LONGEST_INTEGER * len(integers), np.uint8)
        ends = _LONGEST_INTEGER * np.arange(1, len(integers) + 1)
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

    def tobytes(self) -> list[bytes]:
        """Copy every row out."""
        view = self.data.data
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return [view[start:end].tobytes() for start, end in spans]

    def tolist(self) -> list[str]:
        """Decode every row."""
        return [row.decode() for row in self.tobytes()]


@kernel
def _find_strings(packed: Bytes, starts: Int64s, ends: Int64s) -> bool:
    """Locate the items of a MessagePack array. False if one is neither a string nor nil."""
    position = 1 if len(starts) < 16 else 3 if len(starts) < 65536 else 5
    for row in range(len(starts)):
        tag = int(packed[position])
        position += 1
        length = 0
        if 0xA0 <= tag <= 0xBF:
            length = tag - 0xA0
        elif 0xD9 <= tag <= 0xDB:
            for _ in range(1 << (tag - 0xD9)):
                length = length * 256 + int(packed[position])
                position += 1
        elif tag != 0xC0:
            return False
        starts[row] = position
        position += length
        ends[row] = position
    return True


@kernel
def _write_digits(integers: Int64s, data: Uint8s, starts: Int64s, ends: Int64s) -> None:
    for row in range(len(integers)):
        rest = np.uint64(abs(integers[row]))
        position = ends[row]
        while position == ends[row] or rest:
            position -= 1
            data[position] = np.uint64(48) + rest % np.uint64(10)
            rest //= np.uint64(10)
        if integers[row] < 0:
            position -= 1
            data[position] = 45
        starts[row] = position
