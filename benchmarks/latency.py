"""How long a verdict takes through Kafka and over HTTP, and a label to reach every worker."""

import http.client
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import orjson
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks import job, measure
from benchmarks.bench import Bench, figure
from benchmarks.page import Row
from tests.clients import Client
from tests.cluster import Worker

RATE, SECONDS, WARM_UP_SECONDS = 2000, 30, 3
MESSAGES_PER_LABEL = 200
IDLE_SECONDS, REQUESTS, LABELS = 10, 2500, 40

_TEXTS = [
    " ".join(
        f"word{n + 1000 * (seed % 2)}" for n in random.Random(seed).choices(range(3000), k=150)
    )
    for seed in range(1000)
]


def run(bench: Bench) -> Iterator[Row]:
    """One long run, whatever `--runs` says: each figure already comes from many samples."""
    client, name = bench.client, job.new_name()
    for topic, partitions in (("mail", job.PARTITIONS), ("labels", 1), ("scored", 1)):
        client.create(f"{name}.{topic}", partitions)
    path = job.classifier_pipeline(name)
    with Worker.run(path, client.broker) as worker:
        worker.wait_until_ready()
        client.send(f"{name}.labels", [_mail(-n, labelled=True) for n in range(1, 1001)])
        worker.wait_for(lambda: worker.metric("model_version") == 1000)
        time.sleep(2)
        start = measure.now(worker)
        time.sleep(bench.size(IDLE_SECONDS))
        idle = measure.since(start, [worker], None)
        share = f"{idle.cpu / idle.wall:.1%} of a core"
        yield {"what": "an idle worker", "measured": share, "target": "3%"}
        delays = _through_kafka(client, name, bench.size(SECONDS))
        yield _row(f"message produced to prediction read, at {RATE:,} a second", delays)
        delays = _over_http(worker, bench.size(REQUESTS))
        yield _row("a verdict over HTTP, one at a time", delays, "p99 5 ms")
        with Worker.run(path, client.broker) as second:
            second.wait_until_ready()
            delays = _labels(client, name, [worker, second], bench.size(LABELS))
            yield _row("a label produced, to its effect on both of two workers", delays)


def _mail(number: int, labelled: bool = False) -> bytes:
    mail = {"id": number, "user": f"u{number % 100}", "text": _TEXTS[number % len(_TEXTS)]}
    return orjson.dumps(mail | {"label": number % 2} if labelled else mail)


def _through_kafka(client: Client, name: str, seconds: int) -> list[float]:
    """Measured from when each message was due, so that a stalled sender hides nothing."""
    total = RATE * (seconds + WARM_UP_SECONDS)
    consumer = Consumer({**client.config, "group.id": job.new_name()})
    consumer.assign([TopicPartition(f"{name}.scored", 0, OFFSET_BEGINNING)])
    producer, started = client.producer(), time.monotonic() + 1

    def send() -> None:
        for number in range(total):
            time.sleep(max(0, started + number / RATE - time.monotonic()))
            producer.produce(f"{name}.mail", _mail(number), partition=number % job.PARTITIONS)
            if number % MESSAGES_PER_LABEL == 1:
                producer.produce(f"{name}.labels", _mail(number, labelled=True))
            producer.poll(0)
        producer.flush()

    delays = {}
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send)
        while len(delays) < total:
            if (message := consumer.poll(1)) is not None:
                number = int(message.key() or b"")
                delays[number] = time.monotonic() - started - number / RATE
        sending.result()
    consumer.close()
    return [delay for number, delay in delays.items() if number >= RATE * WARM_UP_SECONDS]


def _over_http(worker: Worker, count: int) -> list[float]:
    connection = http.client.HTTPConnection("127.0.0.1", worker.port)

    def ask(number: int) -> None:
        connection.request("POST", "/api/spam/score", _mail(number))
        assert orjson.loads(connection.getresponse().read())["ref"]

    return _time_each(ask, 500 + count)[500:]


def _labels(client: Client, name: str, workers: list[Worker], count: int) -> list[float]:
    producer = client.producer()
    version = max(worker.metric("model_version") for worker in workers)

    def label(number: int) -> None:
        producer.produce(f"{name}.labels", _mail(10**9 + number, labelled=True))
        while any(worker.metric("model_version") <= version + number for worker in workers):
            time.sleep(0.02)

    return _time_each(label, count)


def _time_each(action: Callable[[int], None], count: int) -> list[float]:
    delays = []
    for number in range(count):
        started = time.monotonic()
        action(number)
        delays.append(time.monotonic() - started)
    return delays


def _row(what: str, seconds: list[float], target: str = "") -> Row:
    middle, high = map(figure, 1000 * np.quantile(seconds, [0.5, 0.99]))
    return {"what": what, "measured": f"median {middle} ms, p99 {high} ms", "target": target}
