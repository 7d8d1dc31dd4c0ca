"""Keep the stages that read one topic together, so that it is fetched and decoded once.

Each stage has its own reader. Whichever asks for an offset first hands the answer to every task
that stands at that offset. A task that is behind fetches for itself, until it reaches the others.
"""

import asyncio
from collections.abc import Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet

from faust_sketch.agents.batches import KafkaFetch
from faust_sketch.runtime.task import Task

AnyTask = Task[Any, Any]

# Python hands each emptied megabyte back to the system, and would map it again for the next fetch.
# A few values that stay until then prevent that.
_KEEP_ONE_IN = 500


@dataclass(frozen=True, eq=False)
class Member:
    """A stage's tasks by partition. `deliver` gets `None` for an offset outside the partition."""

    tasks: Mapping[int, AnyTask]
    deliver: Callable[[AnyTask, KafkaFetch | None], Coroutine[Any, Any, None]]
    urgent: bool


class Convoy:
    """Decides only who fetches. What is counted rests on each task's check of its own offset."""

    def __init__(self) -> None:
        self.members: list[Member] = []
        self.asking: WeakSet[AnyTask] = WeakSet()  # the tasks that have a request out
        self._working: dict[AnyTask, int] = {}  # those with a fetch in hand, and where it ends
        self._deliveries: dict[asyncio.Task[None], Member] = {}
        self._stuck: WeakSet[AnyTask] = WeakSet()  # took nothing of their last records
        self._keys: set[str] = set()
        self._kept: list[bytes | None] = []

    def may_ask(self, task: AnyTask) -> bool:
        """Whether a task should fetch now, rather than wait for company."""
        if self._is_busy(task):
            return False
        for _, other in self._on(task.partition):
            gap = task.position.offset - self._heading(other)
            if gap == 0 and self._is_busy(other):
                return False
            # One with a backlog of its own can afford to wait. One that is up to date never does.
            if 0 < gap < task.lag and other not in self._stuck:
                return False
        return True

    async def share(self, asker: AnyTask, fetch: KafkaFetch) -> None:
        """Deliver a fetch to each free task at its start, and wait until they are done."""
        self.asking.discard(asker)
        tasks = list(self._on(fetch.partition))
        fetch.unpack(any(task.reads_whole for _, task in tasks))
        ahead = [heading for _, task in tasks if (heading := self._heading(task)) > fetch.start]
        fetch.cut_at(min(ahead, default=fetch.next_offset))
        takers = [
            (member, task)
            for member, task in tasks
            if task.position.offset == fetch.start and not self._is_busy(task)
        ]
        if len(takers) > 1:
            fetch.shared_keys = self._keys
        deliveries = [self._deliver(member, task, fetch.lend()) for member, task in takers]
        self._kept = fetch.values[_KEEP_ONE_IN::_KEEP_ONE_IN] or self._kept
        fetch.values, fetch.memo = [], {}  # or they would last as long as the whole response
        # A reader that is cancelled must not interrupt another stage's task.
        await asyncio.shield(asyncio.gather(*deliveries))

    async def settle(self, member: Member) -> None:
        """Wait until a stage that has left has dealt with what others fetched for it."""
        if own := [work for work, taker in self._deliveries.items() if taker is member]:
            await asyncio.wait(own)

    def _deliver(self, member: Member, task: AnyTask, fetch: KafkaFetch) -> asyncio.Task[None]:
        self._working[task] = fetch.next_offset
        had_records = fetch.next_offset > fetch.start

        def release(delivery: asyncio.Task[None]) -> None:
            del self._working[task], self._deliveries[delivery]
            is_stuck = had_records and task.position.offset == fetch.start
            (self._stuck.add if is_stuck else self._stuck.discard)(task)

        delivery = asyncio.create_task(member.deliver(task, fetch))
        delivery.add_done_callback(release)
        self._deliveries[delivery] = member
        return delivery

    def _on(self, partition: int) -> Iterator[tuple[Member, AnyTask]]:
        return ((each, each.tasks[partition]) for each in self.members if partition in each.tasks)

    def _is_busy(self, task: AnyTask) -> bool:
        return task in self.asking or task in self._working

    def _heading(self, task: AnyTask) -> int:
        return self._working.get(task, task.position.offset)
