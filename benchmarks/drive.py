"""Run our worker or a peer on Kafka, until its output is whole."""

import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from benchmarks import answers, job, measure
from benchmarks.measure import Reading, Start
from benchmarks.peers.common import Task
from tests.clients import Client
from tests.cluster import ROOT, Worker

PEERS_PYTHON = ROOT / ".venv-peers/bin/python"

_PATIENCE = 900


def aggregate(client: Client, topic: str, total: int, *settings: str) -> Reading:
    """Measure one worker until its final counts add up. `settings` are those of `job.pipeline`."""
    name = job.new_name()
    with Worker.run(job.pipeline(name, topic, *settings), client.broker) as worker:
        start = measure.first_partition(worker)
        return measure.since(start, [worker], results(client, [worker], f"{name}.out", total))


def peer(module: str, task: Task, python: Path | str = sys.executable) -> Worker:
    command = [python, "-m", f"benchmarks.peers.{module}", json.dumps(asdict(task))]
    return Worker(command, 0, cwd=ROOT)


def announced(peer: Worker, word: str) -> list[float]:
    """Wait for a peer to say a word, and give the numbers that follow it."""
    said = peer.wait_for(lambda: re.search(rf"{word} ([\d. ]+)\n", peer.log), _PATIENCE)
    return list(map(float, said[1].split()))


def first_record(peer: Worker) -> Start:
    return Start(*announced(peer, "started"))


def results(
    client: Client,
    workers: Sequence[Worker],
    topic: str,
    total: int,
    read: answers.Reader = answers.ours,
) -> answers.Results:
    """Read windowed results until their counts add up to `total`."""
    found: answers.Results = {}
    for values in _arrivals(client, workers, topic):
        found.update(read(values))
        if values and (counted := answers.total(found)) >= total:
            assert counted == total, f"{counted} were counted, not {total}"
            break
    return found


def records(client: Client, worker: Worker, topic: str, count: int) -> list[bytes]:
    """Read a topic until it has given so many records."""
    found: list[bytes] = []
    for values in _arrivals(client, [worker], topic):
        found += values
        if len(found) >= count:
            break
    return found


def _arrivals(client: Client, workers: Sequence[Worker], topic: str) -> Iterator[list[bytes]]:
    deadline = time.monotonic() + _PATIENCE
    with closing(client.tail(topic)) as tail:
        while True:
            for worker in workers:
                assert worker.process.poll() is None, worker.log
            assert time.monotonic() < deadline, f"the output never came\n{workers[0].log}"
            yield [message.value() for message in tail.take(0.05)]
