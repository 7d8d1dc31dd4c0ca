"""Two workers are replaced in turn by two with other settings."""

from tests.agents.job import COUNT, MINUTE, PAST, events, start_of


def owned(worker, operator):
    return len(worker.samples("lag_records", operator=operator, stage="sketch"))


def test_a_measure_and_an_operator_are_added_without_losing_state(job):
    kept = job.aggregate("kept", 4, group_by=["site"])
    rows = [{"t": PAST, "site": site, "size": 2} for site in range(10)] * 4
    workers = [job.launch(), job.launch()]
    job.wait_for(lambda: [owned(worker, "kept") for worker in workers] == [2, 2])
    kept.send(rows)
    kept.expect_counts({PAST: 40})

    kept.settings["measures"] = COUNT | {"total": {"op": "sum", "field": "size"}}
    added = job.aggregate("added", 0, topic=kept.topic)
    for sent in (80, 120):
        workers.pop(0).stop()
        workers.append(job.start())
        kept.send(rows)
        kept.expect_counts({PAST: sent})
        added.expect_counts({PAST: sent})
    job.wait_for(lambda: [owned(worker, "added") for worker in workers] == [2, 2])
    kept.send(rows + events(3, PAST + MINUTE, site=0, size=2))

    kept.expect_counts({PAST: 160, PAST + MINUTE: 3})
    totals = [(start_of(row), row["measures"]["total"]) for row in kept.output.finals()]
    assert [total.get("partial") for start, total in totals if start == PAST] == [True] * 10
    assert [total for start, total in totals if start > PAST] == [{"value": 6}]
