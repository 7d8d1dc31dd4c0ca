"""A broker inside this process, for the demo: librdkafka's stand-in for Kafka.

It keeps nothing on disk, holds about 5 MB a partition, never compacts, and makes a topic of four
partitions on first mention.
"""

import contextlib
from collections.abc import Iterator

from confluent_kafka import Producer

_ERRORS_ONLY = 3


@contextlib.contextmanager
def embedded_broker() -> Iterator[str]:
    """Run the broker on a free port of loopback, and give its address."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": _ERRORS_ONLY})
    try:
        (broker,) = owner.list_topics(timeout=30).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        del owner  # the broker ends with its last reference
