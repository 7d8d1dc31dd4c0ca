"""Run the partitions of one stage that this worker owns, through a Faust agent."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import partial
from typing import NamedTuple

import faust

from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.agents.connection import Connection
from faust_sketch.agents.convoy import AnyTask, Member
from faust_sketch.agents.internals import OpenChannel
from faust_sketch.agents.reader import CONCURRENCY, Reader
from faust_sketch.agents.services import Services
from faust_sketch.errors import LimitError
from faust_sketch.operators.base import GatherStage, SourceStage
from faust_sketch.runtime.changelog import FencedError
from faust_sketch.runtime.gather_task import GatherTask
from faust_sketch.runtime.source_task import SourceTask
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.runtime.watch import FieldWatch

logger = logging.getLogger(__name__)

_HANDOVER_SECONDS = 15


class _Event(NamedTuple):
    task: AnyTask
    fetch: KafkaFetch
    done: asyncio.Future[None]


class StageRunner:
    """Opens a task for each assigned partition, and opens it again when it is fenced."""

    def __init__(
        self,
        app: faust.App,
        services: Services,
        topics: TopicNames,
        stage: SourceStage | GatherStage,
    ) -> None:
        self.name = f"{topics.operator.name}.{stage.name}"
        self.topics = topics
        self.stage = stage
        self.topic = stage.topic if isinstance(stage, SourceStage) else topics.relay
        self.changelog = topics.changelog(stage)
        self.tasks: dict[int, AnyTask] = {}
        self.waits_for_follower = isinstance(stage, SourceStage) and stage.needs_follower
        self.may_read = asyncio.Event()
        self._services = services
        self._convoy = services.convoy(self.topic, topics.operator.settings)
        self._fields = isinstance(stage, SourceStage) and FieldWatch(
            topics.operator, stage, services.metrics
        )
        self._reclaim_after = app.conf.broker_heartbeat_interval
        self._assigned: set[int] = set()
        self._opening: dict[int, asyncio.Task[None]] = {}
        self._connection: Connection | None = None
        self._reading: tuple[Reader, asyncio.Task[None]] | None = None
        self._channel = OpenChannel(app, maxsize=CONCURRENCY)
        app.agent(self._channel, name=f"faust_sketch.{self.name}", concurrency=CONCURRENCY)(
            self._agent
        )

    @property
    def is_ready(self) -> bool:
        """Whether every assigned partition is restored and being read."""
        return self._reading is not None and self.may_read.is_set() and not self._opening

    async def assign(self, partitions: set[int]) -> None:
        """Keep the tasks that stay, drop the others, and open the new ones."""
        await self._services.group.stop_fetching(self.changelog, partitions)
        await self.pause()
        if self._connection is None:
            self._connection = await self._services.connect()
        self._assigned = partitions
        for partition in self.tasks.keys() - partitions:
            del self.tasks[partition]
        for task in self.tasks.values():
            task.doubt()
        member = Member(self.tasks, self._deliver, self.stage.urgent)
        reader = Reader(self._connection, self.topic, self._convoy, member)
        self._reading = reader, self._services.spawn(self._read(reader))
        for partition in partitions - self.tasks.keys():
            self._open(partition)

    async def pause(self) -> None:
        """Stop reading and checkpoint, ahead of a rebalance or a shutdown."""
        if self._reading is None:
            return
        (reader, reading), self._reading = self._reading, None
        for opening in self._opening.values():
            opening.cancel()
        self._opening.clear()
        reader.stop()
        if not self.may_read.is_set():
            reading.cancel()
        try:
            async with asyncio.timeout(_HANDOVER_SECONDS):
                await asyncio.wait([reading])
                await asyncio.gather(
                    *(self._guard(task, task.flush) for task in self.tasks.values())
                )
        except TimeoutError:
            logger.warning(
                "%s: no last checkpoint; the next owner resumes from an older one", self.name
            )
            reading.cancel()
            self.tasks.clear()

    def _open(self, partition: int, delay: float = 0) -> None:
        self._opening[partition] = self._services.spawn(self._open_task(partition, delay))

    async def _open_task(self, partition: int, delay: float) -> None:
        await asyncio.sleep(delay)
        context = self._services.context(self.topics)
        width = await context.broker.partitions(self.topic)
        if isinstance(self.stage, GatherStage):
            width = min(width, self.stage.max_partitions)
        while partition < width and partition not in self.tasks:
            task: AnyTask = (
                SourceTask(context, self.stage, partition)
                if isinstance(self.stage, SourceStage)
                else GatherTask(context, self.stage, partition)
            )
            try:
                await task.open()
                self.tasks[partition] = task
            except FencedError:
                self._report_fenced(partition)
                await asyncio.sleep(self._reclaim_after)
        del self._opening[partition]
        self._services.commit_soon.set()

    def open_spare_partitions(self, width: int) -> None:
        """Open the assigned partitions that the source lacked until it grew to this width."""
        if self._reading is not None:
            for partition in self._assigned - self.tasks.keys() - self._opening.keys():
                if partition < width:
                    self._open(partition)

    async def _read(self, reader: Reader) -> None:
        await self.may_read.wait()
        try:
            await reader.run()
        except Exception:
            self.tasks.clear()  # a step may still be under way, and must not be checkpointed
            raise

    async def _deliver(self, task: AnyTask, fetch: KafkaFetch | None) -> None:
        if fetch is None:
            await self._guard(task, task.out_of_range)
            return
        event = _Event(task, fetch, asyncio.get_running_loop().create_future())
        await self._channel.put(event)  # type: ignore[arg-type]
        await event.done

    async def _agent(self, events: AsyncIterable[_Event]) -> None:
        async for task, fetch, done in events:
            await self._guard(task, partial(self._step, task, fetch))
            if not done.done():
                done.set_result(None)

    async def _step(self, task: AnyTask, fetch: KafkaFetch) -> None:
        await task.step(fetch)
        if self._fields:
            self._fields.look_at(fetch)
        fetch.values, fetch.data, fetch.memo = [], b"", {}  # an idle agent holds its last event
        limit = self.stage.max_bytes if isinstance(self.stage, GatherStage) else None
        if limit and sum(task.processor.nbytes for task in self.tasks.values()) > limit:
            raise LimitError(
                f"{self.topics.operator.name} holds over {limit // 1_000_000} MB in this worker. "
                "Nothing is lost: raise max_state_mb or add workers, and start again"
            )

    async def _guard(self, task: AnyTask, action: Callable[[], Awaitable[None]]) -> None:
        """Discard a task that fails: its memory may be ahead of its checkpoint."""
        try:
            await action()
        except Exception as error:
            if self.tasks.get(task.partition) is not task:
                return
            del self.tasks[task.partition]
            if not isinstance(error, FencedError):
                self._services.fail(error)
            elif self._reading is not None:
                self._report_fenced(task.partition)
                # If the stale owner is this worker, a heartbeat will say so in the meantime.
                self._open(task.partition, self._reclaim_after)

    def _report_fenced(self, partition: int) -> None:
        logger.warning(
            "%s partition %d had another writer; claiming it again", self.name, partition
        )
        self._services.metrics.fenced.labels(self.topics.operator.name, self.stage.name).inc()
