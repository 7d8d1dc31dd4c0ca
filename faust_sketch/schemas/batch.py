"""The unit of work: consecutive records of one partition, or rows of one file."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.schemas.parcel import Envelope, Parcel

# Turns a value in the wire format into JSON with no I/O, or raises `InputError`.
Translate = Callable[[bytes], bytes]


@dataclass
class Batch(ABC):
    """Record values, not yet decoded. `None` is a tombstone."""

    values: list[bytes | None]
    partition: int
    now: int  # the wall clock in epoch milliseconds, since operators read no clock
    # By row, the values that the processor's `lookups` asked for. `None` is no longer in Kafka.
    found: dict[int, bytes | None] = field(default_factory=dict, kw_only=True)
    found_envelopes: dict[int, Envelope] = field(default_factory=dict, kw_only=True)
    topic: str = field(default="", kw_only=True)
    translate: Translate | None = field(default=None, kw_only=True)
    # The keys that any operator has read from this topic. All are decoded for the first who asks.
    shared_keys: set[str] = field(default_factory=set, kw_only=True)
    # What has been worked out from `values`, for whoever gets the batch next.
    memo: dict[str, Any] = field(default_factory=dict, kw_only=True, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.values)

    @abstractmethod
    def offsets(self) -> Int64s:
        """Each record's offset in its partition, or its line in the file."""

    @abstractmethod
    def timestamps(self) -> Int64s:
        """Each record's Kafka timestamp in epoch milliseconds."""

    def whole(self) -> Parcel:
        """The records with their timestamps, and with their keys and headers if they have any."""
        return Parcel(self.values, self.timestamps().tobytes())

    def envelopes(self) -> list[Envelope]:
        """Each record's key and headers."""
        if "envelopes" not in self.memo:
            records, rows = self.whole(), len(self)
            keys, headers = records.keys or [None] * rows, records.headers or [[]] * rows
            self.memo["envelopes"] = list(zip(keys, headers, strict=True))
        envelopes: list[Envelope] = self.memo["envelopes"]
        if found := self.memo.get("found"):
            return [found.get(row, own) for row, own in enumerate(envelopes)]
        return envelopes

    def with_found(self, values: list[bytes | None]) -> Self:
        """Copy the batch with other values, and with the keys and headers that were found."""
        batch = copy.copy(self)
        batch.values, batch.memo = values, {"found": self.found_envelopes}
        return batch


@dataclass
class FileBatch(Batch):
    """Rows that never were in Kafka. They are stamped with the time of reading."""

    lines: list[int]

    def offsets(self) -> Int64s:
        return np.array(self.lines, np.int64)

    def timestamps(self) -> Int64s:
        return np.full(len(self), self.now, np.int64)
