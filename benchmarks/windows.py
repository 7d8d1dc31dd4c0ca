"""Windowed count, distinct, top-k and quantiles through Kafka, beside each peer."""

import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import cache, partial
from itertools import count as count_from
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from benchmarks import answers, drive, job, measure
from benchmarks.bench import Bench
from benchmarks.measure import Reading
from benchmarks.page import Row
from benchmarks.peers.common import Shape, Task
from tests.clients import Client, produce

EVENTS = 3_000_000
_EDITS_DAY = date(2015, 9, 12)


class Peer(NamedTuple):
    title: str
    module: str
    target: float
    share: float = 1  # of the events; a slow peer reads only the first
    python: Path | str = sys.executable
    keyed: bool = False


BARE_LOOP = Peer("bare loop", "bare_loop", 2)
REQUESTS = Shape()


def aggregate(bench: Bench) -> Iterator[Row]:
    yield _compare(bench, "windows, 20 groups", BARE_LOOP, EVENTS)
    yield _compare(bench, "windows, small input", BARE_LOOP, 200_000)


def bytewax(bench: Bench) -> Iterator[Row]:
    peer = Peer("Bytewax", "with_bytewax", 6, 1 / 3, drive.PEERS_PYTHON)
    yield _compare(bench, "windows, 20 groups", peer, EVENTS)


def quix(bench: Bench) -> Iterator[Row]:
    peer = Peer("Quix Streams", "with_quix", 30, 1 / 8, drive.PEERS_PYTHON, keyed=True)
    yield _compare(bench, "windows, 20 groups", peer, EVENTS)


def faust(bench: Bench) -> Iterator[Row]:
    yield _compare(bench, "windows, 20 groups", Peer("Faust", "with_faust", 100, 1 / 30), EVENTS)


def groups(bench: Bench) -> Iterator[Row]:
    yield _compare(bench, "windows, 100,000 groups", BARE_LOOP, 1_000_000, how=[100_000])


def hopping(bench: Bench) -> Iterator[Row]:
    yield _compare(bench, "windows, hopping in 10 steps", BARE_LOOP, EVENTS, Shape(steps=10))


def wikipedia(bench: Bench) -> Iterator[Row]:
    day = tuple(bench.lines("wikiticker.jsonl.gz"))
    shape = Shape(by="channel", number="delta", window=3_600_000, iso_times=True)
    yield _compare(bench, "windows, Wikipedia edits", BARE_LOOP, 1_000_000, shape, _edits, [day])


def _edits(count: int, day: tuple[bytes, ...]) -> Iterator[bytes]:
    """The day's edits again on each day after it."""
    old = b'"time":"%b' % str(_EDITS_DAY).encode()
    dates = (b'"time":"%b' % str(_EDITS_DAY + timedelta(n)).encode() for n in count_from())
    return islice((edit.replace(old, new) for new in dates for edit in day), count)


@cache
def exact(shape: Shape, rows: Callable[..., Iterable[bytes]], *how: Any) -> answers.Exact:
    return answers.Exact(rows(*how), shape)


def _compare(
    bench: Bench,
    work: str,
    peer: Peer,
    usual: int,
    shape: Shape = REQUESTS,
    rows: Callable[..., Iterable[bytes]] = job.events,
    how: Iterable[Any] = (),
) -> Row:
    client, count = bench.client, bench.size(usual)
    fewer = round(count * peer.share)
    topic = bench.topic(rows, count, *how)
    if peer.keyed:
        their_topic = _keyed(client, rows(fewer, *how))
    else:
        their_topic = bench.topic(rows, fewer, *how)
    window = f'window = "{shape.window}ms"\nstep = "{shape.step}ms"'
    settings = window, shape.by, job.MEASURES.replace('"ms"', f'"{shape.number}"')

    def check(ours: answers.Results, theirs: answers.Results) -> str:
        exact(shape, rows, fewer, *how).check(theirs, answers.DATASKETCHES_ERRORS)
        return exact(shape, rows, count, *how).check(ours)

    return bench.compare(
        work,
        peer.title,
        target=peer.target,
        items=count,
        their_items=fewer,
        ours=partial(drive.aggregate, client, topic, count * shape.steps, *settings),
        theirs=partial(_run_peer, client, peer, their_topic, fewer, shape),
        check=check,
    )


def _run_peer(client: Client, peer: Peer, topic: str, count: int, shape: Shape) -> Reading:
    output = job.new_name()
    client.create(output, 1)
    records = count + len(job.closing_events())
    task = Task(client.broker, topic, output, records, str(job.scratch_file(output)), shape)
    with drive.peer(peer.module, task, peer.python) as process:
        start = drive.first_record(process)
        found = drive.results(client, [process], output, count * shape.steps, answers.theirs)
        return measure.since(start, [process], found)


def _keyed(client: Client, events: Iterable[bytes]) -> str:
    """Key a topic by site, for a peer that would otherwise have to repartition it."""
    topic, producer, sites = job.new_name(), client.producer(compression_type="lz4"), set()
    client.create(topic, job.PARTITIONS)
    for event in events:
        sites.add(site := orjson.loads(event)["site"])
        produce(producer, topic, event, key=site)
    for site in sites:
        produce(producer, topic, {"time": job.CLOSING_TIME, "site": site, "ms": 0}, key=site)
    producer.flush()
    return topic
