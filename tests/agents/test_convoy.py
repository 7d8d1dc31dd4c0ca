"""Who fetches what, with real readers and record batches on a broker in memory."""

import asyncio
from types import SimpleNamespace

import numpy as np

from faust_sketch.agents.batches import KafkaFetch, as_fetch
from faust_sketch.agents.convoy import Convoy, Member
from faust_sketch.agents.reader import Reader
from faust_sketch.schemas.parcel import Parcel

BATCH = 10


class Topic:
    """One partition, which answers with one record batch at a time."""

    def __init__(self, end):
        self.end, self.served, self.convoy = end, 0, Convoy()

    def leader(self, *_):
        return 0

    async def fetch(self, node, topic, offsets, *_):
        await asyncio.sleep(0.001)
        start, data = offsets[0], b""
        if start < self.end:
            base = start // BATCH * BATCH
            values = [b"%d" % offset for offset in range(base, base + BATCH)]
            records = Parcel(values, np.zeros(BATCH).tobytes(), [None] * BATCH, [[]] * BATCH)
            data = base.to_bytes(8) + as_fetch(topic, 0, records, 0).data[8:]
            self.served += 1
        return {0: KafkaFetch([], 0, 0, start, start, self.end, data, [])}

    def join(self, offset):
        task = Task(offset)
        task.reader = Reader(self, "t", self.convoy, Member({0: task}, task.step, False))
        task.reading = asyncio.create_task(task.reader.run())
        return task


class Task:
    reads_whole = False

    partition = lag = 0
    is_stuck = is_stepping = False

    def __init__(self, offset):
        self.position, self.seen = SimpleNamespace(offset=offset), []
        self.may_finish = asyncio.Event()
        self.may_finish.set()

    async def step(self, _, fetch):
        assert (fetch.start, self.is_stepping) == (self.position.offset, False)
        self.is_stepping = True
        await self.may_finish.wait()
        if not self.is_stuck:
            self.seen += map(int, fetch.values)
            self.position.offset = fetch.next_offset
        self.lag, self.is_stepping = fetch.end_offset - self.position.offset, False


async def until(condition, *tasks):
    while not condition():
        for task in tasks:
            assert not task.reading.done(), task.reading.result()
        await asyncio.sleep(0.001)


async def reach(offset, *tasks):
    await until(lambda: all(task.position.offset == offset for task in tasks), *tasks)


def test_stages_that_start_a_little_apart_join_up_and_fetch_a_backlog_once():
    async def scenario():
        topic, starts = Topic(2000), (0, 15, 103)
        tasks = list(map(topic.join, starts))
        await reach(2000, *tasks)
        assert [task.seen for task in tasks] == [list(range(start, 2000)) for start in starts]
        assert topic.served < 220

    asyncio.run(scenario())


def test_a_backfill_holds_nobody_up_and_shares_once_it_has_caught_up():
    async def scenario():
        topic = Topic(1000)
        live, new = topic.join(1000), topic.join(0)
        new.may_finish.clear()
        topic.end += 100
        await reach(1100, live)
        new.may_finish.set()
        await reach(1100, new)
        topic.end, topic.served = 1200, 0
        await reach(1200, live, new)
        assert (live.seen, new.seen) == (list(range(1000, 1200)), list(range(1200)))
        assert topic.served == 10

    asyncio.run(scenario())


def test_a_stage_that_cannot_go_on_is_left_behind():
    async def scenario():
        topic = Topic(200)
        stuck, other = topic.join(0), topic.join(0)
        stuck.is_stuck = True
        await reach(200, other)
        stuck.is_stuck = False
        await reach(200, stuck)
        assert stuck.seen == other.seen == list(range(200))

    asyncio.run(scenario())


def test_a_stage_stops_only_when_done_with_what_another_fetched_for_it():
    async def scenario():
        topic = Topic(100)
        first, second = topic.join(0), topic.join(0)
        second.may_finish.clear()
        await until(lambda: second.is_stepping)
        second.reader.stop()
        await until(lambda: len(topic.convoy.members) == 1)
        assert not second.reading.done()
        second.may_finish.set()
        await second.reading
        await reach(100, first)
        assert second.seen == list(range(BATCH))

    asyncio.run(scenario())
