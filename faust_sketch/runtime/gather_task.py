"""A task that reads what an operator's source stages have forwarded."""

from faust_sketch.errors import StateError
from faust_sketch.operators.base import Effects, GatherProcessor, GatherStage, Moment, Parts
from faust_sketch.runtime.broker import Fetch
from faust_sketch.runtime.manifest import Position
from faust_sketch.runtime.once import OnceWriter
from faust_sketch.runtime.relay import Inbox
from faust_sketch.runtime.task import Context, Task


class GatherTask(Task[GatherStage, GatherProcessor]):
    """Gives its processor each payload once."""

    def __init__(self, context: Context, stage: GatherStage, partition: int) -> None:
        super().__init__(context, stage, context.topics.relay, partition, stage.processor())
        self._inbox = Inbox()
        self._partitions = 0
        receipts = context.topics.receipts
        self._once = OnceWriter(context.broker, receipts, partition) if stage.passes_on else None

    async def open(self) -> None:
        await super().open()
        if self._once:
            with self._explaining():
                await self._once.open()

    def _skip_to(self, earliest: int) -> None:
        raise StateError(f"{self.topic} has lost records that are in no checkpoint")

    async def _begin(self) -> Position:
        return Position(offset=0)

    def _restore(self, parts: dict[str, bytes]) -> None:
        self._inbox = Inbox(parts["inbox"])
        if self._once:
            self._once.restore(parts["receipts"])

    def _snapshot(self) -> Parts:
        receipts: Parts = {"receipts": self._once.to_bytes()} if self._once else {}
        return {"inbox": self._inbox.to_bytes(), **receipts}

    async def _process(self, fetch: Fetch) -> None:
        for offset, record in fetch.records():
            if delivery := self._inbox.take(record):
                effects = Effects()
                self.processor.receive(*delivery, effects)
                await self._carry_out(effects)
                if self._once:
                    await self._once.write(offset, effects.passed)
        # Before any checkpoint, which would otherwise skip output that a crash then aborts.
        if self._once:
            operator, written = self.context.operator, await self._once.commit(fetch.next_offset)
            results = self.context.metrics.results.labels(operator.name)
            results.inc(written[operator.settings.output])

    async def _moment(self, now: int) -> Moment:
        self._partitions = self._partitions or await self.context.broker.partitions(self.topic)
        return Moment(now, self._caught_up, min(self._partitions, self.stage.max_partitions))

    async def _on_durable(self) -> None:
        pass

    def _interval(self, affordable: float) -> float:
        # Followers see only what is checkpointed. Otherwise a wait only lengthens a restart.
        return 0 if self.stage.follower else max(self.stage.checkpoint_seconds, affordable)
