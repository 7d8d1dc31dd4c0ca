"""The standard job: web requests of about 141 bytes, in one-minute windows by site."""

import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.clients import Client, produce

PARTITIONS = 4
CLOSING_EVENTS = 20 * PARTITIONS
START = 1_700_000_040_000
EVENTS_PER_SECOND = 5000

MEASURES = """
requests = { op = "count" }
users = { op = "distinct", field = "user" }
pages = { op = "top_k", field = "page", k = 10 }
latency = { op = "quantiles", field = "ms", q = [0.5, 0.99] }
"""

_FOLDER = tempfile.TemporaryDirectory()


def new_name() -> str:
    return f"bench-{uuid.uuid4().hex[:8]}"


def scratch_file(name: str) -> Path:
    return Path(_FOLDER.name, name)


def events(count: int, sites: int = 20, first: int = 0) -> Iterator[bytes]:
    """Uniform sites, a million users, Zipf pages and log-normal latencies."""
    random = np.random.default_rng(first)
    for start in range(first, first + count, 100_000):
        size = min(100_000, first + count - start)
        columns = (
            START + np.arange(start, start + size) * 1000 // EVENTS_PER_SECOND,
            random.integers(sites, size=size),
            random.integers(1_000_000, size=size),
            random.zipf(1.2, size) % 100_000,
            random.lognormal(3, 1, size),
            random.integers(50_000, size=size),
        )
        template = (
            b'{"time":%d,"site":"site-%d","user":"user-%d","page":"/products/%d","ms":%.2f,'
            b'"session":"s-%d","method":"GET","status":200}'
        )
        yield from map(template.__mod__, zip(*(column.tolist() for column in columns), strict=True))


def fill(client: Client, topic: str, rows: Iterator[bytes]) -> None:
    """Make a topic, and spread rows over it round-robin, compressed with lz4."""
    client.create(topic, PARTITIONS)
    client.send(topic, rows, compression_type="lz4")


def close_windows(client: Client, topic: str) -> None:
    """Send enough events from a later year that every earlier window closes at once."""
    producer = client.producer()
    for number in range(CLOSING_EVENTS):
        produce(producer, topic, {"time": START + 400 * 86_400_000}, partition=number % PARTITIONS)
    producer.flush()


def pipeline(
    name: str,
    topic: str,
    settings: str = 'window = "1m"',
    by: str = "site",
    measures: str = MEASURES,
) -> Path:
    """Write a pipeline file that leaves everything else at its default."""
    path = scratch_file(f"{name}.toml")
    path.write_text(
        f'name = "{name}"\n[aggregate.job]\ntopic = "{topic}"\noutput = "{name}.out"\n'
        f'time = "time"\ngroup_by = ["{by}"]\n{settings}\n[aggregate.job.measures]\n{measures}'
    )
    return path
