"""The standard job: web requests of about 141 bytes, in one-minute windows by site."""

import itertools
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from tests.clients import Client

PARTITIONS = 4
SITES = 20
CLOSING_EVENTS = 20  # in each partition
START = 1_700_000_040_000
CLOSING_TIME = START + 400 * 86_400_000
EVENTS_PER_SECOND = 5000
COMMAND = sys.executable, "-m", "faust_sketch"

MEASURES = """
requests = { op = "count" }
users = { op = "distinct", field = "user" }
pages = { op = "top_k", field = "page", k = 10 }
latency = { op = "quantiles", field = "ms", q = [0.5, 0.99] }
"""

_FOLDER = tempfile.TemporaryDirectory()
_PREFIX = f"bench-{uuid.uuid4().hex[:8]}"
_numbers = itertools.count()


def new_name() -> str:
    return f"{_PREFIX}-{next(_numbers)}"


def delete_topics(client: Client) -> None:
    """Delete those whose names hold one from `new_name`, the workers' own included."""
    if topics := [topic for topic in client.admin.list_topics().topics if _PREFIX in topic]:
        for deletion in client.admin.delete_topics(topics).values():
            deletion.result()


def scratch_file(name: str) -> Path:
    return Path(_FOLDER.name, name)


def file_of(lines: Iterable[bytes], ending: str = "jsonl") -> Path:
    path = scratch_file(f"{new_name()}.{ending}")
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)
    return path


def events(count: int, sites: int = SITES, first: int = 0) -> Iterator[bytes]:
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


def fill(client: Client, topic: str, rows: Iterable[bytes], partitions: int = PARTITIONS) -> None:
    """Make a topic, and spread rows over it round-robin, compressed with lz4."""
    client.create(topic, partitions)
    client.send(topic, rows, compression_type="lz4")


def withheld(client: Client, topic: str, rows: Iterable[bytes]) -> Callable[[], None]:
    """Send rows in a transaction, and give its commit: running readers then get a whole backlog."""
    producer = client.producer(
        compression_type="lz4", transactional_id=new_name(), transaction_timeout_ms=600_000
    )
    producer.init_transactions()
    producer.begin_transaction()
    client.send(topic, rows, producer=producer)
    return producer.commit_transaction


def closing_events(partitions: int = PARTITIONS) -> list[bytes]:
    """Enough events from a later year that every earlier window closes at once."""
    return [b'{"time":%d}' % CLOSING_TIME] * CLOSING_EVENTS * partitions


def close_windows(client: Client, topic: str) -> None:
    client.send(topic, closing_events(client.partitions(topic)))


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


def classifier_pipeline(name: str, inputs: str = 'text = ["text"]') -> Path:
    path = scratch_file(f"{name}.toml")
    path.write_text(
        f'name = "{name}"\n[classifier.spam]\ntopic = "{name}.mail"\nlabels = "{name}.labels"\n'
        f'output = "{name}.scored"\nid = "id"\nuser = "user"\n{inputs}\n'
    )
    return path
