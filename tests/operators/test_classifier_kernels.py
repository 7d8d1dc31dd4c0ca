import json
import random
from pathlib import Path

import numpy as np
import pytest

from faust_sketch import Model, replay
from faust_sketch.errors import InputError, SettingsError, StateError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier import evaluation
from tests.mailroom import KINDS, RBF, RINGS, Mailroom, batch_of, mail, predictions, rings, settings

POLYNOMIAL = {"kind": "polynomial", "degree": 2, "components": 256}
PROBE = rings(200, 1)


def accuracy(predicted, rows):
    return np.mean([one["label"] == row["label"] for one, row in zip(predicted, rows, strict=True)])


def trained(rows=None, **changes):
    room = Mailroom(**RINGS | changes)
    assert not room.label(rows or rings(1500))
    return room


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
@pytest.mark.parametrize("kernel", [None, RBF, POLYNOMIAL])
def test_only_a_kernel_tells_a_ring_from_its_centre(kernel, loss):
    train, test = (
        [row | {"label": row["label"] == "outer"} for row in rows if row["label"] != "middle"]
        for rows in (rings(1500), PROBE)
    )
    found = accuracy(trained(train, classes=[], kernel=kernel, loss=loss).score(test), test)
    assert found > 0.97 if kernel else found < 0.8


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
def test_a_prediction_names_the_class_and_gives_its_probability(loss):
    room = Mailroom(**RINGS, loss=loss)
    (first,) = room.score(PROBE[:1])
    assert (first["ready"], first["score"]) == (False, pytest.approx(1 / 3))
    room.label(rings(1500))
    predicted = room.score(PROBE)
    assert accuracy(predicted, PROBE) > 0.97
    assert all(each["ready"] and 1 / 3 < each["score"] <= 1 for each in predicted)
    assert np.mean([each["score"] for each in predicted]) > 0.95
    assert room.gauge("model_accuracy") > 0.9
    assert room.gauge("model_auc") is None


def test_each_loss_stops_where_it_should():
    def log_odds(**changes):
        model = Model.untrained(id="id", vector="x", bits=12, **changes)
        model.learn({"id": n, "x": [n % 2 * 2 - 1], "label": n % 2} for n in range(4000))
        score = model.score({"x": [1]}).score
        return np.log(score / (1 - score))

    assert log_odds(loss="squared") == pytest.approx(4, abs=0.05)
    assert 4 <= log_odds(loss="hinge") < 4.6 < log_odds(loss="logistic")
    for loss in ("logistic", "hinge", "squared"):
        assert 0 < log_odds(loss=loss, l2=0.5) < 0.7 * log_odds(loss=loss)


def test_a_kernel_takes_number_fields_too():
    train, test = (
        [row | dict(zip("xy", row["point"], strict=True)) for row in rows]
        for rows in (rings(1500), PROBE)
    )
    assert accuracy(trained(train, vector=None, numbers=["x", "y"]).score(test), test) > 0.97


@pytest.mark.parametrize("kernel", [None, RBF, POLYNOMIAL])
def test_worker_replay_and_export_agree_whatever_the_batches_and_restarts(kernel):
    chance, labels = random.Random(0), rings(700)
    for row in chance.sample(labels, 50):
        row["point"] += [chance.random() for _ in range(chance.randrange(20))]
    labels += [row | {"label": "inner"} for row in chance.sample(labels, 50)]
    probe = [row | {"label": None} for row in PROBE]
    room = Mailroom(**RINGS | {"kernel": kernel})
    room.operator.replay(False).feed("mail", batch_of(labels + probe), effects := Effects())
    while labels:
        size = chance.choice([1, 1, 3, 40])
        room.label(labels[:size])
        labels = labels[size:]
        if chance.random() < 0.1:
            room.restart()
    expected = [(each["score"], each["label"]) for each in predictions(effects)[-len(probe) :]]
    assert [(each["score"], each["label"]) for each in room.score(probe)] == expected
    model = Model.from_bytes(room.operator.export_model())
    verdicts = model.score_many({**row, "point": np.array(row["point"])} for row in probe)
    assert [(verdict.score, verdict.label) for verdict in verdicts] == expected
    with pytest.raises(InputError, match="not a list of numbers"):
        model.score({"point": [np.nan, 1.0]})


def test_a_correction_by_ref_changes_the_class_for_that_user_alone():
    room, point = trained(), {"id": "p", "user": "ann", "point": [0, 0]}
    ref = room.score([point])[0]["ref"]
    labels = ["inner", "inner", "outer"]
    assert not room.label([{"ref": ref, "user": "ann", "label": label} for label in labels])
    own, other = room.score([point, point | {"user": "bob"}])
    assert (own["label"], other["label"], own["model_version"]) == ("outer", "inner", 1502)


def test_texts_are_sorted_into_classes_and_explained():
    room = Mailroom(classes=list(KINDS))
    for seed in range(60):
        room.label([mail(1, f"{kind}{seed}", [kind], label=kind)[0] for kind in KINDS])
    for kind in KINDS:
        prediction = room.post(mail(1, 1, [kind])[0], explain=True)
        reason = prediction["explanation"]["global"][0]
        assert (prediction["label"], reason["weight"] > 0) == (kind, True)
        assert reason["text"] in KINDS[kind]


def test_classes_are_compared_as_text():
    room = Mailroom(classes=[0, "1", "Spam"])
    labels = ["0", 1, 1.0, "Spam", "spam", 2]
    rejected = room.label([{"id": n, "text": "a", "label": x} for n, x in enumerate(labels)])
    assert sorted(rejected) == [4, 5]
    assert "one of the classes" in rejected[4]


@pytest.mark.parametrize("point", [None, [], 3, "x", [1, None], [[1], [2]], ["1", 2], [1, 2, 3]])
def test_a_bad_vector_is_rejected_and_its_neighbours_count(point):
    room, (first, last) = Mailroom(**RINGS, dimensions=2), rings(2)
    as_in_csv = last | {"point": json.dumps(last["point"])}
    assert list(room.label([first, first | {"point": point}, as_in_csv])) == [1]
    assert room.gauge("model_version") == 2


@pytest.mark.parametrize("kernel", [None, RBF, POLYNOMIAL | {"degree": 8, "coef0": 0}])
def test_extreme_vectors_leave_it_finite(kernel):
    points = [[1e308, -1e308], [0, 0], [5e-324], [5e19, 1]]
    extremes = [row | {"point": points[n % 4]} for n, row in enumerate(rings(40, 2))]
    room = trained(extremes + rings(1500), kernel=kernel)
    assert all(0 < each["score"] <= 1 for each in room.score(extremes))
    assert kernel != RBF or accuracy(room.score(PROBE), PROBE) > 0.97


def test_evaluate_reports_replays_accuracy():
    rows = rings(400)
    Mailroom(**RINGS).operator.replay(False).feed("mail", batch_of(rows), effects := Effects())
    quality = evaluation.evaluate(settings(**RINGS), [batch_of(rows)]).results["personalised"][0]
    assert quality.accuracy == accuracy(predictions(effects), rows)
    assert 0 < quality.log_loss < np.log(3)


@pytest.mark.parametrize(
    "changes", [{"kernel": RBF | {"seed": 1}}, {"classes": ["a", "b", "c"]}, {"loss": "hinge"}]
)
def test_a_model_with_other_settings_is_refused(changes):
    other = Mailroom(**RINGS | changes).operator.export_model()
    with pytest.raises(StateError, match=f"trained with {next(iter(changes))} = "):
        Mailroom(**RINGS).operator.import_payload(other)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"kernel": "rbf"}, "kernel"),
        ({"kernel": {"kind": "rbf"}}, "kernel.gamma"),
        ({"kernel": RBF | {"components": 7}}, "kernel.components"),
        ({"kernel": RBF | {"degree": 3}}, "kernel.kind"),
        ({"vector": None, "text": ["text"]}, "kernel"),
        ({"classes": ["a"]}, "classes"),
        ({"classes": [1, "1", 2]}, "classes"),
        ({"loss": "svm"}, "loss"),
        ({"false_positive_rate": 0.1}, "false_positive_rate"),
    ],
)
def test_a_wrong_setting_is_named(changes, key):
    with pytest.raises(SettingsError, match=rf"^spam\.{key}: "):
        settings(**RINGS | changes)


def test_the_example_learns_its_rings():
    example = Path(__file__).parents[2] / "examples" / "kernels"
    rows = list(map(json.loads, example.with_suffix(".jsonl").read_text().splitlines()))
    predicted = list(replay(example.with_suffix(".toml"), example.with_suffix(".jsonl")))
    assert accuracy(predicted[-100:], rows[-100:]) > 0.9
