import json
import random

import numpy as np
import pytest
from click.testing import CliRunner

from faust_sketch.cli.evaluate import evaluate
from faust_sketch.errors import InputError, SettingsError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier import evaluation
from tests.mailroom import Mailroom, batch_of, mail, predictions, scores, settings

PIPELINE = """
name = "shop"
[classifier.spam]
topic = "mail"
labels = "labels"
output = "scored"
id = "id"
user = "user"
text = ["text"]
bits = 16
"""

# Half of the users call the newsletter spam.
ROWS = mail(600) + [row | {"label": int(row["user"] < "user4")} for row in mail(600, 1, ["news"])]
random.Random(0).shuffle(ROWS)


def run(tmp_path, rows, *options):
    (tmp_path / "p.toml").write_text(PIPELINE)
    (tmp_path / "mail.jsonl").write_text("\n".join(map(json.dumps, rows)))
    paths = [str(tmp_path / name) for name in ("p.toml", "mail.jsonl")]
    return CliRunner().invoke(evaluate, [*paths, *options])


@pytest.mark.parametrize(("name", "user"), [("global", None), ("personalised", "user")])
def test_the_measures_are_those_of_replays_predictions(name, user):
    Mailroom(user=user).operator.replay(False).feed("mail", batch_of(ROWS), effects := Effects())
    given = np.array(scores(predictions(effects)))
    verdicts = np.array([each["label"] for each in predictions(effects)])
    spam = np.array([row["label"] == 1 for row in ROWS])
    result = evaluation.evaluate(settings(), [batch_of(ROWS[:7]), batch_of(ROWS[7:])]).results[name]
    pairs = np.sign(given[spam, None] - given[~spam])
    bar = np.sort(given[~spam])[::-1][(~spam).sum() // 100]
    assert result.quality.auc == pytest.approx((pairs.mean() + 1) / 2)
    assert result.quality.log_loss == pytest.approx(-np.log(abs(~spam - given)).mean())
    assert result.quality.precision == pytest.approx((verdicts & spam).sum() / verdicts.sum())
    assert result.quality.recall == pytest.approx((verdicts & spam).sum() / spam.sum())
    assert result.quality.missed_at_one_percent == pytest.approx((given[spam] <= bar).mean())
    lengths = np.diff(result.labels_seen, prepend=0)
    assert np.average(result.log_losses, weights=lengths) == pytest.approx(result.quality.log_loss)


def test_it_prints_global_beside_personalised(tmp_path):
    result = run(tmp_path, [*ROWS, ROWS[0] | {"label": None}])
    header, _, auc, *_ = (line.split() for line in result.stdout.splitlines())
    assert result.exit_code == 0
    assert header == ["global", "personalised"]
    assert float(auc[1]) + 0.05 < float(auc[2])
    assert "1200 labelled, 1 unlabelled, 0 rejected" in result.stderr


def test_a_rejected_row_is_named_after_the_report(tmp_path):
    result = run(tmp_path, [ROWS[0], ROWS[1] | {"label": "maybe"}])
    assert result.exit_code == 1
    assert "log loss" in result.stdout
    assert "line 2: field 'label'" in result.stderr


def test_a_file_without_labels_is_refused(tmp_path):
    result = run(tmp_path, [{"id": 1, "user": "a", "text": "hi", "lable": 1}])
    assert isinstance(result.exception, InputError)
    assert "did you mean 'lable'" in result.stderr


def test_it_draws_curves(tmp_path):
    pytest.importorskip("matplotlib")
    assert run(tmp_path, ROWS, "--plot", str(tmp_path / "curves.txt")).exit_code == 2
    assert run(tmp_path, ROWS, "--plot", str(tmp_path / "curves.png")).exit_code == 0
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_a_topic_picks_one_of_several_classifiers(tmp_path):
    other = PIPELINE.partition("[classifier.spam]")[2].replace('"mail"', '"posts"')
    (tmp_path / "p.toml").write_text(f"{PIPELINE}[classifier.abuse]{other}")
    (tmp_path / "rows").write_text("\n".join(map(json.dumps, ROWS[:20])))

    def given_as(topic):
        return CliRunner().invoke(evaluate, [f"{tmp_path}/p.toml", f"{topic}={tmp_path}/rows"])

    assert "abuse: 20 labelled" in given_as("posts").stderr
    assert "spam: 20 labelled" in given_as("mail").stderr
    for topic, remedy in ("male", "did you mean 'mail'"), ("labels", "--operator"):
        assert isinstance(error := given_as(topic).exception, SettingsError)
        assert remedy in str(error)
