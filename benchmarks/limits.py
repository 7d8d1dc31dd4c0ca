"""Memory under a backlog and under many groups, the time to restore, and a changelog's size."""

import time
from pathlib import Path

from benchmarks import job
from benchmarks.meters import final_counts, peak_megabytes
from tests.clients import Client
from tests.cluster import Kafka, Worker

BACKLOG = 20_000_000
GROUPS = 1_000_000
STEADY_SECONDS = 240

_SMALL_MEASURES = "\n".join(line for line in job.MEASURES.splitlines() if "top_k" not in line)


def backlog(client: Client) -> None:
    topic, name = job.new_name(), job.new_name()
    job.fill(client, topic, job.events(BACKLOG))
    job.close_windows(client, topic)
    with Worker.run(job.pipeline(name, topic), client.broker) as worker:
        final_counts(client, worker, f"{name}.out", BACKLOG)
        print(f"Draining {BACKLOG:,} events: peak {peak_megabytes(worker):.0f} MB", flush=True)
    _restore(client, topic)
    client.delete(topic)


def _restore(client: Client, topic: str) -> None:
    """Hold all sessions of the backlog in one window, which is too long to close."""
    name = job.new_name()
    path = job.pipeline(name, topic, 'window = "3650d"', "session", _SMALL_MEASURES)
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.metric("records_total") >= BACKLOG, 900)
        worker.wait_for(lambda: not worker.metric("lag_records"))
        worker.stop()
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.get("/health"))
        started = time.monotonic()
        worker.wait_until_ready()
        seconds, held = time.monotonic() - started, worker.metric("state_bytes")
    print(
        f"Restoring {held / 1e6:.0f} MB of state: {seconds:.1f} s from start to ready", flush=True
    )


def many_groups(client: Client) -> None:
    topic, name = job.new_name(), job.new_name()
    rows = (
        b'{"time":%d,"site":"site-%d","user":"user-%d","ms":%d}'
        % (job.START, n % GROUPS, n, n % 997)
        for n in range(3 * GROUPS)
    )
    job.fill(client, topic, rows)
    path = job.pipeline(name, topic, measures=_SMALL_MEASURES)
    with Worker.run(path, client.broker) as worker:
        worker.wait_for(lambda: worker.metric("records_total") == 3 * GROUPS, 600)
        job.close_windows(client, topic)
        assert len(final_counts(client, worker, f"{name}.out", 3 * GROUPS)) == GROUPS
        peak = peak_megabytes(worker)
    print(
        f"{GROUPS:,} groups of 3 events, through to their results: peak {peak:.0f} MB", flush=True
    )
    client.delete(topic)


def changelog(_: Client) -> None:
    """Needs a broker of its own, to see the disk."""
    with Kafka() as kafka:
        client, topic, name = Client(kafka.address), job.new_name(), job.new_name()
        client.create(topic, 1)
        sizes, sent, started = [], 0, time.monotonic()
        with Worker.run(job.pipeline(name, topic, 'window = "10s"', "session"), kafka.address):
            for second in range(STEADY_SECONDS):
                client.send(topic, job.events(40_000, first=sent), compression_type="lz4")
                sent += 40_000
                time.sleep(max(0, started + second + 1 - time.monotonic()))
                segments = kafka.logs.glob(f"{name}.*.changelog-*/*.log")
                sizes.append(sum(_size(segment) for segment in segments) / 1e6)
    span = STEADY_SECONDS // 4
    peaks = (f"{max(sizes[start : start + span]):.0f}" for start in range(0, len(sizes), span))
    print(f"Changelogs on disk, the peak in each {span} s of steady load: {', '.join(peaks)} MB")


def _size(segment: Path) -> int:
    try:
        return segment.stat().st_size
    except FileNotFoundError:  # compacted meanwhile
        return 0
