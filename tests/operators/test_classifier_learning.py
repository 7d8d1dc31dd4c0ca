import random

import numpy as np
import pytest

from faust_sketch.errors import SettingsError
from faust_sketch.operators.base import Effects, Moment
from faust_sketch.operators.classifier import Model
from faust_sketch.operators.classifier.engine import Engine
from faust_sketch.operators.classifier.refs import Origin
from faust_sketch.operators.classifier.scoring import Predictor
from faust_sketch.operators.classifier.unreported import Unreported
from tests.mailroom import (
    COMMON,
    DAY,
    Mailroom,
    batch_of,
    flagged,
    mail,
    scores,
    settings,
    text_of,
    trained,
)

SPAM, GOOD = mail(200, 1, ["spam"]), mail(200, 2, ["good"])


def of(user, rows, **fields):
    return [row | {"user": user} | fields for row in rows]


def test_it_tells_spam_from_good_mail():
    room = trained()
    assert flagged(room.score(SPAM)) > 0.98
    assert flagged(room.score(GOOD)) == 0


@pytest.mark.parametrize("labels", [[], SPAM, GOOD])
def test_it_flags_nothing_until_it_has_seen_both_classes(labels):
    room = Mailroom()
    room.label(labels)
    predicted = room.score(SPAM + GOOD)
    assert not any(each["label"] or each["ready"] or each["score"] > 0.5 for each in predicted)
    assert room.gauge("model_ready") == 0


def test_a_label_in_the_mail_is_not_learnt():
    room = Mailroom()
    room.score(mail(100))
    room.wait(DAY)
    assert set(scores(room.score(SPAM))) == {0.5}


@pytest.mark.parametrize(("user", "share"), [("user", 1), (None, 1), ("user", 0.4)])
def test_reports_of_missed_spam_alone_make_it_ready(user, share):
    room, chance = Mailroom(user=user), random.Random(0)
    for seed in range(10, 90):
        rows = mail(50, seed)
        pairs = zip(rows, room.score(rows), strict=True)
        missed = [row for row, verdict in pairs if row["label"] and not verdict["label"]]
        room.label([row for row in missed if chance.random() < share])
        room.wait(300_000)
    assert flagged(room.score(SPAM)) > 0.9
    assert flagged(room.score(GOOD)) < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_rare_reports_of_missed_spam_do_not_condemn_good_mail(seed):
    room, chance = Mailroom(bits=18), random.Random(seed)
    for lot in range(300):
        # Most words say nothing, so good mail resembles the few spams that were reported.
        rows = [
            row | {"text": " ".join([*chance.sample(COMMON[:100], 30), row["text"]])}
            for row in mail(50, 1000 * seed + lot, ["good"] * 9 + ["spam"])
        ]
        pairs = list(zip(rows, room.score(rows), strict=True))
        missed = [row for row, verdict in pairs if row["label"] and not verdict["label"]]
        room.label([row for row in missed if chance.random() < 0.1])
        room.wait(300_000)
        assert flagged([verdict for row, verdict in pairs if not row["label"]]) < 0.1
    assert flagged([verdict for row, verdict in pairs if row["label"]]) > 0.5


@pytest.mark.parametrize("enabled", [True, False])
def test_unreported_mail_is_presumed_good_only_after_its_delay(enabled):
    room = Mailroom(presume_good=enabled, presume_good_after="1h")
    room.score(GOOD)
    room.label(SPAM)
    room.wait(3_599_000)
    assert room.gauge("model_ready") == 0
    room.wait(1000)
    assert room.gauge("model_ready") == enabled
    assert room.gauge("model_version") == len(SPAM)


@pytest.mark.parametrize("where", [None, {"folder": "inbox"}])
def test_mail_that_is_only_scored_over_http_is_presumed_good_too(where):
    room = Mailroom(where=where)
    assert not any(room.post(row)["ready"] for row in GOOD[:30] + SPAM[:30])
    room.label(SPAM[:30])
    room.wait(DAY)
    assert room.post(SPAM[40])["ready"]


@pytest.mark.parametrize(("partitions", "presumed"), [(1, 0), (10, 100)])
def test_the_mail_that_may_wait_is_shared_out_among_partitions(partitions, presumed):
    room = Mailroom()
    room.scorer.tick(Moment(room.now, caught_up=True, partitions=partitions), Effects())
    room.label(SPAM[:50])
    room.score(GOOD[:100])
    room.score(GOOD[100:])
    examples = {gauge.labels.get("kind"): gauge.value for gauge in room.learner.gauges()}
    assert examples["presumed_good"] == presumed


def test_a_few_presumed_messages_against_many_reports_do_not_make_it_ready():
    room = Mailroom()
    room.score(GOOD[:10])
    room.label(SPAM[:100])
    room.wait(DAY)
    assert not any(each["ready"] or each["label"] for each in room.score(GOOD[10:]))
    room.wait(DAY)
    assert room.gauge("model_ready") == 1
    assert flagged(room.score(mail(200, 3, ["good"]))) == 0


@pytest.mark.parametrize(
    ("score", "ready", "presumed"),
    [(0.03, True, 0), (0.03, False, 1), (0.5, True, 1), (0.6, True, 0)],
)
def test_only_mail_that_teaches_and_is_likely_good_is_presumed_so(score, ready, presumed):
    engine, unreported = Engine(settings()), Unreported(settings())
    predict = Predictor("spam", settings(), Origin.FILE).predict
    predict(engine, batch_of(SPAM), Effects(), explained=False)
    lesson, verdicts = predict(engine, batch_of(mail(1, label=None)), Effects(), explained=False)
    verdicts = verdicts._replace(scores=np.array([score]), ready=np.array([ready]))
    unreported.hold(engine, lesson, verdicts, 0)
    assert len(unreported.release(engine, DAY)) == presumed


def test_reported_mail_is_never_presumed_good():
    room = Mailroom()
    room.score(SPAM)
    room.label(SPAM)
    room.wait(DAY)
    assert room.gauge("model_ready") == 0


def test_a_new_user_gets_the_global_verdict_and_then_a_modest_shift():
    room = trained()
    before = room.score(of("new", SPAM + GOOD))
    assert scores(before) == scores(room.score(of(None, SPAM + GOOD)))
    room.label(of("new", GOOD[:1], label=1))
    after = room.score(of("new", SPAM + GOOD))
    assert after[200]["score"] > before[200]["score"]
    assert flagged(after[:200]) > 0.98
    assert flagged(after[201:]) == 0


@pytest.mark.parametrize("user", ["user", None])
@pytest.mark.parametrize("length", [30, 900])
@pytest.mark.parametrize(("kind", "wrong"), [("spam", "ham"), ("good", "spam")])
def test_repeats_are_learnt_once_and_a_correction_flips_the_verdict(user, length, kind, wrong):
    room = trained(user=user)
    message = {"id": "m", "user": "ann", "text": text_of(kind, random.Random(0), length)}
    first = {"ham": "spam", "spam": "ham"}[wrong]
    room.label([message | {"label": label} for label in (first, first, wrong, wrong)])
    own, other = room.score([message, message | {"user": "bob"}])
    assert own["model_version"] == 600 + 2
    assert own["label"] == (wrong == "spam")
    assert other["label"] == (kind == "spam") or user is None


def test_a_repeat_is_news_after_the_horizon_or_from_another_user():
    room = Mailroom(label_horizon="1d")
    for wait, user, version in [(0, "a", 1), (DAY, "a", 1), (0, "b", 2), (1, "a", 3)]:
        room.wait(wait)
        room.label(of(user, SPAM[:1]))
        assert room.gauge("model_version") == version


def test_users_who_disagree_each_get_their_way_until_they_are_reset():
    room = trained()
    room.label([row | {"label": row["user"] < "user4"} for row in mail(400, 3, ["news"])])
    hater, reader, stranger = (of(user, mail(100, 4, ["news"])) for user in ("user0", "user7", "x"))
    assert flagged(room.score(hater)) > 0.8
    assert flagged(room.score(reader)) == 0
    before = scores(room.score(reader))
    assert not room.label([{"user": "user0", "reset": True}])
    assert scores(room.score(hater)) == scores(room.score(stranger))
    assert scores(room.score(reader)) == before
    room.label(of("user0", GOOD[:1]))
    assert flagged(room.score(hater)) < 0.2  # the old weights do not come back


@pytest.mark.parametrize("kinds", [["spam"], ["good"], ["good", "spam"]])
def test_a_flood_of_false_labels_harms_only_its_sender(kinds):
    room = trained()
    room.label([row | {"label": 1 - row["label"]} for row in mail(10_000, 5, kinds, user="liar")])
    for user in ("user0", "stranger"):
        assert flagged(room.score(of(user, SPAM))) > 0.97
        assert flagged(room.score(of(user, GOOD))) < 0.01
    own = flagged(room.score(mail(100, 6, kinds[:1], user="liar")))
    assert own < 0.1 if kinds[0] == "spam" else own > 0.9


def test_when_every_user_contradicts_it_the_model_follows_and_reports_drift():
    room = trained()
    room.label(mail(3000, 7))
    assert room.gauge("model_drift") < 3
    assert room.gauge("model_auc") > 0.99
    reversed_ = [row | {"label": 1 - row["label"]} for row in mail(3000, 8)]
    room.label(reversed_[:200])
    assert room.gauge("model_drift") > 10
    room.label(reversed_[200:])
    assert flagged(room.score(of("stranger", SPAM))) < 0.05
    assert flagged(room.score(of("stranger", GOOD))) > 0.9


def test_it_adapts_as_fast_after_a_million_labels_as_after_a_few_thousand():
    def labels_to_turn(history):
        model = Model.untrained(id="id", text=["text"], bits=12)
        noise = np.random.default_rng(0).random(history) < 0.1
        model.learn({"id": n, "text": "hi", "label": spam} for n, spam in enumerate(noise.tolist()))
        for count in range(2000):
            if model.score({"text": "hi"}).label:
                return count
            model.learn({"id": f"late{count}", "text": "hi", "label": 1})
        return np.inf

    assert labels_to_turn(1_000_000) < 2 * labels_to_turn(5000) < np.inf


def test_memory_is_flat_however_many_users_label():
    room = trained()
    before = room.follower.engine.state
    room.label([{"id": 1, "user": n, "text": "a", "label": n % 2} for n in range(60_000)])
    after = room.follower.engine.state
    assert [array.shape for array in after] == [array.shape for array in before]
    assert room.gauge("model_users") == 2**12
    room.label(of("ann", mail(30, 3, ["news"]), label=1) + of("bob", mail(30, 3, ["news"])))
    assert flagged(room.score(of("ann", mail(50, 4, ["news"])))) > 0.8


def test_huge_numbers_leave_it_finite_and_useful():
    chance = random.Random(0)
    rows = [{"id": n, "size": chance.gauss(0, 1)} for n in range(3000)]
    rows = [row | {"label": row["size"] > 0} for row in rows]
    for index, size in enumerate([5e19, 1e308, -1e308, "1e999", 10**400, 5e-324] * 10):
        rows[index * 40] |= {"size": size, "label": index % 4 == 0}
    room = Mailroom(text=[], numbers=["size"], user=None)
    assert not room.label(rows)
    assert (
        len(room.label([b'{"id": 1, "label": 1, "size": %s}' % x for x in (b"NaN", b'"inf"')])) == 2
    )
    assert np.isfinite(room.follower.engine.state.weights).all()
    predicted = room.score([{"id": 0, "size": size} for size in (1.5, -1.5, 1e308)])
    assert [each["label"] for each in predicted[:2]] == [True, False]
    assert 0 <= predicted[2]["score"] <= 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"text": ["a", "b"]}, lambda spam: {"a": "yes" * spam, "b": "yes" * (not spam)}),
        ({"categories": ["meta.tag"]}, lambda spam: {"text": "hi", "meta": {"tag": spam}}),
        ({"numbers": ["price"]}, lambda spam: {"text": "hi", "price": 1900 if spam else 1700}),
        ({"text": [], "email": "raw"}, lambda spam: {"raw": f"From: {'xy'[spam]}@z\n\nhi"}),
    ],
)
def test_each_kind_of_input_is_learnt_from(changes, message):
    room = Mailroom(**changes)
    room.label([{"id": n, "label": n % 2} | message(n % 2) for n in range(600)])
    predicted = room.score([{"id": "a"} | message(spam) for spam in (0, 1)])
    assert [each["label"] for each in predicted] == [False, True]


@pytest.mark.parametrize(
    "padding", [" " * 100_000, text_of("good", random.Random(0), 20_000)], ids=["blank", "prose"]
)
def test_padding_in_front_does_not_hide_spam(padding):
    spam = text_of("spam", random.Random(1), 200)
    assert trained().score([{"id": 1, "text": f"{padding} {spam}"}])[0]["label"]


@pytest.mark.parametrize("blanks", [" " * 3000, " \n" * 20_000, "\u200b" * 20_000], ids=len)
def test_blanks_behind_spam_do_not_help_the_padding_in_front(blanks):
    padding, spam = text_of("good", random.Random(0), 2000), text_of("spam", random.Random(1), 200)
    assert trained().score([{"id": 1, "text": f"{padding} {spam}{blanks}."}])[0]["label"]


@pytest.mark.parametrize("rate", [0.01, 0.1])
def test_it_tracks_a_false_positive_rate(rate):
    room, chance = Mailroom(false_positive_rate=rate, user=None), random.Random(0)
    rows = [{"id": n, "label": n % 2} for n in range(30_000)]
    rows = [row | {"text": text_of(["good", "spam"][row["label"]], chance, 2)} for row in rows]
    room.label(rows)
    assert room.gauge("model_false_positive_rate") == pytest.approx(rate, rel=0.35)
    assert room.gauge("model_threshold") != pytest.approx(settings().threshold, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"text": []}, "text"),
        ({"labels": "mail"}, "labels"),
        ({"categories": ["label"]}, "label"),
        ({"bits": 40}, "bits"),
        ({"threshold": 1}, "threshold"),
        ({"label_horizon": "0s"}, "label_horizon"),
        ({"personalise": "bias", "user": None}, "personalise"),
    ],
)
def test_a_wrong_setting_is_named(changes, key):
    with pytest.raises(SettingsError, match=rf"^spam\.{key}: "):
        settings(**changes)
