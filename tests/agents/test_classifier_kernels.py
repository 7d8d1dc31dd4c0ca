"""Classes and a kernel in a worker, and a filter whose mail only ever comes over HTTP."""

import json
import secrets
import urllib.request

import pytest
from msgspec.structs import astuple

from faust_sketch import Model, read_pipeline
from tests.clients import Client
from tests.cluster import Worker
from tests.mailroom import mail, rings
from tests.web.shop import post_until_kept

PIPELINE = """
name = "{name}"

[classifier.ring]
topic = "{name}.points"
labels = "{name}.points.labels"
output = "{name}.points.scored"
id = "id"
vector = "point"
classes = ["inner", "middle", "outer"]
kernel = {{ kind = "rbf", gamma = 1, components = 256 }}
bits = 16

[classifier.spam]
topic = "{name}.mail"
labels = "{name}.mail.labels"
output = "{name}.mail.scored"
id = "id"
text = ["text"]
bits = 16
presume_good_after = "1s"
"""


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    name, path = f"rings{secrets.token_hex(4)}", tmp_path_factory.mktemp("rings") / "p.toml"
    path.write_text(PIPELINE.format(name=name))
    client = Client(broker)
    client.create(f"{name}.points.labels", 1)
    with Worker.run(path, broker) as worker:
        worker.wait_until_ready()
        yield read_pipeline(path), client, worker


def post(worker, operator, message):
    url = f"http://127.0.0.1:{worker.port}/api/{operator}/score"
    with urllib.request.urlopen(url, json.dumps(message).encode(), timeout=60) as response:
        return json.load(response)


def test_a_worker_gives_the_classes_and_scores_of_a_plain_model(site):
    pipeline, client, worker = site
    settings, probe = pipeline.operators["ring"], rings(50, 1)
    names = "id", "vector", "classes", "kernel", "bits"
    model = Model.untrained(**{name: getattr(settings, name) for name in names})
    model.learn(rings(500))
    client.send(settings.labels, rings(500))
    worker.wait_for(lambda: post(worker, "ring", probe[0])["model_version"] == 500)
    client.send(settings.topic, probe)
    scored = client.tail(settings.output)
    worker.wait_for(lambda: len(scored.rows()) == len(probe))
    found = {row["id"]: (row["score"], row["label"], row["ready"]) for row in scored.rows()}
    assert found == {row["id"]: astuple(model.score(row)) for row in probe}

    ref = post_until_kept(worker, "ring", probe[0])["ref"]
    client.send(settings.labels, [{"ref": ref, "label": "outer"}])
    model.learn(probe[0] | {"label": "outer"})
    worker.wait_for(lambda: post(worker, "ring", probe[0])["score"] == model.score(probe[0]).score)


def test_reports_of_spam_alone_make_it_ready_when_mail_is_only_posted(site):
    pipeline, client, worker = site
    settings, good = pipeline.operators["spam"], iter(mail(5000, 1, ["good"]))
    client.send(settings.labels, mail(20, 2, ["spam"]))
    worker.wait_for(lambda: post(worker, "spam", next(good))["ready"])
    assert set(client.ends(settings.output).values()) == {0}
