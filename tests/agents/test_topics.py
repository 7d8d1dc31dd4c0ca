"""Source topics as they really are."""

import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.agents.job import MINUTE, PAST, events, headers
from tests.clients import produce
from tests.cluster import wait_for

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
ONE_BATCH = {"linger_ms": 60_000}  # until the flush


def is_compacted(client, topic):
    with closing(client.tail(topic)) as tail:
        wait_for(lambda: len(tail.messages()) > 1)
        return tail.messages()[1].offset() > 1


@pytest.fixture(scope="module")
def operators(shared_job):
    job, client = shared_job, shared_job.client
    compacted = job.aggregate("compacted", 0)
    client.create(
        compacted.topic, 1, cleanup_policy="compact", segment_ms=1, min_cleanable_dirty_ratio=0
    )
    # The second lot replaces two keys in three. The third closes the segment, so it can be cleaned.
    for lot, keys in enumerate([range(300), [key for key in range(300) if key % 3], [300]]):
        producer = client.producer(compression_type="lz4", **ONE_BATCH)
        for key in keys:
            produce(producer, compacted.topic, {"t": PAST + lot * MINUTE // 2}, key=str(key))
        if lot == 2:
            produce(producer, compacted.topic, b"broken", key="301")
        producer.flush()

    job.aggregate("codecs", len(CODECS))
    job.aggregate("transactions")
    job.aggregate("latest", 2, start="latest").send(events(100, PAST))

    recent = int(time.time()) - 1000
    start = datetime.fromtimestamp(recent + 70, UTC).isoformat()
    timed = job.aggregate("timed", len(CODECS) + 1, start=start)
    for partition, codec in enumerate(CODECS):
        producer = client.producer(compression_type=codec, **ONE_BATCH)
        for second in range(recent, recent + 100):
            produce(
                producer, timed.topic, {"t": PAST}, partition=partition, timestamp=second * 1000
            )
        producer.flush()

    wait_for(lambda: is_compacted(client, compacted.topic))
    job.start()
    return job.operators


def test_every_codec_is_read(operators):
    codecs = operators["codecs"]

    for partition, codec in enumerate(CODECS):
        codecs.send([*events(1000, PAST), codec.encode()], [partition], compression_type=codec)

    codecs.expect_counts({PAST: 1000 * len(CODECS)})
    letters = codecs.dead_letters(len(CODECS))
    assert sorted(letter.value().decode() for letter in letters) == sorted(CODECS)


def test_only_committed_transactions_count(shared_job, operators):
    operator = operators["transactions"]
    first, second = (
        shared_job.client.producer(transactional_id=f"{shared_job.name}-{number}")
        for number in range(2)
    )
    first.init_transactions()
    second.init_transactions()

    def begin(producer, rows):
        producer.begin_transaction()
        for row in rows:
            produce(producer, operator.topic, row)
        producer.flush()

    begin(first, events(1, PAST))
    first.commit_transaction()
    begin(first, events(10, PAST))
    # All that follows is behind an open transaction, and so arrives in one fetch.
    begin(second, [*events(100, PAST), b"aborted"])
    second.abort_transaction()
    begin(second, [*events(1000, PAST), b"committed"])
    second.commit_transaction()
    operator.expect_counts({PAST: 1})

    first.abort_transaction()
    operator.send(events(2, PAST))

    operator.expect_counts({PAST: 1003})
    operator.expect_outcomes(processed=1003, rejected=1)
    assert operator.dead_letters(1)[0].value() == b"committed"


def test_starting_at_the_latest_offset_skips_what_was_there(operators):
    operators["latest"].send(events(7, PAST))

    operators["latest"].expect_counts({PAST: 7})


def test_starting_at_a_time_can_begin_inside_a_compressed_batch(operators):
    operators["timed"].expect_counts({PAST: 30 * len(CODECS)})


def test_gaps_left_by_compaction_are_neither_lost_records_nor_a_stall(operators):
    compacted = operators["compacted"]

    compacted.expect_counts({PAST: 300, PAST + MINUTE: 1})

    assert headers(compacted.dead_letters(1)[0])["offset"] == "501"
    assert compacted.metric("lost_offsets_total") == 0
