"""One partition of one stage: restore, then process fetches and checkpoint between them."""

import asyncio
import contextlib
import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from faust_sketch.errors import StateError
from faust_sketch.metrics import Metrics
from faust_sketch.operators.base import Effects, Gauge, Moment, Operator, Parts, Processor, Stage
from faust_sketch.runtime.broker import Broker, Fetch
from faust_sketch.runtime.changelog import Changelog
from faust_sketch.runtime.manifest import Position
from faust_sketch.runtime.registry import Registry
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.times import NEVER

logger = logging.getLogger(__name__)

StageType = TypeVar("StageType", bound=Stage)
ProcessorType = TypeVar("ProcessorType", bound=Processor)

STATE_PREFIX = "state/"  # of the processor's parts, beside the task's own

_LONGEST_TICK = 1.0
_CHECKPOINT_SHARE = 0.05  # of the time: large state is saved less often


@dataclass(frozen=True)
class Context:
    """What all tasks of one operator share."""

    operator: Operator
    topics: TopicNames
    broker: Broker
    metrics: Metrics
    # Reads what the owner of each partition last committed with its offset in a changelog.
    notes: Callable[[str], Awaitable[dict[int, str]]]
    registry: Registry | None = None


@contextlib.contextmanager
def explaining(operator: str, changelog: str, partition: int) -> Iterator[None]:
    """Give a `StateError` its place and its remedy."""
    try:
        yield
    except StateError as error:
        raise StateError(
            f"the state in {changelog} partition {partition} cannot be used: {error}. To "
            f"discard it, stop all workers and run: faust-sketch reset PIPELINE {operator}"
        ) from None


class Task(ABC, Generic[StageType, ProcessorType]):
    """Calls must not overlap. After any exception, discard the task and open a new one."""

    def __init__(
        self,
        context: Context,
        stage: StageType,
        topic: str,
        partition: int,
        processor: ProcessorType,
    ) -> None:
        self.context = context
        self.stage = stage
        self.topic = topic
        self.partition = partition
        self.processor = processor
        self.changelog = Changelog(
            context.broker, context.topics.changelog(stage), partition, stage.fingerprint
        )
        self.position = Position(offset=0)
        self.durable_offset = 0
        self.reads_whole = True  # it wants more of its records than their values
        self.note = ""  # committed with the changelog's offset, for the other partitions to read
        self._end_offset = 0
        self._caught_up = False
        self._unsaved = True
        self._unsaved_since: float | None = None
        self._untidy = False  # one more checkpoint would delete what the last one superseded
        self._tick_at = self._save_at = 0.0
        self._labels = context.operator.name, stage.name

    @property
    def lag(self) -> int:
        """The offsets that were left to read after the last fetch."""
        return max(self._end_offset - self.position.offset, 0)

    async def open(self) -> None:
        """Claim the partition and restore it."""
        with self._explaining(), self.context.metrics.restore_seconds.labels(*self._labels).time():
            if restored := await self.changelog.restore():
                self.position, parts = restored
                state = processor_parts(parts)
                await asyncio.to_thread(self.processor.restore, state)
                self._restore(parts)
            else:
                self.position = await self._begin()
            self.processor.watermark = self.position.watermark
            verb = "resumes" if restored else "has no stored state and starts"
            place = f"{self.topic} partition {self.partition} at offset {self.position.offset}"
            logger.info("%s %s: %s %s", *self._labels, verb, place)
            # Nothing restored is acted on before this shows that the claim stands.
            await self._checkpoint()

    async def step(self, fetch: Fetch) -> None:
        """Process a fetch, which may be empty, and checkpoint if it is time."""
        if fetch.start != self.position.offset:
            return
        with self._explaining():
            if len(fetch):
                self._unsaved_since = self._unsaved_since or time.monotonic()
                with self.context.metrics.batch_seconds.labels(*self._labels).time():
                    await self._process(fetch)
            self._unsaved |= fetch.next_offset != self.position.offset
            self.position.offset, self._end_offset = fetch.next_offset, fetch.end_offset
            self._caught_up = fetch.next_offset >= fetch.end_offset
            if time.monotonic() >= self._tick_at or self._is_full():
                await self._tick(fetch.now)
                is_due = time.monotonic() >= self._save_at or self._is_full()
                if is_due and (self._unsaved or self._untidy):
                    await self._checkpoint()

    async def flush(self) -> None:
        """Save everything, so that the next owner repeats nothing."""
        self._caught_up = False  # as far as anyone knows now
        with self._explaining():
            await self._tick(time.time_ns() // 1_000_000)
            while self._unsaved or self._untidy:
                await self._checkpoint()

    def doubt(self) -> None:
        """Checkpoint at the next step, to learn whether the partition had another owner."""
        self._unsaved, self._tick_at, self._save_at = True, 0.0, 0.0

    async def out_of_range(self) -> None:
        """Deal with the broker no longer having the next offset."""
        broker, offset = self.context.broker, self.position.offset
        # A stale owner finds its place trimmed away by the true one, and is fenced here.
        self.doubt()
        await self.flush()
        with self._explaining():
            if (earliest := await broker.offset(self.topic, self.partition, "earliest")) > offset:
                self._skip_to(earliest)
            elif await broker.offset(self.topic, self.partition, "latest") < offset:
                raise StateError(f"{self.topic} ends before offset {offset}; was it made anew?")

    def gauges(self) -> Iterator[Gauge]:
        """Describe the partition and its processor."""
        place = {"stage": self.stage.name, "partition": str(self.partition)}
        yield Gauge("lag_records", "Offsets not yet read.", self.lag, place)
        yield Gauge("state_bytes", "Memory held by state.", self.processor.nbytes, place)
        if (watermark := self.processor.watermark) > NEVER:
            yield Gauge("watermark_seconds", "Earlier records are late.", watermark / 1000, place)
        if (due := self.processor.due) > NEVER:
            yield Gauge("window_due_seconds", "When it should pass a window.", due / 1000, place)
        age = time.monotonic() - self._unsaved_since if self._unsaved_since else 0
        yield Gauge("unsaved_seconds", "Age of the oldest work in no checkpoint.", age, place)
        yield from self.processor.gauges()

    async def _tick(self, now: int) -> None:
        effects = Effects()
        self._unsaved |= self.processor.tick(await self._moment(now), effects)
        await self._carry_out(effects)
        self._tick_at = time.monotonic() + min(self.stage.checkpoint_seconds, _LONGEST_TICK)

    async def _checkpoint(self) -> None:
        with self.context.metrics.checkpoint_seconds.labels(*self._labels).time():
            started, cpu = time.monotonic(), time.thread_time()
            self._unsaved_since = self._unsaved_since or started
            state = {STATE_PREFIX + name: part for name, part in self.processor.snapshot().items()}
            pause = (time.thread_time() - cpu) / _CHECKPOINT_SHARE
            self.position.watermark = self.processor.watermark
            await self.changelog.save(self.position, state | self._snapshot())
            self.durable_offset = self.position.offset
            self._unsaved, self._untidy = False, self._unsaved
            self._save_at = started + self._interval(pause)
            await self._on_durable()
            self._unsaved_since = None

    async def _carry_out(self, effects: Effects) -> None:
        operator = self.context.operator
        for results in effects.all_results():
            await self.context.broker.publish(operator.settings.output, results)
            self.context.metrics.results.labels(operator.name).inc(len(results))

    def _explaining(self) -> contextlib.AbstractContextManager[None]:
        return explaining(self.context.operator.name, self.changelog.topic, self.partition)

    def _is_full(self) -> bool:
        """Whether so much is unsaved that a checkpoint should not wait."""
        return False

    @abstractmethod
    def _skip_to(self, earliest: int) -> None:
        """Deal with the records before this offset having been deleted unread."""

    @abstractmethod
    def _interval(self, affordable: float) -> float:
        """Seconds between checkpoints, given how often the last one could be afforded."""

    @abstractmethod
    async def _begin(self) -> Position:
        """Choose where to start when there is no checkpoint."""

    @abstractmethod
    def _restore(self, parts: dict[str, bytes]) -> None:
        """Take back the task's own parts."""

    @abstractmethod
    def _snapshot(self) -> Parts:
        """Give the task's own parts."""

    @abstractmethod
    async def _process(self, fetch: Fetch) -> None:
        """Hand records to the processor."""

    @abstractmethod
    async def _moment(self, now: int) -> Moment:
        """Gather what the processor may know."""

    @abstractmethod
    async def _on_durable(self) -> None:
        """Do what had to wait for a checkpoint."""


Part = TypeVar("Part")


def processor_parts(parts: dict[str, Part]) -> dict[str, Part]:
    """Pick the processor's parts out of a checkpoint."""
    return {
        name.removeprefix(STATE_PREFIX): part
        for name, part in parts.items()
        if name.startswith(STATE_PREFIX)
    }
