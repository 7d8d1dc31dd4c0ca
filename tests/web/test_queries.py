"""`/api` on two workers, each of which has only a part of the state."""

import time
from types import SimpleNamespace

import pytest

from tests.agents.job import DAY, NEVER_IDLE, PAST, Job, events
from tests.web import shop
from tests.web.shop import GROUPS, USERS, ask, get

MINUTES = 3
BAD = [b"{", {"t": "<i>never</i>"}]


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    with Job(broker, tmp_path_factory.mktemp("queries")) as job:
        hits, spam = shop.add_operators(job)
        plain = job.aggregate("plain", idle=NEVER_IDLE, early="1s", output=hits.settings["output"])
        hopping = job.aggregate("hopping", window="2m", step="1m", sketches=True)
        hits.send([row for minute in range(MINUTES) for row in shop.visits(minute)] + BAD)
        plain.send(events(5, time.time() + DAY))
        hopping.send([{"t": PAST + 60 * minute} for minute in range(4)])
        workers = [job.launch(), job.launch()]
        for worker in workers:
            worker.wait_until_ready()
        job.wait_for(lambda: all(w.samples("lag_records", stage="merge") for w in workers))
        job.expect(lambda: shop.final_counts(workers[0]), [USERS] * len(GROUPS) * MINUTES)
        yield SimpleNamespace(job=job, hits=hits, spam=spam, workers=workers, one=workers[0])


def test_each_worker_has_the_highest_revision_of_every_result(site):
    def published():
        finals = (each for each in site.hits.output.finals() if each["operator"] == "hits")
        return {each["id"]: {k: v for k, v in each.items() if k != "sketches"} for each in finals}

    for worker in site.workers:
        answer = get(worker, "hits/windows")
        assert answer["cut"] == []
        site.job.expect(published, {result["id"]: result for result in answer["results"]})


def test_windows_are_chosen_by_number_range_and_group(site):
    def starts(**asked):
        results = get(site.one, "hits/windows", group="eu", **asked)["results"]
        return [result["start"][14:16] for result in results]

    assert starts(last=2) == ["01", "02"]
    assert starts(from_="2020-01-01T00:01:00Z", to="2020-01-01T00:02:30Z") == ["01"]
    assert starts(last=0) == []


def test_an_open_window_is_shown_beside_another_operators_results(site):
    (result,) = site.job.wait_for(lambda: get(site.one, "plain/windows")["results"])
    assert (result["final"], result["measures"]) == (False, {"n": {"value": 5}})
    assert get(site.one, "plain/windows", open=0)["results"] == []


def test_every_group_can_be_asked_for_by_its_path(site):
    groups = get(site.one, "hits/groups")["groups"]
    assert sorted(each["group"]["site"] for each in groups) == sorted(GROUPS)
    for each in groups:
        (result,) = get(site.one, "hits/windows", group=each["path"], last=1)["results"]
        assert result["group"] == each["group"]
    assert len(get(site.one, "hits/groups", contains="A/B")["groups"]) == 1


def test_a_rollup_counts_each_user_once(site):
    for worker in site.workers:
        answer = get(worker, "hits/rollup", group_by="")
        (total,) = answer["results"]
        assert answer["merged"] == len(GROUPS) * MINUTES
        assert total["measures"]["n"]["value"] == USERS * answer["merged"]
        assert total["measures"]["users"]["value"] == pytest.approx(USERS, rel=0.05)
    pairs = get(site.one, "hits/rollup", group="eu", window="2m", measures="n")["results"]
    assert [each["measures"] for each in pairs] == [{"n": {"value": n}} for n in (1200, 600)]


@pytest.mark.parametrize(("start", "expected"), [({}, 4), ({"from": "2020-01-01T00:00:30Z"}, 3)])
def test_a_rollup_of_hopping_windows_counts_no_record_twice(site, start, expected):
    def total():
        results = get(site.one, "hopping/rollup", **start)["results"]
        return [each["measures"]["n"]["value"] for each in results]

    site.job.expect(total, [expected])


def test_an_item_that_is_not_watched_has_a_frequency(site):
    found = get(site.workers[1], "hits/frequency", item="/1", group="eu", to="2020-01-01T00:02Z")
    assert (found["value"], found["lower"], found["upper"], found["merged"]) == (400, 400, 400, 2)
    assert get(site.one, "hits/frequency", item=shop.MARKUP)["value"] == 600 * len(GROUPS)
    assert get(site.one, "hits/frequency", item="/nowhere")["value"] == 0


@pytest.mark.parametrize(
    ("path", "asked", "status", "words"),
    [
        ("plain/rollup", {}, 409, "set sketches = true"),
        ("plain/frequency", {"item": "x"}, 409, 'op = "frequency"'),
        ("hits/frequency", {}, 400, "add item="),
        ("hits/frequency", {"item": "x", "measure": "visit"}, 400, "visits"),
        ("hits/frequency", {"item": "x", "group": "mars"}, 404, "no result"),
        ("hit/windows", {}, 404, "/api/hits/windows"),
        ("hits/windows", {"grop": "eu"}, 400, "group"),
        ("hits/windows", {"last": "-1"}, 400, "0 to 1000"),
        ("hits/windows", {"last": "9" * 5000}, 400, "0 to 1000"),
        ("hits/windows", {"from": "noon"}, 400, "such as"),
        ("hits/windows", {"from": "2021-01-01", "to": "2020-01-01"}, 400, "swap"),
        ("hits/rollup", {"window": "soon"}, 400, "window"),
        ("hits/rollup", {"group_by": "sight"}, 400, "site"),
        ("spam/try", {"body": b"[]"}, 400, "JSON object"),
        ("spam/try", {"body": b'{"a":' * 100_000}, 400, "JSON object"),
        ("spam/try", {"body": {"subject": "x"}}, 400, "text"),
        ("spam/try", {"body": {"text": "x" * 1_000_000}}, 413, "shorten"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_query_gets_its_remedy(site, path, asked, status, words):
    get(site.one, "spam/model")
    found, content = ask(site.one, path, **asked)
    assert found == status
    assert words in content["error"]


def test_rejects_and_lag_cover_all_partitions(site):
    def lag(worker):
        (ours,) = (
            each for each in get(worker, "lag")["topics"] if each["topic"] == site.hits.topic
        )
        return ours["lag"], sum(each["committed"] or 0 for each in ours["partitions"])

    for worker in site.workers:
        sent = USERS * len(GROUPS) * MINUTES + len(BAD)
        site.job.expect(lambda: lag(worker), (0, sent))  # noqa: B023
        counts = [{"operator": "hits", "outcome": "rejected", "count": 2}]
        site.job.expect(lambda: get(worker, "rejects", last=1)["counts"], counts)  # noqa: B023
        latest = get(worker, "rejects", last=1)["latest"]
        assert [each["topic"] for each in latest] == [site.hits.topic]


def test_every_worker_describes_the_model_and_a_trial_leaves_no_trace(site):
    job, spam = site.job, site.spam
    shop.teach(job, spam, site.workers)
    spam.send(shop.mail(40))
    job.expect(lambda: get(site.one, "spam/verdicts")["scored"], 40)
    flagged_before = [worker.metric("flagged_ratio") for worker in site.workers]
    for worker in site.workers:
        trial = get(worker, "spam/try", {"text": "casino prize", "label": "ham"})
        assert trial["label"] is True
        assert {each["text"] for each in trial["explanation"]["global"]} == {"casino", "prize"}
        model, verdicts = get(worker, "spam/model"), get(worker, "spam/verdicts")
        assert (model["version"], verdicts["scored"], verdicts["flagged"]) == (200, 40, 10)
        assert model["auc"] == sum(each.metric("model_auc") for each in site.workers) > 0.9
    assert [worker.metric("flagged_ratio") for worker in site.workers] == flagged_before
    shop.post_until_kept(site.one, "spam", {"id": "kept", "text": "hello"})
    posted = job.tail(f"{job.name}.spam.posted")
    job.expect(lambda: {row.get("id") for row in posted.rows()}, {"kept"})
