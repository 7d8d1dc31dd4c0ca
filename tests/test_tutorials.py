"""The tutorials' commands are run as written, but for the names of topics and the port."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import validate

from tests.cluster import ROOT, Worker, free_port
from tests.test_docs import blocks


class Tutorial:
    def __init__(self, page, pipeline, folder, broker, name):
        self._port = free_port()
        (folder / "examples").symlink_to(ROOT / "examples")
        text = (ROOT / "docs" / page).read_text()
        text = text.replace("tutorial", name).replace(":6066", f":{self._port}")
        (copy := folder / page).write_text(text.replace("--port 6066", f"--port {self._port}"))
        (folder / pipeline).write_text(*blocks(copy, "toml"))
        self.steps = blocks(copy, "sh")
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = {"PATH": path, "FAUST_SKETCH_BROKER": broker, "no_proxy": "127.0.0.1"}
        self._options = {"cwd": folder, "env": os.environ | environment}

    def run(self, step):
        command = ["bash", "-eo", "pipefail", "-c", step]
        done = subprocess.run(command, capture_output=True, text=True, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, step):
        return Worker(["bash", "-c", f"exec {step}"], self._port, **self._options)


def final_counts(consumer):
    lines = re.findall(r'T(\d\d):\S+ {"site": "(\w+)"} final {"requests": (\d+)', consumer.log)
    return {(hour, site): int(count) for hour, site, count in lines}


def test_consumer_tutorial(tmp_path, broker, unique_name):
    page = Tutorial("tutorial-consumer.md", "traffic.toml", tmp_path, broker, unique_name)
    send, run, consume, straggle = page.steps
    page.run(send)
    with page.start(run) as worker, page.start(consume) as consumer:
        worker.wait_until_ready()
        consumer.wait_for(lambda: sum(final_counts(consumer).values()) == 10_800)
        counts = final_counts(consumer)
        assert len(counts) == 6
        page.run(straggle)
        counts["02", "shop"] += 1
        consumer.wait_for(lambda: final_counts(consumer) == counts)


def test_spam_tutorial(tmp_path, broker, unique_name):
    if not shutil.which("curl"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the tutorial needs curl")
    page = Tutorial("tutorial-spam.md", "spam.toml", tmp_path, broker, unique_name)
    evaluate, train, import_model, run, score, report, score_again = page.steps
    assert page.run(evaluate).split()[:2] == ["global", "personalised"]
    page.run(train)
    page.run(import_model)

    def verdict(step, version):
        prediction = json.loads(page.run(step))
        validate(prediction, json.loads((ROOT / "docs/schemas/prediction.json").read_text()))
        return prediction["model_version"] == version and prediction["ref"] and prediction

    with page.start(run) as worker:
        worker.wait_until_ready().wait_for(lambda: worker.metric("model_version") == 600)
        before = worker.wait_for(lambda: verdict(score, 600))
        assert before["label"] is True
        page.run(report)
        assert worker.wait_for(lambda: verdict(score_again, 601))["score"] < before["score"]
