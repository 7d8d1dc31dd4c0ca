import pytest

from tests.agents.job import Job


@pytest.fixture
def job(broker, tmp_path):
    with Job(broker, tmp_path) as job:
        yield job
