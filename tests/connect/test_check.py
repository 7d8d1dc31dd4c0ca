"""`check` finds what would go wrong and changes nothing. A worker finds the worst of it too."""

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec

from tests.agents.job import COUNT, PAST, error_line, events
from tests.clients import produce
from tests.connect.commands import command, lines, on
from tests.registry import StandIn

USERS = COUNT | {"users": {"op": "distinct", "field": "usr"}}


def ends(job):
    """Where every partition of the job's topics ends."""
    admin = job.client.admin
    places = {
        TopicPartition(name, partition): OffsetSpec.latest()
        for name, topic in admin.list_topics(timeout=30).topics.items()
        if name.startswith(job.name)
        for partition in topic.partitions
    }
    return {place: found.result().offset for place, found in admin.list_offsets(places).items()}


def only(result, level):
    found = lines(result, level)
    assert len(found) == 1, result.output
    assert result.exit_code == bool(lines(result, "problem"))
    return found[0]


def test_without_a_broker_the_file_is_checked_and_memory_is_foreseen(tmp_path):
    path = tmp_path / "pipeline.toml"
    text = 'name = "a"\n[dedupe.b]\ntopic = "c"\noutput = "d"\nkey = ["id"]\nwithin = "1h"\n'
    path.write_text(text + "expected = 1_000_000_000")
    assert "raise max_state_mb" in only(command("check", path), "warning")

    path.write_text(text + "expectd = 1")
    result = command("check", path)
    assert result.exit_code == 1
    assert "did you mean 'expected'?" in result.output


def test_a_sound_pipeline_passes_and_nothing_is_created(job):
    job.aggregate("a", 2, group_by=["user"]).send(events(50, PAST, user="ann"))
    before = ends(job)

    result = on(job, "check")

    assert "0 problem(s), 0 warning(s)" in result.stdout
    assert "takes all 50 recent" in result.stdout
    assert "for the sample's 1 group(s)" in result.stdout
    assert ends(job) == before


def test_a_misspelt_topic_is_named_and_not_created(job):
    operator = job.aggregate("a")
    operator.settings["topic"] += "n"

    assert f"did you mean {operator.topic!r}?" in only(on(job, "check"), "problem")
    assert not job.client.partitions(operator.settings["topic"])


def test_rejected_and_late_records_are_shown_as_text(job):
    operator = job.aggregate("a")
    operator.send([*events(40, PAST + 3600), {"t": PAST}, {"t": "\x1b[2J"}])

    result = on(job, "check")
    rejects, late = lines(result, "warning")
    assert "rejects 1 of 42" in rejects
    assert "offset 41: field 't' is not an ISO" in rejects
    assert "offset 40: late" in late
    assert "\x1b" not in result.stdout

    operator.send([b"\x00not json"] * 50)
    assert "rejects 51 of 92" in only(on(job, "check"), "problem")


def test_avro_headers_and_filters_are_read_as_a_worker_reads_them(job):
    registry = job.enter_context(StandIn())
    schema = {"type": "record", "name": "Hit", "fields": [{"name": "user", "type": "string"}]}
    value = registry.add("AVRO", schema) + b"\x06ann"
    settings = {"format": "avro", "registry": registry.address, "time": None}
    operator = job.aggregate("a", group_by=["user", "$headers.site"], **settings)
    produce(job.producer, operator.topic, value, headers=[("site", b"eu")])
    job.producer.flush()
    assert "takes all 1 recent" in on(job, "check").stdout

    operator.settings |= {"group_by": ["$headers.sit"], "where": {"usr": "ann"}}
    header, field = lines(on(job, "check"), "problem")
    assert "did you mean '$headers.site'?" in header
    assert "did you mean 'user'?" in field


def test_retention_and_size_limits(job):
    labels = f"{job.name}.labels"
    operator = job.add("classifier", "spam", 0, {"labels": labels, "text": ["text"], "bits": 12})
    job.client.create(operator.topic, 1, retention_ms=86_400_000)
    job.client.create(labels, 1)
    job.client.create(operator.settings["output"], 1, max_message_bytes=10_000)
    operator.send([{"text": "hello"}])
    job.client.send(labels, [{"text": "hello", "label": "ham"}])

    result = on(job, "check")

    assert "keeps records for 24 h" in only(result, "warning")
    assert "max.message.bytes=10000" in only(result, "problem")


@pytest.mark.parametrize(
    ("topic", "config", "words"),
    [
        ("a.merge.changelog", {"cleanup_policy": "compact,delete"}, "cleanup.policy to compact"),
        ("a.relay", {}, "retention.ms to -1"),
        ("a.relay", {"retention_ms": -1, "retention_bytes": 10**9}, "retention.bytes to -1"),
        ("a.relay", {"retention_ms": -1, "cleanup_policy": "compact"}, "policy to delete"),
        ("dead-letters", {"cleanup_policy": "compact"}, "policy to delete"),
    ],
)
def test_a_topic_that_would_lose_records(job, topic, config, words):
    job.aggregate("a")
    job.client.create(f"{job.name}.{topic}", 1, **config)

    problem = only(on(job, "check"), "problem")

    assert f"{job.name}.{topic} has " in problem
    assert words in problem
    if not config:
        assert error_line(job.launch()).removeprefix("Error: ") in problem


def test_a_misspelt_field_and_stored_state(job):
    operator = job.aggregate("a", 2, measures=USERS)
    operator.send(events(10, PAST, user="ann"))
    complaint = "no record has the field 'usr'; did you mean 'user'?"
    assert complaint in only(on(job, "check"), "problem")

    worker = job.start()
    job.expect(lambda: operator.metric("absent_field", field="usr"), 1)
    assert worker.log.count(complaint) == 1
    operator.send(events(2, PAST, usr="bob"))
    job.expect(lambda: operator.metric("absent_field", field="usr"), 0)
    operator.expect_counts({PAST: 12})

    assert "a sketch: 2 partition(s) restore" in on(job, "check").stdout
    operator.send(events(2, PAST))
    operator.expect_counts({PAST: 14})
    assert operator.metric("fenced_total") == 0
    worker.stop()

    operator.send(events(4, PAST, usr="bob"), [0])
    job.client.delete_before(operator.topic, 0, 9)
    job.client.grow(operator.topic, 3)
    before = ends(job)
    result = on(job, "check")
    assert "retention removed offsets 7 to 8" in only(result, "warning")
    assert "a worker will add the others" in result.stdout
    operator.settings["window"] = "2m"
    problems = lines(on(job, "check"), "problem")
    assert len(problems) == 2
    assert all("was made with window" in problem for problem in problems)
    assert ends(job) == before
