"""What a worker publishes, on its output topics and to monitors."""

import random
import time
from collections import Counter, defaultdict

import pytest

from tests.agents.job import COUNT, DAY, HOUR, MINUTE, NEVER_IDLE, PAST, events, start_of
from tests.clients import produce

MEASURES = COUNT | {
    "total": {"op": "sum", "field": "size"},
    "least": {"op": "min", "field": "size"},
    "most": {"op": "max", "field": "size"},
    "users": {"op": "distinct", "field": "user"},
    "pages": {"op": "top_k", "field": "page", "k": 3},
    "sizes": {"op": "quantiles", "field": "size", "q": [0.5, 0.99]},
}
MAX_SERIES = 40


@pytest.fixture(scope="module")
def operators(shared_job):
    job = shared_job
    job.aggregate("edits", 4, window="1h", group_by=["site"], measures=MEASURES)
    job.aggregate("hopping", 2, window="3m", step="1m", group_by=["site"])
    job.aggregate("stamped", time=None)
    job.aggregate("early", window="1h", early="1s", idle=NEVER_IDLE)
    job.aggregate("watched", 2, group_by=["site"])
    job.aggregate("flood", 2, group_by=["user"], max_series=MAX_SERIES, early="off")
    job.start()
    return job.operators


@pytest.fixture(scope="module")
def edits(operators):
    """Three hours of edits dealt out over four partitions, by window and site."""
    rng = random.Random(1)
    rows = [
        {
            "t": PAST + number * 3 * HOUR // 30_000,
            "site": rng.choices(["en", "de", "日本", None], [30, 5, 1, 1])[0],
            "user": f"user-{rng.randrange(20_000)}",
            "page": f"page-{min(int(rng.paretovariate(1)), 40)}",
            "size": int(rng.lognormvariate(5, 2)) - 20,
        }
        for number in range(30_000)
    ]
    operators["edits"].send(rows)
    operators["edits"].expect_counts(Counter(row["t"] // HOUR * HOUR for row in rows))
    return rows


def test_round_robin_results_equal_the_exact_answers(operators, edits):
    windows = defaultdict(list)
    for row in edits:
        windows[row["t"] // HOUR * HOUR, row["site"]].append(row)
    results = operators["edits"].output.finals()

    assert len(results) == len(windows)
    for result in results:
        rows, measures = windows[start_of(result), result["group"]["site"]], result["measures"]
        sizes = sorted(row["size"] for row in rows)
        totals = [measures[name]["value"] for name in ("n", "total", "least", "most")]
        assert totals == [len(rows), sum(sizes), sizes[0], sizes[-1]]
        users = len({row["user"] for row in rows})
        assert measures["users"]["value"] == pytest.approx(users, rel=0.04)
        pages = Counter(row["page"] for row in rows)
        top = measures["pages"]["items"]
        assert [item["value"] for item in top] == [count for _, count in pages.most_common(3)]
        assert all(item["lower"] <= pages[item["item"]] <= item["upper"] for item in top)
        for q, value in measures["sizes"]["quantiles"].items():
            assert value == pytest.approx(sizes[int(float(q) * (len(sizes) - 1))], rel=0.01)


def test_a_worker_agrees_with_replay(shared_job, operators, edits):
    def by_id(results):
        return {result["id"]: result | {"revision": None} for result in results}

    replayed = shared_job.replay({operators["edits"].topic: edits})

    assert by_id(operators["edits"].output.finals()) == by_id(replayed)


def test_a_result_is_keyed_by_its_id(operators, edits):
    output = operators["edits"].output
    ids = [result["id"] for result in output.rows()]

    assert [message.key().decode() for message in output.messages()][: len(ids)] == ids


def test_an_event_counts_in_every_hopping_window_that_holds_it(operators):
    hopping = operators["hopping"]

    hopping.send(events(1, PAST, site="a") + events(10, PAST + MINUTE, site="a"))
    hopping.send(events(100, PAST + 3 * MINUTE, site="b"))

    counts = {-2: 1, -1: 11, 0: 11, 1: 110, 2: 100, 3: 100}
    hopping.expect_counts({PAST + minute * MINUTE: count for minute, count in counts.items()})


def test_without_a_time_field_kafka_timestamps_choose_the_window(shared_job, operators):
    stamped, producer = operators["stamped"], shared_job.client.producer()
    recent = int(time.time()) // HOUR * HOUR - HOUR  # within the topic's retention

    for second in (0, 59, 60):
        produce(producer, stamped.topic, {"t": PAST}, timestamp=(recent + second) * 1000)
    producer.flush()

    stamped.expect_counts({recent: 2, recent + MINUTE: 1})


def test_early_results_lead_up_to_the_final_one_with_rising_revisions(shared_job, operators):
    early = operators["early"]

    def published():
        rows = [row for row in early.output.rows() if start_of(row) == PAST]
        return [(row["measures"]["n"]["value"], row["final"]) for row in rows]

    early.send(events(1, PAST))
    shared_job.expect(published, [(1, False)])
    early.send(events(1, PAST))
    shared_job.expect(published, [(1, False), (2, False)])
    early.send(events(40, PAST + DAY))
    shared_job.expect(published, [(1, False), (2, False), (2, True)])

    first, second, third = (r["revision"] for r in early.output.rows() if start_of(r) == PAST)
    assert first < second < third


def test_metrics_and_committed_offsets_show_progress(shared_job, operators):
    job, watched = shared_job, operators["watched"]

    watched.send(events(80, PAST + 10 * MINUTE + 40, site="a"))
    watched.send([{"t": PAST}, b"{", b"{"], [1])

    watched.expect_outcomes(processed=80, late=1, rejected=2)
    job.expect(lambda: watched.metric("result", group="a", measure="n"), 80)
    job.expect(lambda: job.client.committed(job.name, watched.topic), {0: 40, 1: 43})
    assert [lag.value for lag in watched.samples("lag_records", stage="sketch")] == [0, 0]
    marks = watched.samples("watermark_seconds", stage="sketch")
    assert [mark.value for mark in marks] == [PAST + 10 * MINUTE] * 2
    assert [capped.value for capped in watched.samples("series_capped")] == [0]
    for name in ("state_bytes", "batch_seconds_count", "checkpoint_seconds_count"):
        assert watched.metric(name, stage="merge") > 0


def test_a_flood_of_groups_meets_the_cap_on_series(shared_job, operators):
    flood, groups = operators["flood"], 100_000

    flood.send({"t": PAST, "user": number} for number in range(groups))

    shared_job.wait_for(lambda: flood.metric("results_total") >= groups)
    assert len(flood.samples("result")) == MAX_SERIES
    assert flood.metric("series_capped") > 0
    flood.expect_counts({PAST: groups})
