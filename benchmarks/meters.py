"""Read a worker's CPU time and memory from outside it."""

import re
import time
from pathlib import Path

import orjson
import psutil

from tests.clients import Client
from tests.cluster import Worker


def cpu_seconds(worker: Worker) -> float:
    """User and system time of all threads."""
    times = psutil.Process(worker.process.pid).cpu_times()
    return float(times.user + times.system)


def peak_megabytes(worker: Worker) -> float:
    """The most resident memory so far. Linux only."""
    status = Path(f"/proc/{worker.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def cpu_before_work(worker: Worker) -> float:
    """Wait for the first partition to be opened, and give the CPU time from just before that."""
    before = 0.0
    while True:
        cpu = cpu_seconds(worker)
        if " partition " in worker.log:
            return before
        assert worker.process.poll() is None, worker.log
        before = cpu
        time.sleep(0.02)


def final_counts(client: Client, worker: Worker, topic: str, total: int) -> dict[str, int]:
    """Read results until their final counts add up to `total`. Keyed by start and group."""
    tail = client.tail(topic)
    counts: dict[str, int] = {}
    while sum(counts.values()) < total:
        assert worker.process.poll() is None, worker.log
        for message in tail.take():
            if (result := orjson.loads(message.value()))["final"]:
                key = f"{result['start']} {next(iter(result['group'].values()))}"
                counts[key] = result["measures"]["requests"]["value"]
    tail.close()
    return counts
