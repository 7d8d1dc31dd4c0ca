"""The batch consumer: fetch a stage's partitions, and make one event of each partition's share."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from aiokafka import errors

from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.agents.connection import Connection, is_passing
from faust_sketch.errors import BrokerError
from faust_sketch.runtime.task import Task

AnyTask = Task[Any, Any]

_WAIT = 0.25  # the longest that a broker holds a fetch, and so the beat of an idle task
_WORTHWHILE_BYTES = 256_000


class Reader:
    """Each broker is asked again once its last answer has been dealt with. That bounds memory.

    `deliver` gets `None` in place of a fetch when the task's offset is outside its partition.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        urgent: bool,
        tasks: Mapping[int, AnyTask],
        deliver: Callable[[AnyTask, KafkaFetch | None], Awaitable[None]],
    ) -> None:
        self._connection = connection
        self._topic = topic
        self._least_bytes = 1 if urgent else _WORTHWHILE_BYTES
        self._tasks = tasks
        self._deliver = deliver
        self._busy: set[int] = set()
        self._turn = 0
        self._stopping = False

    async def run(self) -> None:
        """Read until told to stop, then finish what was begun."""
        rounds: dict[int | None, asyncio.Task[None]] = {}
        try:
            while not self._stopping:
                for node, tasks in self._waiting_by_leader().items():
                    if node not in rounds:
                        self._busy.update(task.partition for task in tasks)
                        rounds[node] = asyncio.create_task(self._round(node, tasks))
                if not rounds:
                    await asyncio.sleep(_WAIT / 5)
                    continue
                await asyncio.wait(rounds.values(), timeout=_WAIT, return_when="FIRST_COMPLETED")
                for node in [node for node, work in rounds.items() if work.done()]:
                    rounds.pop(node).result()
            await asyncio.gather(*rounds.values())
        finally:
            for work in rounds.values():
                work.cancel()

    def stop(self) -> None:
        """Make `run` return."""
        self._stopping = True

    def _waiting_by_leader(self) -> dict[int | None, list[AnyTask]]:
        waiting = defaultdict(list)
        for partition, task in self._tasks.items():
            if partition not in self._busy:
                waiting[self._connection.leader(self._topic, partition)].append(task)
        return waiting

    async def _round(self, node: int | None, tasks: list[AnyTask]) -> None:
        # A full response leaves out the last partitions, so they take turns to be first.
        self._turn += 1
        tasks = tasks[self._turn % len(tasks) :] + tasks[: self._turn % len(tasks)]
        offsets = {task.partition: task.position.offset for task in tasks}
        try:
            if node is None:
                await self._connection.partitions(self._topic)
                await asyncio.sleep(_WAIT / 5)
                return
            fetches = await self._connection.fetch(
                node, self._topic, offsets, _WAIT, self._least_bytes
            )
        except errors.KafkaError as error:
            await self._recover(error)
        else:
            answered = [task for task in tasks if task.partition in fetches]
            await asyncio.gather(*(self._take(task, fetches[task.partition]) for task in answered))
        finally:
            self._busy.difference_update(offsets)

    async def _take(self, task: AnyTask, fetch: KafkaFetch | int) -> None:
        if isinstance(fetch, KafkaFetch):
            await self._deliver(task, fetch)
        elif fetch == errors.OffsetOutOfRangeError.errno:
            await self._deliver(task, None)
        else:
            await self._recover(errors.for_code(fetch)(self._topic))

    async def _recover(self, error: Exception) -> None:
        if not is_passing(error):
            raise BrokerError(f"cannot read {self._topic}: {error}") from error
        await self._connection.partitions(self._topic)
        await asyncio.sleep(_WAIT)
