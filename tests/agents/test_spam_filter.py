"""A mail operator's day: import a model, score over HTTP, label by ref, export, roll back."""

import json
import random
import subprocess
import sys
import urllib.error
import urllib.request
from types import SimpleNamespace

import pytest

from faust_sketch import Model
from tests.clients import Client
from tests.cluster import Worker
from tests.web.shop import post_until_kept

PIPELINE = """
name = "{name}"
[classifier.spam]
topic = "{name}.mail"
labels = "{name}.labels"
output = "{name}.scored"
id = "id"
user = "user"
text = ["text"]
"""
TRAINED_ON = 400


def mail(number, is_spam, user="u0"):
    words = random.Random(number).sample(range(300), 20)
    text = " ".join(f"{'offer' if is_spam else 'agenda'}{word}" for word in words)
    return {"id": f"m-{number}", "user": user, "text": text}


def command(*arguments):
    words = [sys.executable, "-m", "faust_sketch", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


def post(worker, body):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    url = f"http://127.0.0.1:{worker.port}/api/spam/score"
    try:
        with urllib.request.urlopen(url, data, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("spam")
    name = f"filter{random.SystemRandom().randrange(10**9)}"
    pipeline, history, model = folder / "p.toml", folder / "history.jsonl", folder / "spam.model"
    pipeline.write_text(PIPELINE.format(name=name))
    rows = ({**mail(n, n % 2, f"u{n % 7}"), "label": n % 2} for n in range(TRAINED_ON))
    history.write_text("\n".join(map(json.dumps, rows)))
    assert command("replay", pipeline, history, "--save-model", model).returncode == 0

    client = Client(broker)
    client.create(f"{name}.mail", 2)
    client.send(f"{name}.mail", [mail(1000 + n, n % 2) for n in range(20)])
    assert command("model", "import", pipeline, model, "--broker", broker).returncode == 0
    with Worker.run(pipeline, broker) as worker:
        worker.wait_until_ready()
        scored = client.tail(f"{name}.scored")
        worker.wait_for(lambda: len(scored.rows()) == 20)
        yield SimpleNamespace(**locals())


def label(site, prediction, value):
    """Send a label by ref, and wait until it has been learnt."""
    version = site.worker.metric("model_version")
    row = {"ref": prediction["ref"], "user": prediction["user"], "label": value}
    site.client.send(f"{site.name}.labels", [row])
    site.worker.wait_for(lambda: site.worker.metric("model_version") > version)


def test_an_imported_model_scores_the_very_first_message(site):
    model = Model.load(site.model)
    for prediction in site.scored.rows():
        number = int(prediction["id"].removeprefix("m-"))
        assert prediction["model_version"] == TRAINED_ON
        assert prediction["score"] == model.score(mail(number, number % 2)).score
        assert prediction["label"] == bool(number % 2)


def test_mail_from_the_topic_is_labelled_by_its_ref(site):
    prediction = next(row for row in site.scored.rows() if row["id"] == "m-1001")
    label(site, prediction, "ham")
    assert post(site.worker, mail(1001, True))[1]["label"] is False
    assert post(site.worker, mail(1001, True, user="u5"))[1]["label"] is True


def test_mail_scored_over_http_is_labelled_by_its_ref(site):
    message = mail(2001, True, user="u1")
    prediction = post_until_kept(site.worker, "spam", message, explain="true")
    assert prediction["label"] is True
    assert prediction["explanation"]["global"]
    label(site, prediction, "ham")
    assert post(site.worker, message)[1]["label"] is False


def test_a_ref_of_another_user_or_of_deleted_mail_is_a_dead_letter(site):
    theirs = post_until_kept(site.worker, "spam", mail(2003, True, user="u2"))["ref"]
    deleted = next(row for row in site.scored.rows() if row["id"] == "m-1000")["ref"]
    site.client.delete_before(f"{site.name}.mail", 0, 1)
    labels = [{"ref": theirs, "user": "u3", "label": 0}, {"ref": deleted, "user": "u0", "label": 1}]
    version = site.worker.metric("model_version")
    site.client.send(f"{site.name}.labels", labels)
    dead = site.client.tail(f"{site.name}.dead-letters")
    site.worker.wait_for(lambda: len(dead.rows()) == 2)
    assert sorted(dead.rows(), key=str) == sorted(labels, key=str)
    assert site.worker.metric("model_version") == version


def test_a_bad_request_is_told_why_and_mail_too_large_to_keep_has_no_ref(site):
    status, answer = post(site.worker, b"[1]")
    assert status == 400
    assert "not a JSON object" in answer["error"]
    status, answer = post(site.worker, {"id": "big", "user": "u0", "text": "offer1 " * 300_000})
    assert (status, answer["ref"]) == (200, None)


def test_a_model_is_exported_and_rolled_back(site):
    message = mail(2005, True, user="u4")
    label(site, post_until_kept(site.worker, "spam", message), "ham")
    exported = site.folder / "live.model"
    assert not command(
        "model", "export", site.pipeline, exported, "--broker", site.broker
    ).returncode
    assert Model.load(exported).score(message).score == post(site.worker, message)[1]["score"]

    assert not command(
        "model", "import", site.pipeline, site.model, "--broker", site.broker
    ).returncode
    site.worker.wait_for(lambda: site.worker.metric("model_version") == TRAINED_ON)
    assert post(site.worker, message)[1]["score"] == Model.load(site.model).score(message).score


def test_a_model_with_other_settings_is_refused(site):
    other = site.folder / "other.model"
    Model.untrained(text=["text"], user="user", bits=12).save(other)
    refusal = command("model", "import", site.pipeline, other, "--broker", site.broker)
    assert refusal.returncode == 1
    assert "bits" in refusal.stderr
