"""One worker, with checkpoints and output on, beside the bare loop on the same topic."""

import subprocess
import sys
import time
from statistics import median

import orjson

from benchmarks import job
from benchmarks.meters import cpu_before_work, cpu_seconds, final_counts, peak_megabytes
from tests.clients import Client
from tests.cluster import Worker

RUNS = 3
# Name, events, sites, steps in a window.
CASES = [
    ("20 groups", 4_000_000, 20, 1),
    ("20 groups, small input", 200_000, 20, 1),
    ("hopping, 10 steps", 2_000_000, 20, 10),
    ("100,000 groups", 1_000_000, 100_000, 1),
]


def run(client: Client) -> None:
    print("| job | events | worker, events per CPU-s | bare loop | ratio | wall ratio | peak MB |")
    for title, events, sites, steps in CASES:
        topic = job.new_name()
        job.fill(client, topic, job.events(events, sites))
        job.close_windows(client, topic)
        rows = []
        for _ in range(RUNS):
            cpu, wall, peak, counts = _worker(client, topic, events, steps)
            peer_cpu, peer_wall, peer_counts = _bare_loop(client, topic, events, steps)
            assert counts == peer_counts, "the worker and the bare loop disagree"
            rows.append((events / cpu, events / peer_cpu, peer_cpu / cpu, peer_wall / wall, peak))
        medians = map(median, zip(*rows, strict=True))
        line = "| {} | {:,} | {:,.0f} | {:,.0f} | {:.2f} | {:.2f} | {:.0f} |"
        print(line.format(title, events, *medians), flush=True)
        client.delete(topic)


def _worker(
    client: Client, topic: str, events: int, steps: int
) -> tuple[float, float, float, dict[str, int]]:
    name = job.new_name()
    settings = f'window = "1m"\nstep = "{60 // steps}s"'
    with Worker.run(job.pipeline(name, topic, settings), client.broker) as worker:
        cpu, wall = cpu_before_work(worker), time.monotonic()
        counts = final_counts(client, worker, f"{name}.out", events * steps)
        return cpu_seconds(worker) - cpu, time.monotonic() - wall, peak_megabytes(worker), counts


def _bare_loop(
    client: Client, topic: str, events: int, steps: int
) -> tuple[float, float, dict[str, int]]:
    output = job.new_name()
    client.create(output, 1)
    arguments = client.broker, topic, output, str(events + job.CLOSING_EVENTS), str(steps)
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.bare_loop", *arguments])
    cpu, wall = map(float, printed.split())
    tail = client.tail(output)
    counts: dict[str, int] = {}
    while sum(counts.values()) < events * steps:
        results = (orjson.loads(message.value()) for message in tail.take())
        counts.update((result["key"], result["requests"]) for result in results)
    tail.close()
    return cpu, wall, counts
