import os
import uuid

import pytest

from tests.cluster import BROKER_VARIABLE, any_broker, missing_tools


@pytest.fixture(scope="session")
def kafka_tools():
    if missing := missing_tools():
        reason = f"Apache Kafka needs Java 17 and Maven; not found: {', '.join(missing)}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def broker(request):
    """The address of a real Apache Kafka."""
    if not os.environ.get(BROKER_VARIABLE):
        request.getfixturevalue("kafka_tools")
    with any_broker("log.cleaner.backoff.ms=250") as address:  # a test waits for compaction
        yield address


@pytest.fixture
def unique_name():
    return f"t{uuid.uuid4().hex[:10]}"
