import random
from pathlib import Path

import msgspec
import pytest

from faust_sketch.errors import InputError, StateError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.classifier import Model
from tests.mailroom import DEFAULTS, Mailroom, batch_of, mail, predictions, scores, trained

FIXTURES = Path(__file__).parents[1] / "fixtures"
PROBE = mail(50, 99, label=None)


def test_a_worker_scores_exactly_as_replay_whatever_the_batches_and_restarts():
    chance = random.Random(0)
    labels = mail(2500)
    labels += [row | {"label": chance.randrange(2)} for row in chance.sample(labels, 500)]
    chance.shuffle(labels)
    room = Mailroom(bits=12, false_positive_rate=0.01)
    replay, effects = room.operator.replay(False), Effects()
    replay.feed("mail", batch_of(labels + PROBE), effects)
    bases = set()
    while labels:
        size = chance.choice([1, 1, 1, 3, 40])
        room.label(labels[:size])
        bases.add(room.stored["base"])
        labels = labels[size:]
        if chance.random() < 0.05:
            room.restart()
    assert len(bases) > 2
    expected = [each | {"ref": ""} for each in predictions(effects)[-len(PROBE) :]]
    assert [each | {"ref": ""} for each in room.score(PROBE)] == expected


def test_a_follower_may_skip_snapshots():
    room, slow, chance, held = trained(), Mailroom(), random.Random(0), set()
    for row in mail(400, 1):
        room.label([row])
        if chance.random() < 0.1:
            parts = room.stored.items()
            slow.follower.follow({name: None if (name, x) in held else x for name, x in parts})
            held = set(parts)
            assert scores(slow.score(PROBE)) == scores(room.score(PROBE))
    assert held


def test_a_follower_starts_over_from_an_older_snapshot():
    room = trained()
    room.label(mail(5, 1))
    older, expected = room.stored, scores(room.score(PROBE))
    room.label(mail(5, 2))
    assert scores(room.score(PROBE)) != expected
    room.follower.follow(older)
    assert scores(room.score(PROBE)) == expected
    room.follower.follow({})
    assert room.gauge("model_version") == 0


def test_checkpoints_are_few_parts_and_about_the_size_of_the_labels():
    room = trained(bits=20)
    room.written = most_parts = 0
    for row in mail(1000, 1):
        room.label([row])
        most_parts = max(most_parts, len(room.stored))
    assert most_parts < 50
    assert room.written < 1000 * 2000 < room.learner.nbytes / 4
    assert set(room.checkpoint().values()) == {None}


def test_a_model_from_replay_starts_a_pipeline_and_rolls_it_back(tmp_path):
    room = Mailroom()
    replay = room.operator.replay(False)
    replay.feed("labels", batch_of(mail(300)), effects := Effects())
    assert not effects.results
    replay.model.save(path := tmp_path / "model")
    expected = [Model.load(path).score(row).score for row in PROBE]
    for _ in range(2):
        room.deliver(Effects(forwards=[(0, room.operator.import_payload(path.read_bytes()))]))
        assert scores(room.score(PROBE)) == expected
        room.restart()
        room.label(mail(20, 1))
        assert Model.from_bytes(room.operator.export_model()).version == 320
    replay.start_from(room.operator.export_model())
    assert replay.model.version == 320


@pytest.mark.parametrize("changes", [{"bits": 12}, {"text": ["body"]}, {"user": None}])
def test_a_model_with_other_settings_is_refused(changes):
    room, other = trained(), Model.untrained(**DEFAULTS | changes).to_bytes()
    with pytest.raises(StateError, match=f"trained with {next(iter(changes))} = "):
        room.operator.import_payload(other)
    room.deliver(Effects(forwards=[(0, other)]))
    assert room.gauge("model_version") == 600


def test_a_damaged_model_is_refused():
    room = trained()
    data = room.operator.export_model()
    room.follower.engine.state.weights[0, 0] = float("nan")
    for damaged in (b"", data[:-1], data[:40] + b"?" + data[41:], room.operator.export_model()):
        with pytest.raises(StateError):
            Model.from_bytes(damaged)


def test_the_plain_model_learns_as_a_worker_does():
    room, model = trained(), Model.untrained(**DEFAULTS)
    model.learn(iter(mail(600)))
    model.reset("user0")
    room.label([{"user": "user0", "reset": True}])
    assert [model.score(row).score for row in PROBE] == scores(room.score(PROBE))
    assert model.explain({"text": PROBE[0]["text"]}).global_
    for unusable in ({"id": 1, "text": "no label"}, {"id": 1, "text": object(), "label": 1}):
        with pytest.raises(InputError):
            model.learn(unusable)


def test_many_messages_get_the_verdicts_that_each_would_alone():
    rows, together, apart = mail(1100), Model.untrained(**DEFAULTS), Model.untrained(**DEFAULTS)
    before = [(apart.score(row), apart.learn(row))[0] for row in rows]
    assert together.learn(rows) == before
    assert together.score_many(iter(rows))[995:1005] == list(map(apart.score, rows[995:1005]))
    assert together.score_many([]) == []


def test_version_1_is_still_read():
    """The fixtures are a learner after `mail(60)` in three batches, and its exported model."""
    room = Mailroom(bits=10)
    parts = (FIXTURES / "learner-parts-v1.bin").read_bytes()
    room.stored = msgspec.msgpack.decode(parts)
    room.restart()
    room.label(mail(1))  # a repeat, which only the stored state can know
    room.follower.follow(room.stored)
    model = Model.load(FIXTURES / "model-v1.bin")
    assert model.version == room.gauge("model_version") == 60
    expected = pytest.approx([0.704927, 0.918326, 0.617102], rel=1e-4)
    assert [model.score(row).score for row in PROBE[:3]] == expected
    assert scores(room.score(PROBE[:3])) == expected
