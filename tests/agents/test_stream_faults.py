"""Streams that are quiet, uneven, late or dirty."""

import asyncio
import time
from collections import Counter

import pytest
from aiokafka.protocol.produce import ProduceRequest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c

from faust_sketch.agents.worker import connect
from tests.agents.job import DAY, HOUR, MINUTE, NEVER_IDLE, PAST, events, headers
from tests.clients import produce

MONTH = [{"t": PAST + second} for second in range(0, 30 * DAY, 90)]
# How far each partition's share of the month has come when the backfill pauses.
PAUSED_AT = [7000, 3000, 100, 0]


@pytest.fixture(scope="module")
def operators(shared_job):
    job = shared_job
    # First, so that its long pause passes during the other tests.
    backfill = job.aggregate("backfill", 4, window="1h", idle=None)
    for partition, count in enumerate(PAUSED_AT):
        backfill.send(MONTH[partition::4][:count], [partition])
    grown_early = job.aggregate("grown_early")
    job.aggregate("quiet", 4, window="1s", grace="0s")
    job.aggregate("lagging", 4, window="1h", idle=NEVER_IDLE)
    job.aggregate("partitioned", 5, group_by=["key"])
    job.aggregate("grown", 2)
    job.aggregate("grown_latest", 2, start="latest").send(events(1000, PAST))
    for name in ("woken", "late", "poisoned", "garbled", "units"):
        job.aggregate(name)
    job.client.create(job.aggregate("oversized", 0).topic, 1, max_message_bytes=5_000_000)
    job.launch()
    job.wait_for(lambda: job.client.partitions(grown_early.changelog("sketch")))
    job.client.grow(grown_early.topic, 2)  # while the other operators' topics are being made
    job.worker.wait_until_ready()
    return job.operators


def test_one_event_and_then_silence_closes_its_window(operators):
    now = int(time.time())

    operators["quiet"].send(events(1, now), [2])

    operators["quiet"].expect_counts({now: 1})


def test_an_event_for_a_window_closed_by_silence_revises_it(operators):
    woken = operators["woken"]
    woken.send(events(1, PAST))
    woken.expect_counts({PAST: 1})

    woken.send(events(1, PAST))

    woken.expect_counts({PAST: 2})


def test_windows_wait_for_a_partition_that_is_hours_behind(operators):
    lagging = operators["lagging"]
    hours = [row for hour in range(6) for row in events(120, PAST + hour * HOUR + MINUTE)]
    lagging.send(hours, [0, 1, 2])
    lagging.send(events(120, PAST + MINUTE), [3])
    lagging.expect_outcomes(processed=840)

    lagging.send(hours[120:], [3])

    lagging.expect_counts({PAST + hour * HOUR: 240 for hour in range(5)})
    lagging.expect_outcomes(processed=1440)
    assert {row["measures"]["n"]["value"] for row in lagging.output.rows() if row["final"]} == {240}


def test_one_instant_in_any_unit_falls_in_one_window(operators):
    times = [PAST, PAST * 10**3, PAST * 10**6, PAST * 10**9, "2020-01-01T01:00:00+01:00"]

    operators["units"].send({"t": time} for time in times)

    operators["units"].expect_counts({PAST: 5})


def test_a_late_event_reaches_the_dead_letters_as_it_came(shared_job, operators):
    late, producer = operators["late"], shared_job.client.producer()
    value = b'{ "t": %d, "note": "caf\xc3\xa9" }' % PAST
    late.send(events(40, PAST + HOUR))

    produce(producer, late.topic, value, key=b"\xff\x00", headers=[("trace", b"7"), ("bare", None)])
    producer.flush()

    (letter,) = late.dead_letters(1)
    assert (letter.key(), letter.value()) == (b"\xff\x00", value)
    facts = headers(letter)
    assert "2020-01-01T00:00:00Z" in facts.pop("reason")
    assert min(int(facts.pop("timestamp")), int(facts.pop("origin"))) > 0
    assert facts == {
        "trace": "7",
        "bare": None,
        "operator": "late",
        "topic": late.topic,
        "partition": "0",
        "offset": "40",
        "outcome": "late",
    }
    late.expect_outcomes(processed=40, late=1)
    late.expect_counts({PAST + HOUR: 40})


def test_poison_records_are_accounted_for_and_their_neighbours_count(operators):
    poisoned = operators["poisoned"]
    poison = [b'{"t": ', b"\xff\xfe", b"[1]", None, b"", b"{}", b'{"t": "soon"}', b"[" * 100_000]

    poisoned.send([row for bad in poison for row in ({"t": PAST}, bad)] + events(1, PAST))

    poisoned.expect_counts({PAST: len(poison) + 1})
    poisoned.expect_outcomes(processed=len(poison) + 1, rejected=len(poison))
    letters = poisoned.dead_letters(len(poison))
    assert [letter.value() for letter in letters] == poison
    assert [int(headers(letter)["offset"]) for letter in letters] == [*range(1, 2 * len(poison), 2)]
    assert all(headers(letter)["reason"] for letter in letters)


def test_a_header_name_that_is_not_utf8_harms_no_record(shared_job, operators):
    async def send_raw():
        """Python's and Java's clients cannot write such a name. Those of C and Go can."""
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 10_000)
        for offset, value in enumerate([b'{"t": %d}' % PAST, b"{"]):
            builder.append(offset, None, None, value, [("é", b"7")])
        batch = bytes(builder.build())
        body = batch[21:].replace("\x04é".encode(), b"\x04\xff\xff")
        batch = batch[:17] + calc_crc32c(body).to_bytes(4) + body
        async with connect(shared_job.client.broker) as kafka:
            request = ProduceRequest(None, -1, 30_000, [(garbled.topic, [(0, batch)])])
            await kafka.client.send(kafka.client.get_random_node(), request)

    garbled = operators["garbled"]

    asyncio.run(send_raw())

    garbled.expect_counts({PAST: 1})
    assert headers(garbled.dead_letters(1)[0])["\ufffd\ufffd"] == "7"


def test_a_dead_letter_too_large_to_send_points_to_its_record(operators):
    oversized = operators["oversized"]

    oversized.send([b"x" * 3_000_000, {"t": PAST}], message_max_bytes=5_000_000)

    (letter,) = oversized.dead_letters(1)
    assert letter.value() is None
    assert headers(letter).items() >= {"offset": "0", "omitted_bytes": "3000000"}.items()
    oversized.expect_counts({PAST: 1})


def test_clients_that_partition_a_key_differently_feed_one_result(shared_job, operators):
    partitioned, keys = operators["partitioned"], [f"key-{number}" for number in range(20)]

    for partitioner in ("murmur2", "consistent"):
        producer = shared_job.client.producer(partitioner=partitioner)
        for key in keys:
            produce(producer, partitioned.topic, {"t": PAST, "key": key}, key=key)
        producer.flush()

    partitioned.expect_counts({PAST: 40})
    assert sorted(result["group"]["key"] for result in partitioned.output.finals()) == sorted(keys)
    source = shared_job.tail(partitioned.topic)
    shared_job.expect(lambda: len(source.messages()), 40)
    assert len({(message.key(), message.partition()) for message in source.messages()}) > 20


def test_partitions_added_while_running_are_read_from_their_start(shared_job, operators):
    both = operators["grown"], operators["grown_latest"]
    for operator in both:
        operator.send(events(10, PAST))
    for operator in both:
        operator.expect_counts({PAST: 10})

    for operator in both:
        shared_job.client.grow(operator.topic, 4)
        operator.send(events(12, PAST))

    for operator in both:
        operator.expect_counts({PAST: 22})
        operator.expect_outcomes(processed=22)


def test_a_partition_added_while_the_worker_starts_is_read(operators):
    operators["grown_early"].send(events(10, PAST))

    operators["grown_early"].expect_counts({PAST: 10})


def test_an_uneven_backfill_of_a_month_survives_a_pause_with_default_settings(
    shared_job, operators
):
    backfill = operators["backfill"]
    shared_job.wait_for(backfill.counts)  # only once the partitions have been called idle

    for partition, count in enumerate(PAUSED_AT):
        closing = events(3, PAST + 31 * DAY)
        backfill.send(MONTH[partition::4][count:] + closing, [partition])

    backfill.expect_counts(Counter(row["t"] // HOUR * HOUR for row in MONTH))
    backfill.expect_outcomes(processed=len(MONTH) + 12)
