import json
import random
from asyncio import run
from collections import Counter, defaultdict
from itertools import count
from pathlib import Path

import msgspec
import pytest

from faust_sketch import Aggregate, Count, Distinct, Quantiles, Sum, TopK
from faust_sketch.errors import StateError
from faust_sketch.operators.aggregate import AggregateOperator
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.changelog import FencedError
from faust_sketch.runtime.gather_task import GatherTask
from faust_sketch.runtime.manifest import CHUNK_BYTES
from faust_sketch.runtime.relay import Inbox, fragments
from faust_sketch.runtime.source_task import SourceTask
from tests.clients import latest_finals
from tests.memory_broker import CrashError, MemoryBroker

SETTINGS = Aggregate(
    topic="in",
    output="out",
    time="t",
    group_by=["g"],
    window="10s",
    grace="0s",
    early=None,
    measures={
        "n": Count(),
        "sum": Sum(field="v"),
        "distinct": Distinct(field="v"),
        "top": TopK(field="v", k=2),
        "q": Quantiles(field="v"),
    },
)
OPERATOR = AggregateOperator("test", "stats", SETTINGS)
LATE, BROKEN = b'{"t": 1, "g": "a", "v": 1}', b"{"
FIXTURE = Path(__file__).parents[1] / "fixtures/aggregate-topics-v1.msgpack"


def events():
    """Three full windows, two bad records, and enough later ones to close the windows."""
    rows = [{"t": n / 4, "g": "ab"[n % 2], "v": n % 7} for n in range(120)]
    rows += [{"t": 35, "g": "a"}] * 20
    values = [json.dumps(row).encode() for row in rows]
    return [Record(None, value) for value in [*values[:90], LATE, BROKEN, *values[90:]]]


async def opened(broker):
    context = broker.context(OPERATOR)
    tasks = SourceTask(context, OPERATOR.sources[0], 0), GatherTask(context, OPERATOR.gather, 0)
    for task in tasks:
        await task.open()
    return tasks


async def advance(broker, task):
    await task.step(await broker.fetch_one(task.topic, 0, task.position.offset))
    await task.flush()


async def drain(broker):
    tasks = await opened(broker)
    while any(task.position.offset < broker.ends[task.topic] for task in tasks):
        for task in tasks:
            await advance(broker, task)


def assert_counted_once(broker):
    results = [json.loads(value) for value in broker.values("out")]
    counts = {
        (r["group"]["g"], r["start"][-3:-1]): r["measures"]["n"] for r in latest_finals(results)
    }
    assert counts == {(g, start): {"value": 20} for g in "ab" for start in ("00", "10", "20")}
    assert set(broker.values("test.dead-letters")) == {LATE, BROKEN}
    versions = defaultdict(list)
    for result in results:
        versions[result["id"], result["revision"]].append(result)
    assert all(other == same[0] for same in versions.values() for other in same)


def test_a_crash_at_any_write_of_a_pipeline_changes_no_result():
    for writes in count():
        broker = MemoryBroker(fetch_size=50)
        broker.write("in", events())
        broker.writes_left = writes
        try:
            run(drain(broker))
            break
        except CrashError:
            broker.fetch_size = 37  # a replay cuts its batches elsewhere
            run(drain(broker))
        assert_counted_once(broker)
    assert_counted_once(broker)
    assert writes > 50


@pytest.mark.parametrize("seed", range(25))
def test_owners_that_all_believe_themselves_current_count_once(seed):
    chance = random.Random(seed)
    broker = MemoryBroker()
    broker.write("in", events())

    async def contend():
        tasks = []
        for _ in range(40):
            broker.fetch_size = chance.randrange(1, 30)
            if not tasks or chance.random() < 0.15:
                tasks += await opened(broker)
            if chance.random() < 0.3:
                broker.compact(chance.choice(tasks).changelog.topic)
            task = chance.choice(tasks[-4:])
            try:
                await advance(broker, task)
            except FencedError:
                tasks.remove(task)
        await drain(broker)

    run(contend())
    assert_counted_once(broker)


def test_records_are_counted_by_outcome_once_they_are_durable():
    broker = MemoryBroker()
    broker.write("in", events())

    async def outcomes():
        source, _ = await opened(broker)
        await advance(broker, source)
        (family,) = source.context.metrics.records.collect()
        return {s.labels["outcome"]: s.value for s in family.samples if s.name.endswith("total")}

    assert run(outcomes()) == Counter(processed=140, late=1, rejected=1)


def test_a_source_that_lost_its_changelog_stops_the_merge_instead_of_counting_again():
    broker = MemoryBroker()
    broker.write("in", events())
    run(drain(broker))
    del broker.logs["test.stats.sketch.changelog"], broker.ends["test.stats.sketch.changelog"]
    with pytest.raises(
        StateError, match=r"lost its checkpoints.*faust-sketch reset PIPELINE stats"
    ):
        run(drain(broker))


def test_a_large_payload_arrives_once_through_repeats_and_a_restore():
    payload = random.Random(0).randbytes(2 * CHUNK_BYTES + 5)
    first, second, third = fragments(3, 99, 0, payload)
    inbox = Inbox()
    assert [inbox.take(record) for record in (first, second, first)] == [None] * 3
    inbox = Inbox(inbox.to_bytes())
    assert [inbox.take(record) for record in (second, third, third)] == [None, (3, payload), None]
    with pytest.raises(StateError, match="missing"):
        Inbox().take(second)


def test_topics_stored_in_format_1_resume_mid_window():
    """The fixture is the state of a worker that crashed with partials and a dead letter unsent."""
    broker = MemoryBroker()
    broker.write("in", events())
    stored = msgspec.msgpack.decode(FIXTURE.read_bytes(), type=dict[str, list[Record]])
    for topic, records in stored.items():
        broker.write(topic, records)
    for offset in range(100):  # reading these again would show
        broker.logs["in"][offset] = Record(None, b"already counted")
    run(drain(broker))
    assert_counted_once(broker)
