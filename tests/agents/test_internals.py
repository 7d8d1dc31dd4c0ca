"""What `agents/internals.py` assumes of Faust and aiokafka, tried on a bare app."""

import asyncio
import ssl
from types import SimpleNamespace

import faust
import pytest
from aiokafka import TopicPartition

from faust_sketch.agents.internals import Group, client_options, exempt_from_recovery
from faust_sketch.agents.kafka import Kafka
from tests.cluster import wait_for


@pytest.fixture(scope="module")
def scene(shared_job):
    """A running app with an agent, and a table whose changelog already has a record."""
    job = shared_job
    changelog, read, unread = (f"{job.name}.{name}" for name in ("changelog", "read", "unread"))
    for topic in (changelog, read, unread):
        job.client.create(topic, 2)
    job.client.send(changelog, [b"1"])
    verified = []

    class Table(faust.Table):
        async def on_rebalance(self, assigned, *_, **__):
            partitions = {tp.partition for tp in assigned if tp.topic == changelog}
            await scene.group.stop_fetching(changelog, partitions)
            scene.assigned = partitions

    async def drain(stream):
        async for _ in stream:
            pass

    async def start():
        app = scene.app = faust.App(
            job.name,
            broker=f"kafka://{job.client.broker}",
            datadir=job.folder,
            web_enabled=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            consumer_metadata_max_age_ms=10**9,
        )
        topic = app.topic(changelog, key_type=bytes, value_type=bytes, acks=False)
        scene.table = app.tables.add(Table(app, name="state", changelog_topic=topic))
        exempt_from_recovery(app, changelog)
        app.agent(app.topic(read))(drain)
        app.consumer.verify_event_path = lambda _, tp: verified.append(tp.topic)
        scene.group = Group(app, [changelog])
        await app.start()

    with asyncio.Runner() as runner:

        def until(condition):
            runner.run(asyncio.to_thread(wait_for, condition))

        scene = SimpleNamespace(changelog=changelog, read=read, unread=unread, verified=verified)
        scene.run, scene.until, scene.assigned = runner.run, until, None
        runner.run(start())
        until(lambda: scene.assigned and not scene.app.rebalancing)
        yield scene
        runner.run(scene.app.stop())


def test_an_exempt_changelog_is_assigned_but_not_recovered(scene):
    assert scene.assigned >= {0, 1}
    assert not scene.app.tables.recovery.active_tps
    assert scene.changelog not in scene.app.tables.changelog_topics  # those get standbys


def test_recovery_does_not_resume_a_changelog_that_was_stopped(scene):
    paused = scene.app.consumer._thread._consumer.paused()

    assert paused == {TopicPartition(scene.changelog, partition) for partition in scene.assigned}


def test_only_changelogs_are_spared_the_check_for_stuck_partitions(scene):
    scene.run(scene.app.consumer.verify_all_partitions_active())

    assert set(scene.verified) == {scene.read}


def test_faust_tells_which_topics_its_agents_read(scene):
    assert scene.group.is_read_by_app(scene.read)
    assert not scene.group.is_read_by_app(scene.unread)


def test_offsets_and_notes_are_committed_without_a_subscription(shared_job, scene):
    scene.run(scene.group.commit({(scene.unread, 1): (7, "a note")}))

    assert shared_job.client.committed(shared_job.name, scene.unread) == {1: 7}
    assert scene.run(scene.group.notes(scene.unread, 2)) == {1: "a note"}


def test_a_grown_changelog_is_assigned_before_the_metadata_expires(shared_job, scene):
    shared_job.client.grow(scene.changelog, 3)

    scene.group.notice_new_partitions()

    scene.until(lambda: scene.assigned == {0, 1, 2})


def test_the_apps_brokers_and_credentials_suit_aiokafka():
    async def options_of(app):
        options = client_options(app)
        await Kafka(options).stop()
        return options

    context = ssl.create_default_context()
    credentials = faust.SASLCredentials(username="user", password="secret", ssl_context=context)
    brokers = ["kafka://127.0.0.1", "kafka://127.0.0.1:9093"]

    options = asyncio.run(
        options_of(faust.App("a", broker=brokers, broker_credentials=credentials))
    )

    assert options["bootstrap_servers"] == ["127.0.0.1:9092", "127.0.0.1:9093"]
    assert (options["security_protocol"], options["ssl_context"]) == ("SASL_SSL", context)
    assert (options["sasl_plain_username"], options["sasl_plain_password"]) == ("user", "secret")
