import pytest

from faust_sketch.operators.base import LARGEST_OUTPUT, Effects
from tests.mailroom import (
    DAY,
    KINDS,
    Mailroom,
    batch_of,
    mail,
    predictions,
    scores,
    trained,
)

POISON = [
    b"{",
    b"[1]",
    b'{"id": "a", "text": "\xff"}',
    None,
    b'{"id": "a", "text": ' + b"[" * 100_000,
    {"text": "no id", "label": 1},
    {"id": "no text", "label": 1},
    {"id": "a", "text": {"nested": 1}, "label": 1},
    {"id": "a", "text": "hi", "user": ["ann"], "label": 1},
    {"id": "x" * 5000, "text": "hi", "label": 1},
]


def by_ref(prediction, **fields):
    return {"ref": prediction["ref"], "user": prediction["user"], "label": "spam"} | fields


def test_a_prediction_is_keyed_by_its_id():
    room = trained()
    room.scorer.process(batch_of([{"id": 17, "text": ""}]), effects := Effects())
    (prediction,) = predictions(effects)
    assert effects.results[0][0] == b"17"
    expected = {"id": "17", "operator": "spam", "user": None, "ready": True, "model_version": 600}
    assert prediction.items() > expected.items()
    assert prediction.keys() - expected.keys() == {"score", "label", "ref"}


@pytest.mark.parametrize("poison", POISON, ids=range(len(POISON)))
def test_a_bad_record_is_rejected_and_its_neighbours_count(poison):
    room, (first, last) = trained(), mail(2, 1)
    predicted = room.score([first, poison, last])
    assert list(room.rejected) == [1]
    assert scores(predicted) == scores(room.score([first, last]))
    assert list(room.label([first, poison, by_ref(predicted[1])])) == [1]
    assert room.gauge("model_version") == 602


def test_labels_in_every_spelling():
    room = Mailroom()
    spellings = [1, 0, True, False, "spam", "HAM", "1", 0.0, "maybe", 2, None]
    rejected = room.label([{"id": n, "text": "a", "label": x} for n, x in enumerate(spellings)])
    assert sorted(rejected) == [8, 9, 10]
    assert room.follower.engine.recent[:, 2].tolist() == [1, 0] * 4


def test_without_an_id_field_a_message_is_known_by_its_content():
    room = Mailroom(id=None)
    room.label([{"text": text, "label": 1} for text in "aab"])
    assert room.gauge("model_version") == 2


@pytest.mark.parametrize("posted", [False, True])
def test_a_label_by_ref_is_the_same_as_the_message_again(posted):
    one, other, (message,) = trained(), trained(), mail(1, 1, ["news"])
    prediction = one.post(message) if posted else one.score([message])[0]
    one.wait(6 * DAY)
    assert not one.label([by_ref(prediction), message | {"label": 1}, prediction | {"label": True}])
    other.label([message | {"label": 1}])
    assert one.gauge("model_version") == 601
    assert scores(one.score([message])) == scores(other.score([message])) != [prediction["score"]]


def test_a_ref_label_names_its_user_as_the_prediction_does():
    room = Mailroom(user="meta.to")
    (prediction,) = room.score([{"id": 1, "meta": {"to": "ann"}, "text": "hi"}])
    assert not room.label([by_ref(prediction)])


def test_a_ref_that_cannot_be_trusted_teaches_nothing():
    room = Mailroom()
    own, lost, replaced = room.score(mail(3))
    room.kafka["mail"][1:] = [None, room.kafka["mail"][0]]
    reasons = {
        "another user": by_ref(own, user="mallory"),
        "another user's": by_ref(own, user=None),
        "no longer in Kafka": by_ref(lost),
        "does not match": by_ref(replaced),
        "not a prediction's ref": by_ref(own, ref="_" * 44),
        "prediction's ref: 7": by_ref(own, ref=7),
        "is missing": by_ref(own, label=None),
        "names no user": {"reset": True},
    }
    rejected = room.label(list(reasons.values()))
    for row, reason in enumerate(reasons):
        assert reason in rejected[row]
    room.wait(7 * DAY + 1)
    assert "expired" in room.label([by_ref(own)])[0]
    assert room.gauge("model_version") == 0


def test_replay_says_that_it_cannot_follow_a_ref():
    room = Mailroom()
    label = by_ref(room.score(mail(1))[0])
    room.operator.replay(False).feed("labels", batch_of([label], room.now), effects := Effects())
    assert "send the message again" in effects.rejected[0]


def test_an_explanation_names_the_telling_words():
    room = trained(categories=["tag"])
    spam, good = KINDS["spam"][0], KINDS["good"][0]
    room.label([{"id": n, "user": "ann", "text": "gardening", "label": 1} for n in range(5)])
    message = {"id": 1, "user": "ann", "text": f"{spam.upper()}, {good} gardening", "tag": "x"}
    explanation = room.post(message, explain=True)["explanation"]
    weights = {reason["text"]: reason["weight"] for reason in explanation["global"]}
    assert weights[spam] > 0 > weights[good]
    assert explanation["personal"][0]["text"] == "gardening"
    assert room.post(message | {"user": "new"}, explain=True)["explanation"]["personal"] == []
    assert "explanation" not in room.post(message)


def test_explaining_changes_no_score_and_keeps_predictions_small():
    rows = [*mail(60), b"{", {"id": "\0" * 1000, "text": "\0é" * 500_000 + " x" * 9000}]
    outputs = []
    for explain in (False, True):
        replay = Mailroom(explain=explain).operator.replay(False)
        replay.feed("mail", batch_of(rows), effects := Effects())
        replay.feed("mail", batch_of([b"{"]), effects)
        outputs.append(predictions(effects))
    assert scores(outputs[0]) == scores(outputs[1])
    assert outputs[1][-2]["explanation"]["global"]
    assert max(len(key + value) for key, value in effects.results) < LARGEST_OUTPUT / 10
