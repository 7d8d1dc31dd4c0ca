"""Every way of logging in, every way of failing to, and a principal with the fewest rights."""

import base64
import json
import logging
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.agents.job import PAST, Job, error_line, events
from tests.cluster import ROOT, Worker, free_port
from tests.connect.commands import command, lines
from tests.connect.secured import Secured, unsigned_token

WRONG = "wrong-horse-battery"


@pytest.fixture(scope="module")
def cluster(kafka_tools, tmp_path_factory):
    with Secured(tmp_path_factory.mktemp("secured")) as secured:
        secured.start()
        yield secured


@pytest.fixture(scope="module")
def token_url(cluster):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = self.rfile.read(int(self.headers["Content-Length"]))
            login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
            known = (login, form) == (f"app:{cluster.password}", b"grant_type=client_credentials")
            self.send_response(200 if known else 401)
            self.end_headers()
            grant = {"access_token": unsigned_token("root"), "expires_in": "3600"}
            self.wfile.write(json.dumps(grant if known else {"error": login}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token"
        server.shutdown()


def oauth(cluster, **variables):
    return cluster.env(sasl_mechanism="OAUTHBEARER", **variables)


def client(cluster, url, secret):
    return oauth(cluster, oauth_url=url, oauth_client_id="app", oauth_client_secret=secret)


def locked_key(cluster):
    path = cluster.identity("root", password=cluster.password)
    return cluster.env(tls_cert=path, tls_key=path, tls_key_password=cluster.password)


def token_file(cluster):
    (path := cluster.folder / "token").write_text(unsigned_token("root") + "\n")
    return oauth(cluster, oauth_token_file=path, oauth_extensions="logicalCluster=one")


WAYS_IN = {
    "tls": ("TLS", lambda c, _: c.env()),
    "any host": ("MISNAMED", lambda c, _: c.env(tls="any-host")),
    "mutual": ("MUTUAL", lambda c, _: locked_key(c)),
    "plain": ("SASL", lambda c, _: c.login("PLAIN")),
    "plain in the clear": ("CLEAR", lambda c, _: c.login("PLAIN", tls="off", tls_ca=None)),
    "scram 256": ("SASL", lambda c, _: c.login("SCRAM-SHA-256")),
    "scram 512": ("SASL", lambda c, _: c.login("scram-sha-512")),
    "token": ("SASL", lambda c, _: token_file(c)),
    "token service": ("SASL", lambda c, url: client(c, url, c.password)),
}
EXPIRED = unsigned_token("root", -3600)
REFUSALS = {
    "user name or password (PLAIN)": ("SASL", lambda c, _: c.login("PLAIN", sasl_password=WRONG)),
    "password (SCRAM-SHA-512)": (
        "SASL",
        lambda c, _: c.login("SCRAM-SHA-512", sasl_password=WRONG),
    ),
    "refuses the token": ("SASL", lambda c, _: oauth(c, oauth_token=EXPIRED)),
    "answers 401": ("SASL", lambda c, url: client(c, url, WRONG)),
    "127.0.0.1 cannot be reached": ("SASL", lambda c, _: client(c, f"http://{c.closed}", WRONG)),
    "name its authority": ("TLS", lambda c, _: c.env(tls_ca=c.other_ca)),
    "is not trusted": ("SASL", lambda c, _: c.login("PLAIN", tls_ca=None)),
    "a name that is in the certificate": ("MISNAMED", lambda c, _: c.env()),
    "may need a certificate": ("MUTUAL", lambda c, _: c.env()),
    "certificate it trusts": (
        "MUTUAL",
        lambda c, _: c.env(tls_cert=c.identity("root", c.stranger)),
    ),
    "FAUST_SKETCH_TLS=on": ("TLS", lambda c, _: {}),
    "FAUST_SKETCH_TLS=off": ("CLEAR", lambda c, _: c.login("PLAIN")),
    "hangs up without a login": ("SASL", lambda c, _: c.env()),
    "takes no SASL login": ("TLS", lambda c, _: c.login("PLAIN")),
    "does not offer": ("CLEAR", lambda c, _: c.login("SCRAM-SHA-256", tls="off", tls_ca=None)),
    "which the cluster advertises": ("ASTRAY", lambda c, _: {}),
    "may not create": ("SASL", lambda c, _: c.login("SCRAM-SHA-512", "worker")),
}


def send(topic, address, env):
    return command("send", topic, ROOT / "examples/dedupe.jsonl", "--broker", address, env=env)


def assert_no_secret(text, cluster):
    token_start = unsigned_token("root").split(".")[0]
    assert not [secret for secret in (cluster.password, WRONG, token_start) if secret in text]


@pytest.mark.parametrize("way", WAYS_IN)
def test_a_way_in_works_and_logs_no_secret(cluster, token_url, unique_name, way, caplog):
    listener, make_env = WAYS_IN[way]
    caplog.set_level(logging.DEBUG, "aiokafka.conn")

    result = send(unique_name, cluster.address(listener), make_env(cluster, token_url))

    assert result.exit_code == 0, result.output
    assert " sent, 0 rejected" in result.output
    assert "MetadataRequest" in caplog.text
    assert_no_secret(caplog.text + result.output, cluster)


@pytest.mark.parametrize("words", REFUSALS)
def test_a_refusal_is_one_line(cluster, token_url, words):
    listener, make_env = REFUSALS[words]

    result = send("refused", cluster.address(listener), make_env(cluster, token_url))

    assert result.exit_code == 1
    (line,) = result.output.splitlines()
    assert words in line
    assert_no_secret(line, cluster)


def test_a_broker_that_is_down_or_silent(cluster, monkeypatch):
    assert "cannot reach Kafka" in send("any", cluster.closed, {}).output
    both = f"{cluster.closed},{cluster.address('TLS')}"
    assert send("any", both, cluster.env()).exit_code == 0
    assert "FAUST_SKETCH_TLS=on" in send("any", both, {}).output

    monkeypatch.setattr("faust_sketch.agents.greeting._SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "no answer" in send("any", f"127.0.0.1:{silent.getsockname()[1]}", {}).output


def launch(job, cluster, env, *options):
    port = free_port()
    words = ["run", job.write(), "--broker", cluster.address("SASL"), "--port", str(port), *options]
    worker = Worker([sys.executable, "-m", "faust_sketch", *words], port, env=os.environ | env)
    job.worker = job.enter_context(worker)
    return worker


def test_a_verbose_worker_with_a_wrong_password(cluster, tmp_path):
    with Job(cluster.client.broker, tmp_path) as job:
        job.aggregate("any", 0)
        worker = launch(job, cluster, cluster.login("PLAIN", sasl_password=WRONG), "--verbose")

        assert worker.wait_for_exit() == 1
        assert "refuses the user name or password" in worker.log.splitlines()[-1]
        assert "Traceback" not in worker.log
        assert_no_secret(worker.log, cluster)


@pytest.fixture(scope="module")
def prepared(cluster, tmp_path_factory):
    """Every kind of operator, on exactly the topics and the ACLs that were printed."""
    with Job(cluster.client.broker, tmp_path_factory.mktemp("job")) as job:
        job.aggregate("counts", 0, group_by=["user"])
        mail = {"id": "id", "text": ["text"]}
        job.add("classifier", "spam", 0, mail | {"labels": f"{job.name}.labels", "bits": 12})
        job.add("dedupe", "once", 0, {"key": ["id"], "within": "1h"})
        job.add("near_duplicates", "alike", 0, mail | {"within": "1h"})
        job.add("verify_product", "audit", 0, {"id": "id"})
        job.env = cluster.login("SCRAM-SHA-512", "worker")
        job.ask = lambda name, *options, **more: command(
            *name.split(), job.write(), "--broker", cluster.address("SASL"), *options,
            env=job.env, **more
        )  # fmt: skip
        job.unprepared = job.ask("check")
        job.plan = printed(job)
        for topic in job.plan["topics"]:
            job.client.create(topic["name"], topic["partitions"] or 1, **topic["config"])
        cluster.grant(job.plan["acls"])
        yield job


def printed(job, *options):
    result = command("topics", job.write(), "--partitions", 2, "--format", "json", *options)
    return json.loads(result.stdout)


def test_check_names_each_missing_right(cluster, prepared):
    job = prepared
    assert job.unprepared.exit_code == 1
    for right in (f"Read on group {job.name}", "Write on transactional-id", "Delete on topic"):
        assert right in job.unprepared.stdout

    assert job.ask("check").exit_code == 0, job.ask("check").output
    for acl in [each for each in job.plan["acls"] if each["resource"] != "topic"]:
        cluster.revoke(acl)
        (problem,) = lines(job.ask("check"), "problem")
        cluster.grant([acl])
        assert f"{acl['operation']} on {acl['resource']} {acl['name']}" in problem


def test_a_worker_that_may_not_write_its_output_stops_at_once(cluster, prepared):
    output = prepared.operators["counts"].settings["output"]
    acl = {"operation": "Write", "resource": "topic", "name": output, "prefixed": False}
    cluster.revoke(acl)
    try:
        line = error_line(launch(prepared, cluster, prepared.env))
    finally:
        cluster.grant([acl])
    assert f"does not allow Write on topic {output}; grant" in line


def test_a_worker_runs_on_what_was_printed(cluster, prepared):
    job, operators = prepared, prepared.operators
    before = set(job.client.admin.list_topics(timeout=30).topics)
    mail = [{"id": name, "text": "buy these fine pills right now"} for name in ("a", "a", "b")]
    operators["counts"].send(events(10, PAST, user="ann"))
    operators["once"].send([{"id": ["odd"]}])
    for name in ("spam", "once", "alike"):
        operators[name].send(mail)
    job.client.send(f"{job.name}.labels", [mail[0] | {"label": "spam"}])
    operators["audit"].send([{"id": "p", "a": [[2]], "b": [[3]], "c": [[6]]}])

    worker = launch(job, cluster, job.env, "--verbose").wait_until_ready()

    operators["counts"].expect_counts({PAST: 10})
    for name, count in {"spam": 3, "once": 2, "audit": 1}.items():
        job.expect(lambda name=name: len(operators[name].output.rows()), count)
    job.wait_for(operators["alike"].output.rows)
    job.expect(lambda: operators["spam"].metric("model_version"), 1)
    job.expect(lambda: sum(job.client.committed(job.name, operators["counts"].topic).values()), 10)
    operators["once"].dead_letters(1)
    after = set(job.client.admin.list_topics(timeout=30).topics)
    assert all(name.startswith("__") for name in after - before)

    # Sending again takes more rights, and those that are printed are enough.
    assert "does not allow Write" in job.ask("dead-letters resend").output
    plan = printed(job, "--resend")
    job.client.create(plan["topics"][-1]["name"], 1, **plan["topics"][-1]["config"])
    cluster.grant(plan["acls"])
    letter = json.loads(job.ask("dead-letters list", "--json").stdout) | {"value": {"id": "odd"}}
    resent = job.ask("dead-letters resend", "--corrected", "-", "--yes", stdin=json.dumps(letter))
    assert resent.exit_code == 0, resent.output
    job.expect(lambda: len(operators["once"].output.rows()), 3)

    # The principal may not add partitions either.
    job.client.grow(operators["counts"].topic, 3)
    assert worker.wait_for_exit() == 1
    assert f"may not grow {operators['counts'].changelog('sketch')}" in worker.log.splitlines()[-1]
    assert "Authoriz" not in worker.log
    assert_no_secret(worker.log, cluster)


def test_the_script_makes_the_same_topics_and_acls(prepared, tmp_path):
    for tool in ("kafka-topics.sh", "kafka-acls.sh"):
        (tmp_path / tool).write_text(f'#!/bin/sh\necho {tool} "$@"\n')
        (tmp_path / tool).chmod(0o755)
    script = command("topics", prepared.write(), "--partitions", 2, "--format", "shell").stdout
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}

    calls = subprocess.check_output(["sh", "-s", "User:w", "--x"], input=script, env=env, text=True)

    assert calls.count("kafka-topics.sh --x --create") == len(prepared.plan["topics"])
    assert calls.count("--operation") == len(prepared.plan["acls"])
    assert f"--allow-principal User:w --group {prepared.name} --operation Read\n" in calls
