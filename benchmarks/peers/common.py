"""What the peers share. Each is a program, whose one argument is a `Task` in JSON.

They run until they are killed, so that their CPU time and memory can be read from outside.
"""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from confluent_kafka import Consumer, Producer

QUANTILES = [0.5, 0.99]
# By default a full queue stops librdkafka's fetching for a second, which starves a quick reader.
PROMPT_FETCHES = {"fetch.queue.backoff.ms": "10"}


@dataclass(frozen=True)
class Shape:
    """How a windowed job groups and cuts its events. Times are in milliseconds."""

    by: str = "site"
    number: str = "ms"
    window: int = 60_000
    steps: int = 1
    iso_times: bool = False

    @property
    def step(self) -> int:
        return self.window // self.steps


@dataclass(frozen=True)
class Task:
    """`records` are all that the topic holds, and `path` is for the peer's state or model."""

    broker: str
    topic: str
    output: str
    records: int
    path: str = ""
    shape: Shape = Shape()

    @classmethod
    def given(cls) -> "Task":
        fields = json.loads(sys.argv[1])
        return cls(**fields | {"shape": Shape(**fields["shape"])})

    def producer(self) -> Producer:
        room = {"queue.buffering.max.messages": 0}  # no limit
        return Producer({"bootstrap.servers": self.broker, "compression.type": "lz4", **room})

    def batches(self, topic: str) -> Iterator[list[Any]]:
        """Read all the records, many at a time."""
        group = {"group.id": f"{self.output}-{topic}", "auto.offset.reset": "earliest"}
        consumer = Consumer({"bootstrap.servers": self.broker, **group, **PROMPT_FETCHES})
        consumer.subscribe([topic])
        messages, left = consumer.consume(1, 600), self.records
        started()
        while left := left - len(messages):
            yield messages
            messages = consumer.consume(min(left, 10_000), 1)
        yield messages
        consumer.close()


@cache
def started() -> None:
    """Call at a record: the clocks run from the first call, so start-up is not timed."""
    print("started", time.process_time(), time.monotonic(), flush=True)


def milliseconds(iso_time: str) -> int:
    return int(datetime.fromisoformat(iso_time).timestamp() * 1000)
