"""The gauges that alerts read to tell a stuck partition from a quiet one."""

import asyncio

from faust_sketch import Aggregate, Count
from faust_sketch.operators.aggregate import AggregateOperator
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.source_task import SourceTask
from tests.memory_broker import MemoryBroker

SETTINGS = Aggregate(
    topic="in", output="out", time="t", window="1m", grace="5s", idle="20s", measures={"n": Count()}
)
OPERATOR = AggregateOperator("test", "stats", SETTINGS)


def gauge(task, name):
    return next((each.value for each in task.gauges() if each.name == name), None)


async def opened(broker):
    task = SourceTask(broker.context(OPERATOR), OPERATOR.sources[0], 0)
    await task.open()
    broker.write("in", [Record(None, b'{"t": 130}')] * 31)
    return task


async def step(task, broker):
    task.doubt()  # so that it does not wait for its next tick
    await task.step(await broker.fetch_one("in", 0, task.position.offset))


def test_unsaved_work_has_an_age_for_as_long_as_the_broker_refuses():
    async def run():
        broker = MemoryBroker()
        task = await opened(broker)
        assert gauge(task, "unsaved_seconds") == 0
        asked, accepts, append = asyncio.Event(), asyncio.Event(), broker.append

        async def refusing(*arguments):
            asked.set()
            await accepts.wait()
            return await append(*arguments)

        broker.append = refusing
        stepping = asyncio.create_task(step(task, broker))
        await asked.wait()
        assert gauge(task, "unsaved_seconds") > 0
        accepts.set()
        await stepping
        assert gauge(task, "unsaved_seconds") == 0

    asyncio.run(run())


def test_old_times_leave_a_window_overdue_and_silence_does_not():
    async def run():
        broker = MemoryBroker()
        task = await opened(broker)
        assert gauge(task, "window_due_seconds") is None
        await step(task, broker)
        assert gauge(task, "window_due_seconds") == 180 + 5 + 20
        broker.now += 20_000
        await step(task, broker)
        assert gauge(task, "window_due_seconds") > broker.now / 1000

    asyncio.run(run())
