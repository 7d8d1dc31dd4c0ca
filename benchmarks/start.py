"""How long the commands take when there is next to nothing to do."""

import os
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from benchmarks import answers, job, measure
from benchmarks.bench import Bench, figure
from benchmarks.measure import Reading, Start, whole_process
from benchmarks.page import Row
from tests.clients import Client
from tests.cluster import Worker


def run(bench: Bench) -> Iterator[Row]:
    rows = job.file_of(job.events(100))
    replay = partial(whole_process, *job.COMMAND, "replay", job.pipeline("small", "in"), rows)
    assert answers.total(answers.ours(replay().answer)) == 100  # and the cache is now warm
    cases = {
        "`--help`": (partial(whole_process, *job.COMMAND, "--help"), 0.3),
        "a warm `replay` of 100 rows": (replay, 1.5),
        "a worker's first ever start, until it is ready": (partial(_cold_start, bench.client), 30),
    }
    for what, (contestant, target) in cases.items():
        (reading,), _ = bench.alternate(contestant)
        yield {"what": what, "measured": f"{figure(reading.wall)} s", "target": f"{target} s"}


def _cold_start(client: Client) -> Reading:
    """With an aggregate and a classifier, and no kernel in the cache."""
    name = job.new_name()
    classifier = job.classifier_pipeline(name).read_text().split("\n", 1)[1]
    path = job.pipeline(name, f"{name}.requests")
    path.write_text(path.read_text() + classifier)
    for topic in ("requests", "mail", "labels"):
        client.create(f"{name}.{topic}", 1)
    with tempfile.TemporaryDirectory() as cache:
        start = Start(0, time.monotonic())
        with Worker.run(path, client.broker, env=os.environ | {"NUMBA_CACHE_DIR": cache}) as worker:
            return measure.since(start, [worker.wait_until_ready()], None)
