"""One worker is stopped, things happen to Kafka, and another starts."""

import time

import pytest

from tests.agents.job import DAY, HOUR, MINUTE, NEVER_IDLE, PAST, events, start_of

LIVE = int(time.time()) // MINUTE * MINUTE - 5 * MINUTE
STRAYS = {"stray_live": LIVE, "stray_old": PAST}
PLAIN = ["uncommitted", "rewound", "skipped", "narrow", "grown", "expired"]


@pytest.fixture(scope="module")
def operators(shared_job):
    """All but `restored` have counted 10 records when the first worker stops."""
    job, client = shared_job, shared_job.client
    for name, instant in STRAYS.items():
        job.aggregate(name).send(events(1, instant + 2 * HOUR) + events(9, instant))
    for name in PLAIN:
        job.aggregate(name, 2, start="latest" if name == "grown" else None)
    client.grow(job.operators["narrow"].topic, 8)
    client.create(job.operators["narrow"].changelog("sketch"), 5, cleanup_policy="compact")
    restored = job.aggregate("restored", group_by=["user"], idle=NEVER_IDLE, early="off")
    restored.send({"t": PAST, "user": number} for number in range(20_000))
    job.start()
    for name in PLAIN:
        job.operators[name].send(events(10, PAST))
    for operator in job.operators.values():
        operator.expect_outcomes(processed=20_000 if operator is restored else 10)

    job.worker.stop()
    client.admin.delete_consumer_groups([job.name])[job.name].result()
    client.commit(job.name, job.operators["rewound"].topic, {0: 0, 1: 1})
    client.commit(job.name, job.operators["skipped"].topic, {0: 50, 1: 10**6})
    client.grow(job.operators["grown"].topic, 3)
    for name in PLAIN:
        job.operators[name].send(events(96, PAST))
    client.delete_before(job.operators["expired"].topic, 1, 25)
    job.start()
    return job.operators


@pytest.mark.parametrize("name", ["uncommitted", "rewound", "skipped"])
def test_a_worker_resumes_from_the_changelog_whatever_the_groups_offsets(
    shared_job, operators, name
):
    operator = operators[name]

    operator.expect_counts({PAST: 106})
    operator.expect_outcomes(processed=96)
    committed = shared_job.client.committed
    shared_job.expect(lambda: committed(shared_job.name, operator.topic), {0: 53, 1: 53})


@pytest.mark.parametrize(("name", "instant"), STRAYS.items(), ids=list(STRAYS))
def test_a_stray_clock_makes_nothing_late_after_a_restart(operators, name, instant):
    operator = operators[name]

    operator.send(events(10, instant))

    operator.expect_outcomes(processed=10)
    operator.job.expect(lambda: operator.counts().get(instant), 19)


def test_a_restored_window_closes_and_its_state_is_freed(shared_job, operators):
    restored = operators["restored"]
    shared_job.wait_for(lambda: restored.metric("state_bytes", stage="merge") > 200_000)
    assert not restored.output.rows()

    restored.send(events(40, PAST + DAY))

    restored.expect_counts({PAST: 20_000})
    shared_job.wait_for(lambda: 0 < restored.metric("state_bytes", stage="merge") < 50_000)
    assert {start_of(result) for result in restored.output.rows()} == {PAST}


def test_a_changelog_narrower_than_its_source_is_grown(shared_job, operators):
    operators["narrow"].expect_counts({PAST: 106})

    assert shared_job.client.partitions(operators["narrow"].changelog("sketch")) == 8


def test_a_partition_added_while_no_worker_ran_is_read_from_its_start(operators):
    operators["grown"].expect_counts({PAST: 106})


def test_offsets_that_retention_removed_are_reported(shared_job, operators):
    expired = operators["expired"]

    expired.expect_counts({PAST: 86})

    assert expired.metric("lost_offsets_total") == 20
    complaint = f"DATA LOST. Retention removed offsets 5 to 24 of {expired.topic} partition 1"
    assert complaint in shared_job.worker.log
