"""A task that reads one of the user's topics."""

import asyncio
import logging
import secrets
import time
import zlib
from collections import Counter, defaultdict

import msgspec

from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import StateError
from faust_sketch.operators.base import Effects, Moment, Parts, SourceProcessor, SourceStage
from faust_sketch.runtime.broker import Fetch, Record
from faust_sketch.runtime.dead_letters import dead_letters
from faust_sketch.runtime.lookups import provide
from faust_sketch.runtime.manifest import Position
from faust_sketch.runtime.relay import fragments
from faust_sketch.runtime.task import Context, Task
from faust_sketch.runtime.translator import Translator
from faust_sketch.schemas.times import NEVER

logger = logging.getLogger(__name__)

_MOST_UNSAVED_BYTES = 16_000_000
_NOTES_EVERY = _LANDMARK_EVERY = 30.0
_SENDERS_PER_STAGE = 1 << 32


class _Outbox(msgspec.Struct):
    """Records that must not be seen before the checkpoint that holds them is durable."""

    relay: list[tuple[int, Record]] = []
    # A replay could judge a record differently, and then it would be both counted and dead.
    dead_letters: list[Record] = []


_OUTBOX = Format("outbox", b"FSRO", 1, _Outbox)


class _Note(msgspec.Struct):
    """What a partition's siblings may know of it."""

    watermark: int
    widths: list[tuple[int, int]]


class SourceTask(Task[SourceStage, SourceProcessor]):
    """Accounts for every record: processed, late or rejected."""

    def __init__(self, context: Context, stage: SourceStage, partition: int) -> None:
        super().__init__(context, stage, stage.topic, partition, stage.processor())
        self._sender = context.operator.sources.index(stage) * _SENDERS_PER_STAGE + partition
        is_own = stage.topic in context.operator.side_topics
        self._translator = Translator(None if is_own else context.registry)
        self.reads_whole = stage.whole
        self._outbox = _Outbox()
        self._outbox_bytes = self._saved_bytes = 0
        self._outcomes: Counter[str] = Counter()
        self._leading_watermark = NEVER
        self._notes_at = self._landmark_at = 0.0

    def _skip_to(self, earliest: int) -> None:
        lost = earliest - self.position.offset
        logger.error(
            "%s: DATA LOST. Retention removed offsets %d to %d of %s partition %d before they were "
            "read. Lengthen the topic's retention, or add workers.",
            *(self._labels[0], self.position.offset, earliest - 1, self.topic, self.partition),
        )
        self.context.metrics.lost.labels(self._labels[0], self.topic).inc(lost)
        self.position.offset, self._unsaved = earliest, True

    async def _begin(self) -> Position:
        broker, start = self.context.broker, self.stage.start
        widths = [(await broker.partitions(self.topic), NEVER)]
        watermark = NEVER
        if self.partition > 0:
            # Only partition 0 knows whether this one was added later. If it was, all its records
            # are new, and windows that closed without waiting for it must stay closed.
            while not (first := (await self._read_notes()).get(0)) or (
                first.widths[-1][0] <= self.partition
            ):
                await asyncio.sleep(0.1)
            watermark = next(mark for width, mark in first.widths if width > self.partition)
            if self.partition >= first.widths[0][0] and start == "latest":
                start = "earliest"
        return Position(
            offset=await broker.offset(self.topic, self.partition, start),
            watermark=watermark,
            origin=secrets.randbits(63),
            widths=widths,
            relayed=[0] * await self._targets(),
        )

    async def _targets(self) -> int:
        if (gather := self.context.operator.gather) is None:
            return 0
        partitions = await self.context.broker.partitions(self.context.topics.relay)
        return min(partitions, gather.max_partitions)

    async def open(self) -> None:
        await super().open()
        with self._explaining():
            if await self._targets() != len(self.position.relayed):
                raise StateError(f"partitions were added to {self.context.topics.relay}")
            await self._check_landmark()

    async def _check_landmark(self) -> None:
        """Refuse a topic that was made anew and refilled. A record that is gone proves nothing."""
        if (stored := self.position.landmark) is None:
            return
        fetch = await self.context.broker.fetch_one(self.topic, self.partition, stored[0])
        if fetch and (found := _landmark(fetch))[0] == stored[0] and found != stored:
            problem = f"{self.topic} has another record at offset {stored[0]}; was it made anew?"
            raise StateError(problem)

    def _restore(self, parts: dict[str, bytes]) -> None:
        if "outbox" in parts:
            self._outbox = _OUTBOX.unpack(parts["outbox"])

    def _snapshot(self) -> Parts:
        return {} if self._outbox == _Outbox() else {"outbox": _OUTBOX.pack(self._outbox)}

    async def _process(self, fetch: Fetch) -> None:
        if time.monotonic() >= self._landmark_at:
            self.position.landmark = _landmark(fetch)
            self._landmark_at = time.monotonic() + _LANDMARK_EVERY
        effects = Effects()
        if not await provide(self.context.broker, self._translator, fetch, self.processor.lookups):
            fetch.cut_at(fetch.start)  # it is fetched again, and meanwhile counts as a backlog
            return
        self.processor.process(fetch, effects)
        late, rejected = len(effects.late), len(effects.rejected)
        if self.topic not in self.context.operator.side_topics:  # its own records are no input
            processed = len(fetch) - late - rejected
            self._outcomes.update(processed=processed, late=late, rejected=rejected)
        if late or rejected:
            origin = self.position.origin
            for letter in dead_letters(self._labels[0], self.topic, origin, fetch, effects):
                self._outbox.dead_letters.append(letter)
                self._outbox_bytes += letter.size
        await self._carry_out(effects)

    async def _carry_out(self, effects: Effects) -> None:
        position = self.position
        for target, payload in effects.forwards:
            for record in fragments(
                self._sender, position.origin, position.relayed[target], payload
            ):
                self._outbox.relay.append((target, record))
                self._outbox_bytes += record.size
                position.relayed[target] += 1
        await super()._carry_out(effects)

    async def _moment(self, now: int) -> Moment:
        position = self.position
        # Asked afresh, so that no watermark is announced past the records of a new partition.
        partitions = await self.context.broker.partitions(self.topic)
        if partitions > position.widths[-1][0]:
            position.widths.append((partitions, position.watermark))
            self._unsaved = True
        if self._caught_up and time.monotonic() >= self._notes_at:
            marks = (note.watermark for note in (await self._read_notes()).values())
            self._leading_watermark = max(marks, default=NEVER)
            self._notes_at = time.monotonic() + _NOTES_EVERY
        width, targets = position.widths[-1][0], len(position.relayed)
        return Moment(now, self._caught_up, width, targets, self._leading_watermark)

    async def _on_durable(self) -> None:
        self.note = msgspec.json.encode(
            _Note(self.position.watermark, self.position.widths)
        ).decode()
        outbox, self._outbox = self._outbox, _Outbox()
        broker, topics = self.context.broker, self.context.topics
        by_target = defaultdict(list)
        for target, record in outbox.relay:
            by_target[target].append(record)
        writes = [broker.append(topics.relay, *entry) for entry in by_target.items()]
        if outbox.dead_letters:
            writes.append(broker.append(topics.dead_letters, 0, outbox.dead_letters))
        await asyncio.gather(*writes)
        for outcome, count in self._outcomes.items():
            self.context.metrics.records.labels(self._labels[0], outcome).inc(count)
        self._outcomes.clear()
        self._unsaved |= bool(writes)  # the next checkpoint records that they were sent
        self._outbox_bytes, self._saved_bytes = 0, self.processor.nbytes

    def _is_full(self) -> bool:
        return self._outbox_bytes + self.processor.nbytes - self._saved_bytes > _MOST_UNSAVED_BYTES

    def _interval(self, affordable: float) -> float:
        return 0  # what a tick forwards must not wait

    async def _read_notes(self) -> dict[int, _Note]:
        notes = await self.context.notes(self.changelog.topic)
        return {key: msgspec.json.decode(note, type=_Note) for key, note in notes.items() if note}


def _landmark(fetch: Fetch) -> tuple[int, int, int]:
    offset, stamp, record = next(fetch.pick([0]))
    return offset, stamp, zlib.crc32(record.value or b"")
