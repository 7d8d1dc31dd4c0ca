"""The batch consumer: fetch a stage's partitions, and make one event of each partition's share."""

import asyncio
from collections import defaultdict

from aiokafka import errors

from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.agents.connection import Connection, is_passing, refusal
from faust_sketch.agents.convoy import AnyTask, Convoy, Member

_WAIT = 0.25  # the longest that a broker holds a fetch, and so the beat of an idle task
_WORTHWHILE_BYTES = 256_000
CONCURRENCY = 8  # partitions that may be unpacked, and wait on the broker, at once


class Reader:
    """Each broker is asked again once its last answer has been dealt with. That bounds memory."""

    def __init__(self, connection: Connection, topic: str, convoy: Convoy, member: Member) -> None:
        self._connection = connection
        self._topic = topic
        self._convoy = convoy
        self._member = member
        self._room = asyncio.Semaphore(CONCURRENCY)
        self._turn = 0
        self._stopping = False

    async def run(self) -> None:
        """Read until told to stop, then finish what was begun."""
        rounds: dict[int | None, asyncio.Task[None]] = {}
        self._convoy.members.append(self._member)
        try:
            while not self._stopping:
                for node, tasks in self._waiting_by_leader().items():
                    if node not in rounds:
                        self._convoy.asking.update(tasks)
                        rounds[node] = asyncio.create_task(self._round(node, tasks))
                if not rounds:
                    await asyncio.sleep(_WAIT / 5)
                    continue
                await asyncio.wait(rounds.values(), timeout=_WAIT, return_when="FIRST_COMPLETED")
                for node in [node for node, work in rounds.items() if work.done()]:
                    rounds.pop(node).result()
            await asyncio.gather(*rounds.values())
        finally:
            self._convoy.members.remove(self._member)
            for work in rounds.values():
                work.cancel()
            self._convoy.asking.difference_update(self._member.tasks.values())
        await self._convoy.settle(self._member)

    def stop(self) -> None:
        """Make `run` return."""
        self._stopping = True

    def _waiting_by_leader(self) -> dict[int | None, list[AnyTask]]:
        waiting = defaultdict(list)
        for partition, task in self._member.tasks.items():
            if self._convoy.may_ask(task):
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
            is_urgent = any(member.urgent for member in self._convoy.members)
            least_bytes = 1 if is_urgent else _WORTHWHILE_BYTES
            fetches = await self._connection.fetch(node, self._topic, offsets, _WAIT, least_bytes)
        except errors.KafkaError as error:
            await self._recover(error)
        else:
            answered = [task for task in tasks if task.partition in fetches]
            # Those that get records are freed one by one, and may be in another round by the end.
            tasks = [task for task in tasks if isinstance(fetches.get(task.partition, 0), int)]
            await asyncio.gather(*(self._take(task, fetches[task.partition]) for task in answered))
        finally:
            self._convoy.asking.difference_update(tasks)

    async def _take(self, task: AnyTask, fetch: KafkaFetch | int) -> None:
        if isinstance(fetch, KafkaFetch):
            async with self._room:
                await self._convoy.share(task, fetch)
        elif fetch == errors.OffsetOutOfRangeError.errno:
            await self._member.deliver(task, None)
        else:
            await self._recover(errors.for_code(fetch)(self._topic))

    async def _recover(self, error: Exception) -> None:
        if not is_passing(error):
            raise refusal(f"read {self._topic}", error) from error
        await self._connection.partitions(self._topic)
        await asyncio.sleep(_WAIT)
