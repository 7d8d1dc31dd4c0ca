"""Scoring Enron-Spam in one worker, beside a confluent-kafka loop that calls Vowpal Wabbit."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import orjson

from benchmarks import drive, job, measure, spam
from benchmarks.bench import Bench
from benchmarks.measure import Reading
from benchmarks.page import Row
from benchmarks.peers.common import Task
from tests.clients import Client
from tests.cluster import Worker

PASSES = 8


def run(bench: Bench) -> Iterator[Row]:
    first, second = spam.halves(spam.read(bench.data(spam.ENRON)), bench.size(PASSES))
    client, topic = bench.client, job.new_name()
    labels = list(map(orjson.dumps, first))
    mail = [orjson.dumps(each | {"id": str(n), "label": None}) for n, each in enumerate(second)]
    job.fill(client, topic, mail)

    def check(*predictions: list[bytes]) -> str:
        by_id = (
            {int(p["id"]): p["score"] for p in map(orjson.loads, side)} for side in predictions
        )
        scores = ([side[number] for number in range(len(mail))] for side in by_id)
        return spam.check(second, spam.USELESS, *scores)

    yield bench.compare(
        "scoring through Kafka",
        "loop with Vowpal Wabbit",
        target=5,
        items=len(mail),
        ours=partial(_worker, client, labels, mail),
        theirs=partial(_loop, client, topic, len(mail), spam.vowpal_model(first)),
        check=check,
    )


def _worker(client: Client, labels: list[bytes], mail: list[bytes]) -> Reading:
    """The mail comes once the labels are learnt, so each run needs its own copy of the topic."""
    name = job.new_name()
    job.fill(client, f"{name}.labels", labels, 1)
    client.create(f"{name}.mail", job.PARTITIONS)
    with Worker.run(job.classifier_pipeline(name), client.broker) as worker:
        release = job.withheld(client, f"{name}.mail", mail)
        worker.wait_until_ready().wait_for(lambda: worker.metric("model_version") == len(labels))
        start = measure.now(worker)
        release()
        scored = drive.records(client, worker, f"{name}.scored", len(mail))
        return measure.since(start, [worker], scored)


def _loop(client: Client, topic: str, count: int, model: Path) -> Reading:
    output = job.new_name()
    client.create(output, job.PARTITIONS)
    with drive.peer("with_vowpal", Task(client.broker, topic, output, count, str(model))) as peer:
        start = drive.first_record(peer)
        return measure.since(start, [peer], drive.records(client, peer, output, count))
