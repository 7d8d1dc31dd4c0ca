"""A worker that cannot go on says why in one line, with the remedy."""

import socket

import pytest

from tests.agents.job import COUNT, NEVER_IDLE, PAST, error_line, events
from tests.clients import produce
from tests.cluster import Worker, wait_for

DAMAGED = ["chunk", "version", "sketch_deleted", "merge_deleted", "truncated", "refilled"]


def distinct(precision):
    return COUNT | {"users": {"op": "distinct", "field": "user", "precision": precision}}


@pytest.fixture(scope="module")
def stopped(shared_job):
    """Operators that have each counted 10 records."""
    job = shared_job
    for name in [*DAMAGED, "changed", "reset"]:
        job.aggregate(name, measures=distinct(12)).send(events(10, PAST, user="ann"))
    job.start()
    operators = dict(job.operators)
    for operator in operators.values():
        operator.expect_counts({PAST: 10})
    job.refused_reset = job.command("reset", "reset", "--broker", job.client.broker, "--yes")
    job.worker.stop()

    def alone(name):
        job.operators = {name: operators[name]}
        return operators[name]

    return alone


def live_records(job, topic):
    tail, end = job.tail(topic), job.client.ends(topic)[0]
    wait_for(lambda: any(message.offset() == end - 1 for message in tail.messages()))
    newest = {message.key(): message.value() for message in tail.messages()}
    return {key: value for key, value in newest.items() if value}


def tamper(job, topic, manifests, position):
    """Change one byte in each manifest, or else in each chunk."""
    producer = job.client.producer()
    for key, value in live_records(job, topic).items():
        if key.endswith(b"manifest") == manifests:
            changed = bytearray(value)
            changed[position] ^= 0x40
            produce(producer, topic, bytes(changed), key=key)
    producer.flush()


def refusal(job, operator):
    line = error_line(job.launch())
    assert f"faust-sketch reset PIPELINE {operator.name}" in line
    return line


def test_a_damaged_chunk(shared_job, stopped):
    operator = stopped("chunk")
    tamper(shared_job, operator.changelog("merge"), manifests=False, position=-1)

    line = refusal(shared_job, operator)

    assert f"{operator.changelog('merge')} partition 0" in line
    assert "does not match its checksum" in line


def test_state_of_an_unknown_version(shared_job, stopped):
    operator = stopped("version")
    tamper(shared_job, operator.changelog("sketch"), manifests=True, position=4)

    assert "upgrade faust-sketch" in refusal(shared_job, operator)


def test_a_deleted_source_changelog(shared_job, stopped):
    operator = stopped("sketch_deleted")
    shared_job.client.delete(operator.changelog("sketch"))

    assert "lost its checkpoints" in refusal(shared_job, operator)
    assert operator.counts() == {PAST: 10}


def test_a_deleted_merge_changelog_that_the_relay_can_no_longer_rebuild(shared_job, stopped):
    operator = stopped("merge_deleted")
    shared_job.client.delete(operator.changelog("merge"))
    shared_job.client.delete_before(f"{shared_job.name}.{operator.name}.relay", 0, 1)

    assert "has lost records" in refusal(shared_job, operator)


@pytest.mark.parametrize("refilled", [0, 100])
def test_a_source_topic_that_was_made_anew(shared_job, stopped, refilled):
    operator = stopped("refilled" if refilled else "truncated")
    shared_job.client.delete(operator.topic)
    shared_job.client.create(operator.topic, 1)
    operator.send(events(refilled, PAST))

    assert "made anew" in refusal(shared_job, operator)


def test_changed_settings_leave_the_state_as_it_was(shared_job, stopped):
    operator = stopped("changed")
    operator.send(events(5, PAST, user="bob"))

    operator.settings["measures"] = distinct(14)
    line = refusal(shared_job, operator)
    operator.settings["measures"] = distinct(12)
    shared_job.start()

    assert all(words in line for words in ("measures.users", "precision=12", "precision=14"))
    operator.expect_counts({PAST: 15})
    operator.expect_outcomes(processed=5)
    shared_job.worker.stop()


def test_a_reset_waits_for_workers_to_stop_and_then_lets_settings_change(shared_job, stopped):
    job, operator = shared_job, stopped("reset")
    assert job.refused_reset.returncode == 1
    assert "still has 1 worker" in job.refused_reset.stderr
    operator.settings["measures"] = distinct(14)
    operator.send(events(5, PAST, user="bob"))

    reset = job.command("reset", "reset", "--broker", job.client.broker, "--yes")
    assert reset.returncode == 0, reset.stderr
    job.start()

    operator.expect_counts({PAST: 15})
    operator.expect_outcomes(processed=15)
    job.worker.stop()


def test_state_over_the_limit_stops_the_worker_and_loses_nothing(job):
    operator = job.aggregate("big", group_by=["user"], idle=NEVER_IDLE, early="off", max_state_mb=1)
    operator.send({"t": PAST, "user": f"user-{number:040}"} for number in range(30_000))

    assert "raise max_state_mb" in error_line(job.launch())

    operator.settings |= {"max_state_mb": 100, "idle": "1s"}
    job.start()
    operator.expect_counts({PAST: 30_000})


def test_a_changelog_deleted_under_a_running_worker(job):
    operator = job.aggregate("any")
    changelog = operator.changelog("sketch")
    operator.send(events(10, PAST))
    job.start()
    operator.expect_counts({PAST: 10})

    job.client.admin.delete_topics([changelog])[changelog].result()
    job.producer.list_topics(changelog, timeout=30)  # the broker makes it again, its own way
    operator.send(events(10, PAST))

    assert "deleted or cut short while in use" in error_line(job.worker)
    assert "set its cleanup.policy to compact" in error_line(job.launch())


def test_an_unreachable_broker(job):
    job.aggregate("any", 0)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with Worker.run(job.write(), address) as worker:
            assert f"cannot reach Kafka at {address}" in error_line(worker)
            assert len(worker.log.splitlines()) == 1


def test_a_port_in_use(job):
    job.aggregate("any", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = job.command("run", "--broker", job.client.broker, "--port", str(port))

    assert refused.returncode == 1
    (line,) = refused.stderr.splitlines()
    assert f"cannot listen on 127.0.0.1:{port}" in line
