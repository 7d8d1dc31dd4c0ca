"""Dedupe in one worker, beside confluent-kafka loops with rbloom that do the same shuffle."""

import time
from collections.abc import Iterator
from functools import partial

import orjson

from benchmarks import drive, job, measure
from benchmarks.bench import Bench
from benchmarks.measure import Reading
from benchmarks.page import Row
from benchmarks.peers.common import Task
from tests.clients import Client
from tests.cluster import Worker

EVENTS = 1_000_000
FALSE_POSITIVES = 5  # both filters expect under one


def run(bench: Bench) -> Iterator[Row]:
    client, topic, count = bench.client, job.new_name(), bench.size(EVENTS)
    job.fill(client, topic, job.events(count))
    exact = len({orjson.loads(event)["user"] for event in job.events(count)})

    def check(*outputs: list[bytes]) -> str:
        for passed in outputs:
            assert len({orjson.loads(value)["user"] for value in passed}) == len(passed), "a repeat"
            assert 0 <= exact - len(passed) <= FALSE_POSITIVES, (len(passed), exact)
        return f"{exact:,} passed on"

    yield bench.compare(
        "dedupe through Kafka",
        "loops with rbloom",
        target=2,
        items=count,
        ours=partial(_worker, client, topic, count),
        theirs=partial(_loops, client, topic, count),
        check=check,
    )


def _worker(client: Client, topic: str, count: int) -> Reading:
    name = job.new_name()
    path = job.scratch_file(f"{name}.toml")
    path.write_text(
        f'name = "{name}"\n[dedupe.job]\ntopic = "{topic}"\noutput = "{name}.out"\n'
        'key = ["user"]\nwithin = "1h"'
    )
    with Worker.run(path, client.broker) as worker:
        start = measure.first_partition(worker)
        while worker.metric("dedupe_records") < count or worker.metric("lag_records"):
            assert worker.process.poll() is None, worker.log
            time.sleep(0.5)  # each question costs the worker CPU time
        reading = measure.since(start, [worker], None)
        passed = int(worker.metric("dedupe_records", verdict="first"))
        return reading._replace(answer=drive.records(client, worker, f"{name}.out", passed))


def _loops(client: Client, topic: str, count: int) -> Reading:
    output = job.new_name()
    for ending in ("", ".shuffled", ".duplicates"):
        client.create(output + ending, job.PARTITIONS)
    with drive.peer("with_rbloom", Task(client.broker, topic, output, count)) as peer:
        start = drive.first_record(peer)
        (passed,) = drive.announced(peer, "finished")
        reading = measure.since(start, [peer], None)
        return reading._replace(answer=drive.records(client, peer, output, int(passed)))
