"""The unit of work: consecutive records of one partition, or rows of one file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.schemas.parcel import Parcel


@dataclass
class Batch(ABC):
    """Record values, not yet decoded. `None` is a tombstone."""

    values: list[bytes | None]
    partition: int
    now: int  # the wall clock in epoch milliseconds, since operators read no clock
    # By row, the values that the processor's `lookups` asked for. `None` is no longer in Kafka.
    found: dict[int, bytes | None] = field(default_factory=dict, kw_only=True)
    topic: str = field(default="", kw_only=True)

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


@dataclass
class FileBatch(Batch):
    """Rows that never were in Kafka. They are stamped with the time of reading."""

    lines: list[int]

    def offsets(self) -> Int64s:
        return np.array(self.lines, np.int64)

    def timestamps(self) -> Int64s:
        return np.full(len(self), self.now, np.int64)
