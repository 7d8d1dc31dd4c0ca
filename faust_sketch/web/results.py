"""An aggregate's newest results, as the end of its output topic has them."""

import contextlib
import heapq
from datetime import UTC
from typing import NamedTuple

import msgspec

from faust_sketch.operators.aggregate.results import group_path
from faust_sketch.runtime.broker import Fetch
from faust_sketch.schemas.times import NEVER, from_iso
from faust_sketch.web.tail import Tail

MOST_BYTES = 48_000_000

_MOST_RECORDS = 40_000
_BYTES_BESIDE = 1000  # of the Python objects around one result


class Summary(msgspec.Struct, gc=False):
    """A result without its sketches. Its measures are passed on unread."""

    id: str
    operator: str
    group: dict[str, str | None]
    start: str
    end: str
    final: bool
    revision: int
    measures: msgspec.Raw


class Held(NamedTuple):
    """The highest revision of one id."""

    start: int
    end: int
    group: str
    summary: Summary
    value: bytes


_decode = msgspec.json.Decoder(Summary).decode


class RecentResults:
    """Past `most_bytes`, the results of the oldest windows make room."""

    def __init__(self, topic: str, prefix: str, most_bytes: int = MOST_BYTES) -> None:
        self.tail = Tail(topic, _MOST_RECORDS, self._take)
        self._prefix = prefix
        self._room = most_bytes
        self._held: dict[str, Held] = {}
        self._by_age: list[tuple[int, str]] = []
        self._dropped_through = NEVER

    @property
    def whole_after(self) -> int:
        """Windows that start later lack no result, as none is written before its window starts."""
        return max(self.tail.whole_after, self._dropped_through)

    def select(self, start: int, end: int, group: str | None) -> list[Held]:
        """Give the results of windows that lie in a range, by time and then by group."""
        chosen = [
            held
            for held in self._held.values()
            if start <= held.start and held.end <= end and group in (None, held.group)
        ]
        return sorted(chosen, key=lambda held: (held.start, held.group))

    def _take(self, fetch: Fetch) -> None:
        for value in filter(None, fetch.values):
            # The topic may be shared with other operators, or with anything else.
            with contextlib.suppress(ValueError, RecursionError):
                if (summary := _decode(value)).id.startswith(self._prefix):
                    self._keep(summary, value)

    def _keep(self, summary: Summary, value: bytes) -> None:
        start, end = from_iso(summary.start, UTC), from_iso(summary.end, UTC)
        if not NEVER < start < end:
            return
        if (known := self._held.get(summary.id)) is None:
            heapq.heappush(self._by_age, (start, summary.id))
        elif (summary.revision, summary.final) <= (known.summary.revision, known.summary.final):
            return
        held = Held(start, end, group_path(summary.group.values()), summary, value)
        self._held[summary.id] = held
        self._room += _size(known) - _size(held)
        while self._room < 0:
            oldest, name = heapq.heappop(self._by_age)
            self._room += _size(self._held.pop(name))
            self._dropped_through = max(self._dropped_through, oldest)


def _size(held: Held | None) -> int:
    # The group is in the id, in its own fields and in its path.
    return len(held.value) + 3 * len(held.group) + _BYTES_BESIDE if held else 0
