"""The plugin inside a user's own app, under Faust's own command."""

import contextlib
import json
import os
import sys
import time

import faust
import psutil
import pytest

import faust_sketch
from tests.agents.job import HOUR
from tests.clients import produce
from tests.cluster import ROOT, Worker, free_port, wait_for

CLICKS = [("ann", "/a"), ("bob", "/a"), ("ann", "/a"), ("ann", "/b")]


def free_pair():
    """Faust's port, if the plugin's, which is 1000 above it, is free too."""
    with contextlib.suppress(OSError, OverflowError):
        return free_port(free_port() + 1000) - 1000


def launch(job, broker):
    port = wait_for(free_pair)
    environment = {
        "APP_NAME": job.name,
        "FAUST_SKETCH_BROKER": broker,
        "PYTHONPATH": str(ROOT / "examples"),
    }
    command = [sys.executable, "-m", "faust", "-A", "plugin_app", "worker", "--web-port", str(port)]
    worker = Worker(command, port + 1000, cwd=job.folder, env=os.environ | environment)
    job.worker = job.enter_context(worker)
    return worker


def ask_faust(worker, path):
    return json.loads(worker.get(path, worker.port - 1000) or "null")


def click(job, clicks):
    producer, hour_ago = job.client.producer(), (int(time.time()) - HOUR) * 1000
    for user, page in clicks:
        produce(producer, f"{job.name}.clicks", {"user": user, "page": page}, timestamp=hour_ago)
    producer.flush()


@pytest.fixture(scope="module")
def worker(shared_job):
    shared_job.client.create(f"{shared_job.name}.clicks", 1)
    click(shared_job, CLICKS)
    return launch(shared_job, shared_job.client.broker).wait_until_ready()


def test_an_operator_and_the_apps_own_agent_both_get_every_record(shared_job, worker):
    def traffic():
        return {
            row["group"]["page"]: [
                row["measures"][name]["value"] for name in ("clicks", "visitors")
            ]
            for row in shared_job.tail(f"{shared_job.name}.traffic").finals()
        }

    shared_job.expect(traffic, {"/a": [3, 2], "/b": [1, 1]})
    for user, page in dict(CLICKS).items():
        shared_job.expect(lambda user=user: ask_faust(worker, f"/table/last_page/{user}/"), page)


def test_a_topic_that_the_app_declares_is_made_its_way_and_feeds_its_agent(shared_job, worker):
    assert shared_job.client.partitions(f"{shared_job.name}.traffic") == 2
    worker.wait_for(lambda: "/a had 2 visitors" in worker.log)


def test_faust_routes_show_none_of_the_state(shared_job, worker):
    changelog = shared_job.tail(f"{shared_job.name}.by_page.merge.changelog")
    worker.wait_for(lambda: len(changelog.messages()) > 1)
    keys = {message.key().decode() for message in changelog.messages()}

    assert "by_page.merge" in [table["name"] for table in ask_faust(worker, "/table/")]
    assert not any(ask_faust(worker, f"/table/by_page.merge/{key}/") for key in keys)
    assert "faust_sketch" not in worker.get("/metrics", worker.port - 1000)


def test_both_servers_listen_on_loopback_alone(worker):
    sockets = psutil.Process(worker.process.pid).net_connections()

    listening = {tuple(each.laddr) for each in sockets if each.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", worker.port), ("127.0.0.1", worker.port - 1000)}


def test_stopping_the_app_checkpoints_first(shared_job, worker):
    job, relay = shared_job, f"{shared_job.name}.by_page.relay"
    results = job.tail(f"{job.name}.traffic")
    click(job, [("cat", "/c")])
    job.wait_for(lambda: {"page": "/c"} in [row["group"] for row in results.finals()])
    merged = len(job.wait_for(job.tail(relay).messages))

    worker.stop()

    assert job.client.committed(job.name, relay)[0] >= merged
    assert "Traceback" not in worker.log


def test_state_that_cannot_be_used_stops_the_app_with_the_remedy(job):
    changelog = f"{job.name}.by_page.sketch.changelog"
    job.client.create(changelog, 1, cleanup_policy="compact")
    produce(job.producer, changelog, b"a value", key="someone else's")
    job.producer.flush()

    worker = launch(job, job.client.broker)

    assert worker.wait_for_exit() != 0
    assert "faust-sketch reset" in worker.log


def test_attaching_twice_is_refused():
    app = faust.App("twice")
    settings = faust_sketch.Aggregate(
        topic="in", output="out", window="1m", measures={"n": faust_sketch.Count()}
    )
    faust_sketch.attach(app, {"first": settings})

    with pytest.raises(faust_sketch.SketchError, match="pass all operators in one call"):
        faust_sketch.attach(app, {"second": settings})
