"""CPU time, wall time and peak memory: of a call, a command or a running worker. Linux only."""

import multiprocessing
import os
import re
import select
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from tests.cluster import Worker

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


class Reading(NamedTuple):
    """Seconds, seconds, megabytes, and what the work gave."""

    cpu: float
    wall: float
    peak: float
    answer: Any


class Start(NamedTuple):
    """The CPU time already used when the work began, and the monotonic clock then."""

    cpu: float
    clock: float


def cpu_seconds(*workers: Worker) -> float:
    """User and system time of all threads."""
    return sum(sum(psutil.Process(worker.process.pid).cpu_times()[:2]) for worker in workers)


def peak_megabytes(pid: int) -> float:
    """The most resident memory so far. Unlike getrusage's, it leaves out the parent's."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def timed(work: Callable[[], Any]) -> Reading:
    """Measure a call in this process, forgetting the peak that preparing for it made."""
    Path("/proc/self/clear_refs").write_text("5")
    cpu, clock = time.process_time(), time.monotonic()
    answer = work()
    cpu, wall = time.process_time() - cpu, time.monotonic() - clock
    return Reading(cpu, wall, peak_megabytes(os.getpid()), answer)


def isolated(contestant: Callable[..., Reading], *arguments: Any) -> Callable[[], Reading]:
    """Make each run of a contestant take place in a fresh process, on one thread and one core."""

    def run() -> Reading:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _pin) as pool:
            return pool.submit(contestant, *arguments).result()

    return run


def _pin() -> None:
    os.environ.update(_ONE_THREAD)
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def whole_process(*command: Any) -> Reading:
    """Measure a command from its start to its exit. The answer is the lines that it printed."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        clock, peak = time.monotonic(), 0.0
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        with os.fdopen(os.pidfd_open(process.pid)) as ended:
            while not select.select([ended], [], [], 0.01)[0]:
                peak = max(peak, peak_megabytes(process.pid))
        wall = time.monotonic() - clock
        _, process.returncode, usage = os.wait4(process.pid, 0)
        output.seek(0)
        errors.seek(0)
        assert process.returncode == 0, errors.read().decode()
        return Reading(usage.ru_utime + usage.ru_stime, wall, peak, output.read().splitlines())


def now(*workers: Worker) -> Start:
    return Start(cpu_seconds(*workers), time.monotonic())


def first_partition(worker: Worker) -> Start:
    """Wait for our worker to open a partition, and give the moment just before that."""
    before = now(worker)
    while True:
        latest = now(worker)
        if " partition " in worker.log:
            return before
        assert worker.process.poll() is None, worker.log
        before = latest
        time.sleep(0.02)


def since(start: Start, workers: Sequence[Worker], answer: Any) -> Reading:
    """Read workers that have just finished. The peak is that of the largest."""
    end = now(*workers)
    peak = max(peak_megabytes(worker.process.pid) for worker in workers)
    return Reading(end.cpu - start.cpu, end.clock - start.clock, peak, answer)
