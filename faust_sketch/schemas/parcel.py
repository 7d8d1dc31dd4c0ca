"""Whole records by column, for passing them on as they came."""

from collections.abc import Sequence
from operator import itemgetter, length_hint
from typing import Self, TypeVar

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Int64s

Headers = list[tuple[str, bytes | None]]
Envelope = tuple[bytes | None, Headers]  # a record's key and headers
Item = TypeVar("Item")


class Parcel(msgspec.Struct):
    """`keys` and `headers` may be empty when no record has any."""

    values: Sequence[bytes | None]
    timestamps: bytes  # little-endian 64-bit epoch milliseconds, or -1
    keys: Sequence[bytes | None] = ()
    headers: Sequence[Headers] = ()

    def __len__(self) -> int:
        return len(self.values)

    def times(self) -> Int64s:
        """Each record's Kafka timestamp."""
        return np.frombuffer(self.timestamps, "<i8")

    def sizes(self) -> Int64s:
        """Each record's bytes of content."""
        sizes = np.fromiter(map(length_hint, self.values), np.int64, len(self))
        if self.keys:
            sizes += np.fromiter(map(length_hint, self.keys), np.int64, len(self))
        if self.headers:
            sizes += np.fromiter(map(len, map(msgspec.msgpack.encode, self.headers)), np.int64)
        return sizes

    def take(self, rows: Int64s) -> Self:
        """Select rows, given in order and without repeats."""
        if len(rows) == len(self):
            return self
        listed = rows.tolist()
        return type(self)(
            _pick(self.values, listed),
            self.times()[rows].tobytes(),
            _pick(self.keys, listed),
            _pick(self.headers, listed),
        )


def _pick(column: Sequence[Item], rows: list[int]) -> Sequence[Item]:
    if not column or len(rows) < 2:
        return [column[row] for row in rows] if column else ()
    picked: Sequence[Item] = itemgetter(*rows)(column)
    return picked
