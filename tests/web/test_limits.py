"""What is read and kept for queries is bounded, and the answer says when that left things out."""

import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from faust_sketch import Aggregate, Count
from faust_sketch.agents.connection import Connection
from faust_sketch.schemas.times import NEVER, to_iso
from faust_sketch.web.aggregates import AggregateQueries
from faust_sketch.web.answers import Refusal
from faust_sketch.web.newest import NewestLetters
from faust_sketch.web.results import RecentResults
from faust_sketch.web.tail import Tail
from faust_sketch.web.watch import Watch
from tests.clients import Client


def result(second, revision=1, group="a"):
    start, end = to_iso(second * 1000), to_iso(second * 1000 + 1000)
    names = {"id": f"p/op/{start}/{end}/{group}", "operator": "op", "group": {"g": group}}
    return names | {"start": start, "end": end, "final": True, "revision": revision, "measures": {}}


class Topic:
    def __init__(self, broker, name):
        self.name, self.client = name, Client(broker)
        self.client.create(name, 1)
        self.producer = self.client.producer(enable_idempotence=False)
        self.connections = []

    def connect(self):
        self.connections.append(Connection({"bootstrap_servers": [self.client.broker]}))
        return self.connections[-1]

    def send(self, rows):
        self.client.send(self.name, rows, [0], self.producer)

    def watching(self, use, **options):
        async def run():
            watch = Watch(self.connect, **options)
            try:
                return await use(watch)
            finally:
                await watch.stop()

        return asyncio.run(run())


@pytest.fixture
def topic(broker, unique_name):
    topic = Topic(broker, unique_name)
    yield topic
    topic.client.delete(unique_name)


def test_a_tail_reads_each_record_once_and_skips_ahead_past_its_limit(topic):
    taken = []
    tail = Tail(topic.name, 100, lambda fetch: taken.extend(map(int, fetch.values)))

    async def use(watch):
        for first, last, is_whole in (0, 50, True), (50, 120, True), (120, 1000, False):
            topic.send(b"%d" % n for n in range(first, last))
            async with watch.cluster() as cluster:
                await tail.catch_up(cluster)
            assert (tail.whole_after == NEVER) == is_whole

    topic.watching(use)
    assert taken == [*range(120), *range(900, 1000)]


def test_the_highest_revision_stays_and_the_oldest_windows_make_room(topic):
    strangers = [b"{", b"[]", None, result(200) | {"id": "p/other/"}, result(201) | {"end": "?"}]
    topic.send([result(99, 5), *map(result, range(100)), *strangers])
    view = topic.watching(
        lambda watch: watch.view("op", lambda: RecentResults(topic.name, "p/op/", 12_600))
    )
    held = view.select(NEVER, -NEVER, None)
    assert [(each.start, each.summary.revision) for each in held] == [
        *((second * 1000, 1) for second in range(90, 99)),
        (99_000, 5),
    ]
    assert view.whole_after == 89_000


@pytest.mark.parametrize("removed", [0, 1, 5002])
def test_answers_say_what_cut_them(topic, removed):
    topic.send(result(0, group=f"g{n}") for n in range(5002))
    topic.client.delete_before(topic.name, 0, removed)
    settings = Aggregate(topic="in", output=topic.name, window="1s", measures={"n": Count()})

    async def use(watch):
        app = web.Application()
        app.add_routes(AggregateQueries("p", "op", settings, watch).routes())
        async with TestClient(TestServer(app, host="127.0.0.1")) as client:
            paths = "windows", "groups", "windows?group=g7", "windows?from=2999-01-01"
            return [json.loads(await (await client.get(f"/api/op/{p}")).read()) for p in paths]

    windows, groups, one, later = topic.watching(use)
    assert any("may lack results" in line for line in one["cut"]) == bool(removed)
    assert later["cut"] == []
    if removed <= 1:
        assert (len(windows["results"]), len(groups["groups"])) == (5000, 500)
        assert "only the newest 5000" in windows["cut"][-1]
        assert "only 500 of" in groups["cut"][-1]


def test_a_repeated_dead_letter_counts_once_and_only_the_newest_are_kept(topic):
    def send(offsets):
        facts = {"operator": "op", "topic": "in", "partition": "0", "outcome": "late", "reason": ""}
        for offset in offsets:
            topic.producer.produce(topic.name, b"", headers=facts | {"offset": str(offset)})
        topic.send([b"not a dead letter"])

    async def use(watch):
        for offsets, kept in ([0, 1, 1], 2), (range(2, 1500), 1500), (range(1500, 2100), 2000):
            send(offsets)
            view = await watch.view("letters", lambda: NewestLetters(topic.name))
            assert (len(view.by_time()), view.is_cut) == (kept, kept == 2000)
        assert view.by_time()[0][1].offset == 100

    topic.watching(use)


def test_nothing_is_held_before_the_first_query_or_long_after_the_last(topic):
    async def use(watch):
        def view():
            return watch.view("op", lambda: RecentResults(topic.name, "p/op/"))

        assert not topic.connections
        first, second = await asyncio.gather(view(), view())
        assert first is second
        (connection,) = topic.connections
        stopped, stop = asyncio.Event(), connection.stop
        connection.stop = lambda: stopped.set() or stop()
        await stopped.wait()
        assert await view() is not first

    topic.watching(use, linger=0.05)


def test_a_crowd_of_queries_is_refused_at_once(topic):
    async def use(watch):
        views = (watch.view("op", lambda: RecentResults(topic.name, "p/op/")) for _ in range(70))
        return await asyncio.gather(*views, return_exceptions=True)

    assert [each.status for each in topic.watching(use) if isinstance(each, Refusal)] == [429] * 6
