"""Dedupe in one worker, beside confluent-kafka loops with rbloom that do the same shuffle."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import orjson
from confluent_kafka import Consumer

from benchmarks import job
from benchmarks.meters import cpu_before_work, cpu_seconds, peak_megabytes
from tests.clients import Client
from tests.cluster import Worker

RUNS = 3
EVENTS = 1_000_000


def run(client: Client) -> None:
    topic = job.new_name()
    job.fill(client, topic, job.events(EVENTS))
    exact = len({orjson.loads(event)["user"] for event in job.events(EVENTS)})
    rows = []
    for _ in range(RUNS):
        cpu, peak, firsts = _worker(client, topic)
        peer_cpu, peer_firsts = _bare_loops(client, topic)
        assert all(0 <= exact - count <= 5 for count in (firsts, peer_firsts)), "wrong answers"
        rows.append((EVENTS / cpu, EVENTS / peer_cpu, peer_cpu / cpu, peak))
    print("| job | events | worker, events per CPU-s | bare loops | ratio | peak MB |")
    line = "| dedupe | {:,} | {:,.0f} | {:,.0f} | {:.2f} | {:.0f} |"
    print(line.format(EVENTS, *map(median, zip(*rows, strict=True))))
    client.delete(topic)


def _worker(client: Client, topic: str) -> tuple[float, float, float]:
    name = job.new_name()
    path = job.scratch_file(f"{name}.toml")
    path.write_text(
        f'name = "{name}"\n[dedupe.job]\ntopic = "{topic}"\noutput = "{name}.out"\n'
        'key = ["user"]\nwithin = "1h"'
    )
    with Worker.run(path, client.broker) as worker:
        before = cpu_before_work(worker)
        while worker.metric("dedupe_records") < EVENTS or worker.metric("lag_records"):
            assert worker.process.poll() is None, worker.log
            time.sleep(0.5)
        cpu = cpu_seconds(worker) - before
        return cpu, peak_megabytes(worker), worker.metric("dedupe_records", verdict="first")


def _bare_loops(client: Client, topic: str) -> tuple[float, int]:
    """No checkpoints and no transactions, and the records' own keys and headers are dropped."""
    from rbloom import Bloom

    shuffled, output, duplicates = (job.new_name() for _ in range(3))
    for name in (shuffled, output, duplicates):
        client.create(name, job.PARTITIONS)
    producer = client.producer(compression_type="lz4", queue_buffering_max_messages=EVENTS)
    seen, firsts, before = Bloom(EVENTS, 1e-6), 0, time.process_time()
    for messages in _read(client, topic):
        for message in messages:
            value = message.value()
            producer.produce(shuffled, value, orjson.loads(value)["user"])
        producer.poll(0)
    producer.flush()
    for messages in _read(client, shuffled):
        for message in messages:
            if (key := message.key()) in seen:
                producer.produce(duplicates, message.value())
            else:
                seen.add(key)
                firsts += 1
                producer.produce(output, message.value())
        producer.poll(0)
    producer.flush()
    return time.process_time() - before, firsts


def _read(client: Client, topic: str) -> Iterator[list[Any]]:
    config = {"group.id": job.new_name(), "auto.offset.reset": "earliest"}
    consumer, left = Consumer({**client.config, **config, "fetch.queue.backoff.ms": 10}), EVENTS
    consumer.subscribe([topic])
    while left:
        messages = consumer.consume(min(left, 10_000), 1)
        left -= len(messages)
        yield messages
    consumer.close()
