"""What more costs: a second worker, and ten times the events, groups, partitions or length."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from random import Random
from typing import Any

from benchmarks import drive, job, measure, windows
from benchmarks.bench import Bench, Contestant, figure
from benchmarks.measure import Reading
from benchmarks.page import Row
from tests.clients import Client
from tests.cluster import Worker

USUAL = 1_000_000


def against_usual(
    bench: Bench, cases: dict[str, tuple[int, Contestant]], **check: Callable[..., Any]
) -> Iterator[Row]:
    """Each case is a number of records and a run over them. The first is the usual one."""
    counts, contestants = zip(*cases.values(), strict=True)
    readings, _ = bench.alternate(*contestants, **check)
    usual = readings[0]
    for work, count, reading in zip(cases, counts, readings, strict=True):
        yield {
            "work": work,
            "records": f"{count:,}",
            "CPU µs a record": figure(1e6 * reading.cpu / count),
            "CPU over the usual": f"{reading.cpu / count * counts[0] / usual.cpu:.2f}",
            "peak MB": f"{reading.peak:.0f}",
            "MB over the usual": f"{reading.peak / usual.peak:.2f}",
        }


def in_worker(
    bench: Bench, rows: Callable[..., Any], count: int, *how: Any, **layout: int
) -> tuple[int, Contestant]:
    topic = bench.topic(rows, count, *how, **layout)
    return count, partial(drive.aggregate, bench.client, topic, count)


def tenfold(bench: Bench) -> Iterator[Row]:
    count = bench.size(USUAL)
    cases = {
        "the usual job": in_worker(bench, job.events, count),
        "10 times the events": in_worker(bench, job.events, 10 * count),
        "10 times the groups": in_worker(bench, job.events, count, 10 * job.SITES),
        "10 times the partitions": in_worker(
            bench, job.events, count, partitions=10 * job.PARTITIONS
        ),
        "10 times the length": in_worker(bench, _long_events, count),
    }
    return against_usual(bench, cases)


def _long_events(count: int) -> Iterator[bytes]:
    """Each has a field of words that no measure reads."""
    random = Random(0)
    notes = [b" ".join(b"w%04d" % random.randrange(3000) for _ in range(210)) for _ in range(997)]
    for number, event in enumerate(job.events(count)):
        yield b'%b,"note":"%b"}' % (event[:-1], notes[number % len(notes)])


def two_workers(bench: Bench) -> Iterator[Row]:
    count = bench.size(windows.EVENTS)
    exact = windows.exact(windows.REQUESTS, job.events, count)
    readings, _ = bench.alternate(
        *(partial(_share, bench.client, count, workers) for workers in (1, 2)),
        check=lambda *sides: list(map(exact.check, sides)),
    )
    for workers, reading in enumerate(readings, 1):
        yield {
            "workers": str(workers),
            "events": f"{count:,}",
            "events a second": figure(count / reading.wall),
            "speed-up": f"{readings[0].wall / reading.wall:.2f}",
            "CPU µs an event": figure(1e6 * reading.cpu / count),
            "peak MB of one": f"{reading.peak:.0f}",
        }


def _share(client: Client, count: int, size: int) -> Reading:
    """The events come once the partitions are shared out, or the first worker would take all."""
    name, topic = job.new_name(), job.new_name()
    client.create(topic, job.PARTITIONS)
    path = job.pipeline(name, topic)
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker.run(path, client.broker)) for _ in range(size)]
        release = job.withheld(client, topic, chain(job.events(count), job.closing_events()))
        for worker in workers:
            worker.wait_until_ready()
        even = [job.PARTITIONS // size] * size
        workers[0].wait_for(lambda: list(map(_partitions, workers)) == even)
        start = measure.now(*workers)
        release()
        return measure.since(start, workers, drive.results(client, workers, f"{name}.out", count))


def _partitions(worker: Worker) -> int:
    return len(worker.samples("lag_records", stage="sketch")) if worker.get("/ready") else 0
