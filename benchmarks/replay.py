"""`replay` of the standard job from JSON Lines, beside DuckDB, both as whole processes."""

import sys
from collections.abc import Iterator
from functools import partial

from benchmarks import answers, job, windows
from benchmarks.bench import Bench
from benchmarks.measure import whole_process
from benchmarks.page import Row

EVENTS = 5_000_000


def run(bench: Bench) -> Iterator[Row]:
    count = bench.size(EVENTS)
    file = job.file_of(job.events(count))
    exact = windows.exact(windows.REQUESTS, job.events, count)
    command = *job.COMMAND, "replay", job.pipeline(job.new_name(), "requests")
    whole_process(*command, job.file_of(job.events(100)))  # fills the cache of kernels

    def check(ours: list[bytes], theirs: list[bytes]) -> str:
        exact.check(answers.theirs(theirs), answers.DUCKDB_ERRORS)
        return exact.check(answers.ours(ours))

    yield bench.compare(
        "replay of JSON Lines",
        "DuckDB",
        target=1,
        items=count,
        ours=partial(whole_process, *command, file),
        theirs=partial(whole_process, sys.executable, "-m", "benchmarks.peers.with_duckdb", file),
        check=check,
    )
    file.unlink()
