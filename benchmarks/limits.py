"""Memory under a backlog and under many groups, the time to restore, and a changelog's size."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import drive, job
from benchmarks.bench import Bench
from benchmarks.measure import peak_megabytes
from benchmarks.page import Row
from tests.clients import Client
from tests.cluster import Kafka, Worker

BACKLOG = 20_000_000
GROUPS = 1_000_000
STEADY_SECONDS = 240

_SMALL_MEASURES = "\n".join(line for line in job.MEASURES.splitlines() if "top_k" not in line)


def backlog(bench: Bench) -> Iterator[Row]:
    count = bench.size(BACKLOG)
    topic = bench.topic(job.events, count)
    peak = drive.aggregate(bench.client, topic, count).peak
    yield {"what": f"draining {count:,} events", "result": f"peak {peak:.0f} MB"}
    yield _restore(bench.client, topic, count)


def _restore(client: Client, topic: str, count: int) -> Row:
    """Hold all sessions of the backlog in one window, which is too long to close."""
    name = job.new_name()
    path = job.pipeline(name, topic, 'window = "3650d"', "session", _SMALL_MEASURES)
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.metric("records_total") >= count, 900)
        worker.wait_for(lambda: not worker.metric("lag_records"))
        worker.stop()
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.get("/health"))
        started = time.monotonic()
        worker.wait_until_ready()
        seconds, held = time.monotonic() - started, worker.metric("state_bytes")
    what = f"restoring {held / 1e6:.0f} MB of state, from the worker's start until it is ready"
    return {"what": what, "result": f"{seconds:.1f} s"}


def many_groups(bench: Bench) -> Iterator[Row]:
    client, topic, name, groups = bench.client, job.new_name(), job.new_name(), bench.size(GROUPS)
    rows = (
        b'{"time":%d,"site":"site-%d","user":"user-%d","ms":%d}'
        % (job.START, n % groups, n, n % 997)
        for n in range(3 * groups)
    )
    job.fill(client, topic, rows)
    path = job.pipeline(name, topic, measures=_SMALL_MEASURES)
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.metric("records_total") == 3 * groups, 600)
        job.close_windows(client, topic)
        assert len(drive.results(client, [worker], f"{name}.out", 3 * groups)) == groups
        peak = peak_megabytes(worker.process.pid)
    what = f"{groups:,} groups of three events, with no top-k, through to their results"
    yield {"what": what, "result": f"peak {peak:.0f} MB"}


def changelog(bench: Bench) -> Iterator[Row]:
    """Needs a broker of its own, to see the disk."""
    span = bench.size(STEADY_SECONDS // 4)
    with Kafka() as kafka:
        client, topic, name = Client(kafka.address), job.new_name(), job.new_name()
        client.create(topic, 1)
        sizes, sent, started = [], 0, time.monotonic()
        with Worker.run(job.pipeline(name, topic, 'window = "10s"', "session"), kafka.address):
            for second in range(4 * span):
                client.send(topic, job.events(40_000, first=sent), compression_type="lz4")
                sent += 40_000
                time.sleep(max(0, started + second + 1 - time.monotonic()))
                segments = kafka.logs.glob(f"{name}.*.changelog-*/*.log")
                sizes.append(sum(_size(segment) for segment in segments) / 1e6)
    peaks = (f"{max(sizes[start : start + span]):.0f}" for start in range(0, len(sizes), span))
    what = f"changelogs on disk at 40,000 events a second in 50,000 groups, each {span} s's peak"
    yield {"what": what, "result": f"{', '.join(peaks)} MB"}


def _size(segment: Path) -> int:
    try:
        return segment.stat().st_size
    except FileNotFoundError:  # compacted meanwhile
        return 0
