"""Dead letters are listed once each, and sent again only where nothing is counted twice."""

import asyncio
import json
import time

import pytest

from faust_sketch.agents.resending import Resender
from faust_sketch.agents.transactions import KafkaTransactions
from faust_sketch.agents.worker import connect
from faust_sketch.runtime.topics import pipeline_topics
from faust_sketch.schemas.pipeline import read_pipeline
from tests.agents.job import COUNT, HOUR, PAST, Job, events
from tests.clients import produce
from tests.connect.commands import on

TOTAL = COUNT | {"total": {"op": "sum", "field": "size"}}
STAMP = int(time.time()) // 60 * 60 - 1200


@pytest.fixture(scope="module")
def job(broker, tmp_path_factory):
    """Each operator has rejected something. Then `fixed` lost the measure that was the cause."""
    with Job(broker, tmp_path_factory.mktemp("job")) as job:
        fixed = job.aggregate("fixed", time=None, measures=TOTAL)
        for size in (1, "large", "small"):
            options = {"key": b"\xff", "headers": [("operator", b"mine")]}
            produce(job.producer, fixed.topic, {"size": size}, timestamp=STAMP * 1000, **options)
        shared = job.aggregate("strict", measures=TOTAL)
        job.aggregate("lax", 0, topic=shared.topic)
        shared.send([{"t": PAST, "size": "large"}, b"\xffbroken", {"t": PAST, "size": 1}])
        job.aggregate("late").send([{"t": "soon"}, *events(40, PAST + HOUR), {"t": PAST}])
        job.aggregate("crash").send([{"t": "soon"}])
        job.aggregate("reset").send([{"t": PAST, "size": "large"}])
        job.operators["reset"].settings["measures"] = TOTAL
        compacted = job.aggregate("compacted", 0)
        job.client.create(compacted.topic, 1, cleanup_policy="compact")
        produce(job.producer, compacted.topic, b"broken", key=b"k")
        stamped = job.aggregate("stamped", 0, time=None)
        job.client.create(stamped.topic, 1, message_timestamp_type="LogAppendTime")
        stamped.send([b"broken"])
        job.start()
        counts = {"fixed": 2, "strict": 2, "lax": 1, "late": 2, "crash": 1, "reset": 1}
        for name, count in (counts | {"compacted": 1, "stamped": 1}).items():
            job.operators[name].dead_letters(count)
        job.worker.stop()

        for name in ("fixed", "reset"):
            job.operators[name].settings["measures"] = COUNT
        assert on(job, "reset", "reset", "--yes").exit_code == 0
        for letter in job.tail(f"{job.name}.dead-letters").messages():  # as after a crash
            job.producer.produce(
                letter.topic(), letter.value(), letter.key(), headers=letter.headers()
            )
        job.client.send(f"{job.name}.dead-letters", [b"not a letter"], producer=job.producer)
        job.start()
        yield job


def listed(job, operator):
    result = on(job, "dead-letters list", "--operator", operator, "--json")
    return [json.loads(line) for line in result.stdout.splitlines()]


def resend(job, operator, *options, corrected=None):
    if corrected:
        options += "--corrected", "-"
        corrected = "\n".join(map(json.dumps, corrected))
    return on(job, "dead-letters resend", "--operator", operator, *options, stdin=corrected)


def test_each_letter_is_listed_once(job):
    result = on(job, "dead-letters list")

    assert len(set(result.stdout.splitlines())) == len(result.stdout.splitlines()) == 11
    assert "offset 1: field 'size' is not a number: 'large'" in result.stdout
    assert listed(job, "lax")[0]["value_base64"] == "/2Jyb2tlbg=="


def test_records_count_once_in_their_own_window_however_often_it_is_run(job):
    fixed = job.operators["fixed"]
    assert "2 can be sent" in resend(job, "fixed", "--dry-run").stderr
    assert resend(job, "fixed").exit_code == 1  # nobody said yes
    assert not any(letter["resent"] for letter in listed(job, "fixed"))

    first, second = resend(job, "fixed", "--yes"), resend(job, "fixed", "--yes")

    assert (first.exit_code, first.stderr.splitlines()[-1]) == (0, "2 sent")
    assert (second.exit_code, second.stderr.splitlines()[-1]) == (0, "0 sent")
    assert all(letter["resent"] for letter in listed(job, "fixed"))
    fixed.expect_counts({STAMP: 3})
    job.expect(lambda: len(job.tail(fixed.topic).messages()), 5)
    copy = job.tail(fixed.topic).messages()[-1]
    assert (copy.key(), copy.headers()) == (b"\xff", [("operator", b"mine")])


def test_what_another_operator_counted_is_held_back(job):
    letters = [letter | {"value": {"t": PAST, "size": 2}} for letter in listed(job, "strict")]
    assert "still rejected by strict" in resend(job, "strict", "--yes").stderr

    result = resend(job, "strict", "--yes", corrected=letters)

    assert result.exit_code == 1
    assert "1 held back: not rejected by lax" in result.stderr
    job.operators["strict"].expect_counts({PAST: 2})
    job.operators["lax"].expect_counts({PAST: 3})


def test_what_would_be_late_is_held_back(job):
    letters = [letter | {"value": {"t": PAST}} for letter in listed(job, "late")]

    result = resend(job, "late", "--yes", corrected=letters)

    assert "1 held back: late, and would only be late again" in result.stderr
    assert "1 held back: would now be late for late" in result.stderr
    assert result.stderr.endswith("\n0 sent\n")


@pytest.mark.parametrize(
    ("name", "words"), [("compacted", "replace a newer"), ("stamped", "stamp a")]
)
def test_a_topic_that_a_copy_would_not_suit(job, name, words):
    letters = [letter | {"value": {"t": PAST}} for letter in listed(job, name)]

    result = resend(job, name, "--yes", corrected=letters)

    assert words in result.stderr
    assert result.stderr.endswith("\n0 sent\n")


def test_what_was_read_again_after_a_reset_is_held_back(job):
    job.operators["reset"].expect_counts({PAST: 1})

    result = resend(job, "reset", "--yes")

    assert "1 held back: reset has been reset since" in result.stderr
    assert result.stderr.endswith("\n0 sent\n")


def test_a_crash_and_a_rival_run_send_nothing_twice(job, monkeypatch):
    crash = job.operators["crash"]

    async def die(_):
        raise ConnectionAbortedError

    async def three_runs():
        async with connect(job.client.broker) as kafka:
            resender = Resender(kafka, pipeline_topics(read_pipeline(job.write())))
            plan = await resender.plan("crash", {(crash.topic, 0, 0): b'{"t": %d}' % PAST})
            with monkeypatch.context() as patch:
                patch.setattr(KafkaTransactions, "commit", die)
                with pytest.raises(ConnectionAbortedError):
                    await resender.send(plan)
            return await resender.send(plan), await resender.send(plan)

    assert asyncio.run(three_runs()) == (1, 0)
    crash.send(events(10, PAST))
    crash.expect_counts({PAST: 11})


def test_bad_corrections_are_refused_by_line(job):
    (letter,) = listed(job, "lax")
    for lines, words in [
        ([letter, {"offset": 1}], "line 2: Object missing required field `topic`"),
        ([letter, letter | {"value": "{}"}], "line 2: an earlier line"),
        ([letter | {"offset": 99}], "is not in the dead letters"),
    ]:
        result = resend(job, "lax", "--yes", corrected=lines)
        assert result.exit_code == 1
        assert words in result.stderr
