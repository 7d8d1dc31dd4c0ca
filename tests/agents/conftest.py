import pytest

from tests.agents.job import Job


@pytest.fixture
def job(broker, tmp_path):
    with Job(broker, tmp_path) as job:
        yield job


@pytest.fixture(scope="module")
def shared_job(broker, tmp_path_factory):
    """Starting a worker is slow, so tests that need no restart each get an operator in one."""
    with Job(broker, tmp_path_factory.mktemp("job")) as job:
        yield job
