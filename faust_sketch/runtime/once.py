"""Write a gather stage's output exactly once, for consumers that read only what is committed.

After a crash a gather stage repeats all that followed its checkpoint, with the same outcome. So
each transaction of output also holds a receipt, which says how far into the relay topic the output
reaches. The next owner reads the last receipt, and stays silent up to there.
"""

from collections import Counter

import msgspec
import numpy as np

from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import StateError
from faust_sketch.runtime.broker import Broker, Transactions
from faust_sketch.schemas.parcel import Parcel

_KEY = b"receipt"


class _Place(msgspec.Struct):
    covered: int = 0  # output is committed for the relay's records before this offset
    receipt_offset: int = 0  # no receipt before this one matters


_RECEIPT = Format("receipt", b"FSRR", 1, int)
_PLACE = Format("place among the receipts", b"FSRP", 1, _Place)


class OnceWriter:
    """One gather partition's output, for one period of ownership."""

    _transactions: Transactions

    def __init__(self, broker: Broker, receipts: str, partition: int) -> None:
        self._broker = broker
        self._receipts = receipts
        self._partition = partition
        self._place = _Place()
        self._written: Counter[str] = Counter()  # in the open transaction, by topic

    async def open(self) -> None:
        """Shut out the earlier owners, and learn how far they got."""
        broker, place, where = self._broker, self._place, (self._receipts, self._partition)
        # First, so that no receipt can be committed after the read.
        self._transactions = await broker.transactions(f"{self._receipts}-{self._partition}")
        end = await broker.offset(*where, "latest")
        if place.covered and end <= place.receipt_offset:
            raise StateError(f"{self._receipts} has lost its records")
        async for fetch in broker.read(*where, place.receipt_offset, end):
            for offset, _, record in fetch.pick(range(len(fetch))[-1:]):
                self._place = _Place(_RECEIPT.unpack(record.value or b""), offset)

    def to_bytes(self) -> bytes:
        """Serialise, so that the next owner need not read every receipt."""
        return _PLACE.pack(self._place)

    def restore(self, stored: bytes) -> None:
        """Continue from `to_bytes`, before `open`."""
        self._place = _PLACE.unpack(stored)

    async def write(self, relay_offset: int, passed: list[tuple[str, int, Parcel]]) -> None:
        """Write what came of a record of the relay topic, unless an earlier owner has."""
        if relay_offset >= self._place.covered:
            for topic, partition, records in passed:
                self._written[topic] += len(records)
                await self._transactions.write(topic, partition, records)

    async def commit(self, covered: int) -> Counter[str]:
        """Publish what came of the relay's records before `covered`, and count it by topic."""
        written, self._written = self._written, Counter()
        if written:
            receipt = Parcel([_RECEIPT.pack(covered)], np.int64(-1).tobytes(), [_KEY])
            offset = await self._transactions.write(self._receipts, self._partition, receipt)
            await self._transactions.commit()
            self._place = _Place(covered, offset)
        return written
