"""What the runtime needs of Kafka. The agents provide it, and so do tests, from memory."""

import copy
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.parcel import Parcel


class Record(NamedTuple):
    """A Kafka record."""

    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()

    @property
    def size(self) -> int:
        """Bytes of content."""
        headers = sum(len(name) + len(value or b"") + 8 for name, value in self.headers)
        return len(self.key or b"") + len(self.value or b"") + headers


@dataclass
class Fetch(Batch):
    """The committed records of one partition from `start` up to `next_offset`, if any."""

    start: int
    next_offset: int
    end_offset: int  # where the partition's readable records ended at the time

    @abstractmethod
    def records(self) -> Iterator[tuple[int, Record]]:
        """Give every row whole, after its offset."""

    @abstractmethod
    def pick(self, rows: Iterable[int]) -> Iterator[tuple[int, int, Record]]:
        """Give the offset, timestamp and record of a few rows, which must be in ascending order."""

    def cut_at(self, offset: int) -> None:
        """Leave the records from this offset on to the next fetch."""
        if offset < self.next_offset:
            rows = int(self.offsets().searchsorted(offset))
            self.values, self.next_offset, self.memo = self.values[:rows], offset, {}

    def lend(self) -> Self:
        """Copy the fetch for one of several tasks. They share what is decoded."""
        fetch = copy.copy(self)
        fetch.found, fetch.found_envelopes = {}, {}
        return fetch


class Transactions(Protocol):
    """A transactional producer. Once another has taken its name, calls raise `FencedError`."""

    async def write(self, topic: str, partition: int, records: Parcel) -> int:
        """Add records, wrapping `partition` to the topic's width. Return the last one's offset."""

    async def commit(self) -> None:
        """Make all that was written visible at once."""


class BrokerReader(Protocol):
    """Every call waits out passing faults. `BrokerError` means that retrying cannot help."""

    async def partitions(self, topic: str) -> int:
        """Ask how many partitions a topic has now."""

    async def offset(self, topic: str, partition: int, at: str) -> int:
        """Find the offset at "earliest", "latest" or an ISO time."""

    async def fetch_one(
        self, topic: str, partition: int, offset: int, wait: float = 0
    ) -> Fetch | None:
        """Fetch from an offset, waiting some seconds for records. `None` if it is out of range."""

    def read(self, topic: str, partition: int, start: int, end: int) -> AsyncIterator[Fetch]:
        """Read from `start` to `end` or a little beyond, skipping what has been removed."""


class Broker(BrokerReader, Protocol):
    """Writes too."""

    async def append(self, topic: str, partition: int, records: Sequence[Record]) -> int:
        """Write records in order, at least once. Return the offset after the last."""

    async def transactions(self, name: str) -> Transactions:
        """Take a transactional id, once its last holder's transaction has ended either way."""

    async def publish(self, topic: str, pairs: Sequence[tuple[bytes, bytes]]) -> None:
        """Write keys and values at least once, each to its key's partition."""
