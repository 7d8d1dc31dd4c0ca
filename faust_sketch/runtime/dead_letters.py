"""Records that could not be used, with the reason: how they are written and read back."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import mmh3
import msgspec

from faust_sketch.errors import LimitError
from faust_sketch.operators.base import LARGEST_OUTPUT, Effects
from faust_sketch.runtime.broker import BrokerReader, Fetch, Record

MOST_LETTERS = 5_000_000

_LONGEST_REASON = 1000
_FACTS = "operator", "topic", "partition", "offset", "outcome", "reason"


class Place(NamedTuple):
    """Where a record is in Kafka."""

    topic: str
    partition: int
    offset: int

    def __str__(self) -> str:
        return f"{self.topic} partition {self.partition} offset {self.offset}"


@dataclass(frozen=True)
class Letter:
    """One operator's verdict on one record."""

    operator: str
    topic: str
    partition: int
    offset: int
    outcome: str
    reason: str
    timestamp: int
    origin: int | None  # of the state that gave the verdict
    record: Record | None  # as it came, unless it was too large

    @property
    def place(self) -> Place:
        """Where the record was read."""
        return Place(self.topic, self.partition, self.offset)

    @property
    def facts(self) -> dict[str, object]:
        """Where it came from, and why."""
        return {name: getattr(self, name) for name in _FACTS}

    @property
    def name(self) -> bytes:
        """Identify the record. Its place alone would not do, if its topic has been made anew."""
        digest = mmh3.mmh3_x64_128_digest(msgspec.msgpack.encode((self.timestamp, self.record)))
        return f"{self.topic}/{self.partition}/{self.offset}/{digest[:8].hex()}".encode()


def dead_letters(
    operator: str, topic: str, origin: int, fetch: Fetch, effects: Effects
) -> Iterator[Record]:
    """Give each rejected or late record as it came, with headers that say where from and why."""
    reasons = effects.late | effects.rejected
    rows = sorted(reasons)
    source = _headers(operator=operator, topic=topic, partition=fetch.partition)
    for row, (offset, stamp, record) in zip(rows, fetch.pick(rows), strict=True):
        outcome = "rejected" if row in effects.rejected else "late"
        reason = reasons[row][:_LONGEST_REASON]
        headers = source + _headers(
            offset=offset, timestamp=stamp, origin=origin, outcome=outcome, reason=reason
        )
        # Ours go last, since Kafka's clients take the last header of a name.
        letter = Record(record.key, record.value, [*record.headers, *headers])
        if letter.size > LARGEST_OUTPUT:
            letter = Record(None, None, [*headers, ("omitted_bytes", b"%d" % record.size)])
        yield letter


def _headers(**facts: object) -> list[tuple[str, bytes | None]]:
    return [(name, str(fact).encode()) for name, fact in facts.items()]


def parse_letter(stored: Record) -> Letter | None:
    """Split our headers from the record's own. `None` if a worker did not write this."""
    names = [name for name, _ in stored.headers]
    if "operator" not in names:
        return None
    first = len(names) - 1 - names[::-1].index("operator")
    facts = {
        name: (value or b"").decode(errors="replace") for name, value in stored.headers[first:]
    }
    record = stored._replace(headers=list(stored.headers[:first]))
    try:
        operator, topic, partition, offset, outcome, reason = (facts[name] for name in _FACTS)
        return Letter(
            *(operator, topic, int(partition), int(offset), outcome, reason),
            timestamp=int(facts.get("timestamp", -1)),
            origin=int(facts["origin"]) if "origin" in facts else None,
            record=None if "omitted_bytes" in facts else record,
        )
    except (KeyError, ValueError):
        return None


async def read_all(broker: BrokerReader, topic: str) -> AsyncIterator[Record]:
    """Read the committed records that the first partition holds now."""
    start, end = [await broker.offset(topic, 0, at) for at in ("earliest", "latest")]
    async for fetch in broker.read(topic, 0, start, end):
        for _, record in fetch.records():
            yield record


async def read_letters(
    broker: BrokerReader, topic: str, by_origin: bool = False
) -> AsyncIterator[Letter]:
    """Give each letter once, or once for each state that wrote it: a reset makes a new one."""
    seen: set[bytes] = set()
    async for record in read_all(broker, topic):
        if (letter := parse_letter(record)) is None:
            continue
        origin = letter.origin if by_origin else None
        mark = mmh3.mmh3_x64_128_digest(f"{letter.operator} {origin} ".encode() + letter.name)
        if mark not in seen:
            seen.add(mark)
            yield letter
        if len(seen) > MOST_LETTERS:
            raise LimitError(f"{topic} has over {MOST_LETTERS:,} letters; delete the older ones")
