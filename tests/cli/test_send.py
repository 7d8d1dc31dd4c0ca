import json
import subprocess
import sys
from collections import defaultdict

import pytest
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from tests.cluster import wait_for


@pytest.fixture
def send(broker, unique_name):
    def send(text, *options, topic=unique_name):
        command = [sys.executable, "-m", "faust_sketch", "send", topic, "-", "--broker", broker]
        return subprocess.run([*command, *options], input=text, capture_output=True, text=True)

    return send


@pytest.fixture
def consumer(broker, unique_name):
    consumer = Consumer({"bootstrap.servers": broker, "group.id": unique_name})
    yield consumer
    consumer.close()


@pytest.fixture
def stored(consumer, unique_name):
    """Read the topic: keys and rows by partition."""

    def stored():
        numbers = consumer.list_topics(unique_name, 30).topics[unique_name].partitions
        partitions = [TopicPartition(unique_name, number, OFFSET_BEGINNING) for number in numbers]
        total = sum(consumer.get_watermark_offsets(each, 30)[1] for each in partitions)
        consumer.assign(partitions)
        records = defaultdict(list)

        def has_all():
            for record in consumer.consume(total, 0.5):
                records[record.partition()].append((record.key(), json.loads(record.value())))
            return sum(map(len, records.values())) == total

        wait_for(has_all)
        return records

    return stored


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_rows_go_round_the_partitions_in_order(send, stored):
    rows = [{"n": n, "padding": "x" * 200} for n in range(12_000)]  # several batches
    done = send(lines(rows), "--partitions", "3")
    assert done.returncode == 0, done.stderr
    assert stored() == {start: [(None, row) for row in rows[start::3]] for start in range(3)}


def test_rows_with_one_key_share_a_partition(send, stored):
    table = "User,n\n" + "".join(f"u{n % 8},{n}\n" for n in range(80)) + ",80\n"
    assert send(table, "--key", "user", "--partitions", "3").returncode == 0
    places = defaultdict(list)
    for partition, records in stored().items():
        for key, row in records:
            assert (key or b"").decode() == row["user"]
            places[key].append(partition)
    assert sum(map(len, places.values())) == 81
    assert all(len(set(partitions)) == 1 for partitions in places.values())


def test_a_row_too_large_is_named_and_the_rest_are_sent(send, stored):
    done = send(lines([{"n": 1}, {"n": "x" * 1_100_000}, {"n": 3}]), "--partitions", "1")
    assert done.returncode == 1
    assert "line 2: is 1100009 bytes, too large" in done.stderr
    assert "2 sent, 1 rejected" in done.stderr
    assert stored() == {0: [(None, {"n": 1}), (None, {"n": 3})]}


def test_a_misspelt_key_sends_nothing(send, consumer, unique_name):
    done = send(lines([{"user": "a"}]), "--key", "usr")
    assert done.returncode == 1
    assert "did you mean 'user'?" in done.stderr
    assert unique_name not in consumer.list_topics(timeout=30).topics


def test_a_bad_topic_name_gets_one_line(send):
    done = send("{}", topic="a b")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "TOPIC: cannot be 'a b'" in done.stderr
