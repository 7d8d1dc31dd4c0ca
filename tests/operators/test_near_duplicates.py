import random
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest

from faust_sketch import NearDuplicates, replay
from faust_sketch.algorithms.matching.minhash import SLOTS, sign
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import SettingsError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.near_duplicates import NearDuplicatesOperator
from tests.cluster import ROOT
from tests.two_stages import HOUR, START, TwoStages, batch_of

FIXTURE = Path(__file__).parents[1] / "fixtures/near-duplicates-v1.msgpack"


def operator(**changes):
    table = {"topic": "in", "output": "out", "id": "id", "text": ["text"], "time": "t"}
    settings = NearDuplicates.load(table | {"within": "1h"} | changes, "near_duplicates.alike")
    return NearDuplicatesOperator("alike", settings)


def words(seed, count=60):
    chance = random.Random(seed)
    return [f"w{chance.getrandbits(40)}" for _ in range(count)]


def mail(name, text, hours=0):
    return {"id": name, "text": " ".join(text), "t": START + int(hours * HOUR)}


def jaccard(one, other):
    first, second = (set(zip(text, text[1:], text[2:], strict=False)) for text in (one, other))
    return len(first & second) / len(first | second)


def campaigns(count):
    """Variants of a few texts, with anything from no words to many replaced."""
    chance, texts = random.Random(3), []
    for number in range(count):
        text = words(chance.randrange(count // 6), 100)
        for place in chance.sample(range(100), chance.randrange(12)):
            text[place] = f"x{number}y{place}"
        texts.append(text)
    return texts


@pytest.mark.parametrize("length", [12, 102, 3000])
def test_the_estimate_is_unbiased_and_no_noisier_than_independent_hashes(length):
    kept = length * 3 // 4
    pairs = [
        (words(n, length), words(n, kept) + words(~n - 999, length - kept)) for n in range(100)
    ]
    signatures, _ = sign(Texts.of(" ".join(text) for pair in pairs for text in pair), 3)
    estimates, exact = (signatures[::2] == signatures[1::2]).mean(axis=1), jaccard(*pairs[0])
    spread = (exact * (1 - exact) / SLOTS) ** 0.5
    assert abs(np.mean(estimates) - exact) < 4 * spread / 10
    assert np.std(estimates) < 1.2 * spread


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("ПРИВЕТ, мир", "привет мир!", True),
        ("你好，世界", "你 好 世 界", True),  # noqa: RUF001
        ("logo", "iogo", False),
        ("soon", "sooon", False),
        ("a b", "b a", False),
    ],
)
def test_words_are_lower_cased_and_otherwise_as_written(one, other, same):
    (first, second), worded = sign(Texts.of([one, other]), 3)
    assert worded.all()
    assert (first == second).all() == same


@pytest.mark.parametrize("threshold", [0.4, 0.8])
def test_matches_agree_with_exact_jaccard(threshold):
    texts = campaigns(600)
    results = TwoStages(operator(threshold=threshold)).send(list(map(mail, range(600), texts)))
    pairs = [(int(r["id"]), int(m["id"]), m) for r in results["out"] for m in r["matches"]]
    for later, earlier, match in pairs:
        assert earlier < later
        assert match["similarity"] >= threshold
        assert match["similarity"] == pytest.approx(jaccard(texts[later], texts[earlier]), abs=0.12)
    sets = list(map(set, texts))
    due = {
        later
        for later in range(600)
        for earlier in range(later)
        if not sets[later].isdisjoint(sets[earlier])
        and jaccard(texts[later], texts[earlier]) >= threshold + 0.05
    }
    assert len(due) > 40
    assert len(due & {later for later, _, _ in pairs}) >= 0.95 * len(due)


def test_batching_and_restarts_change_no_result():
    mails = [mail(n, text, n / 1000) for n, text in enumerate(campaigns(3000))]
    whole = TwoStages(operator(threshold=0.6, max_messages=700)).send(mails)["out"]
    chance, stages, pieces = (
        random.Random(4),
        TwoStages(operator(threshold=0.6, max_messages=700)),
        [],
    )
    while mails:
        size = chance.choice([1, 40, 512])
        pieces += stages.send(mails[:size])["out"]
        del mails[:size]
        chance.choice([stages.restart, stages.checkpoint, list])()
    assert pieces == whole
    assert len(whole) > 500
    assert stages.gauge("near_duplicates_messages") == 700
    assert 0 < stages.gauge("near_duplicates_evicted") < 2300  # the others expired


def test_a_campaign_that_drifts_keeps_the_name_of_its_first_message():
    text = words(0, 130)
    out = TwoStages(operator()).send([mail(f"m-{n}", text[5 * n :][:100]) for n in range(6)])["out"]
    assert [(result["cluster"], result["matches"][0]["id"]) for result in out] == [
        ("m-0", f"m-{n}") for n in range(5)
    ]


def test_copies_take_linear_time():
    run, seconds = operator().replay(False), []
    for start in range(0, 100_000, 10_000):
        batch = batch_of(
            [mail(n, ["one", "short", "text"] * 9) for n in range(start, start + 10_000)]
        )
        effects, started = Effects(), time.process_time()
        run.feed("in", batch, effects)
        seconds.append(time.process_time() - started)
    last = msgspec.json.decode(effects.results[-1][1])
    assert (last["cluster"], len(last["matches"])) == ("0", 5)
    assert min(seconds[-3:]) < 3 * min(seconds[:3])


def test_only_messages_within_the_time_match_and_old_ones_expire():
    stages = TwoStages(operator())
    given = [mail("a", words(-1)), mail("b", words(-1), 1), mail("c", words(-1), 2.01)]
    assert [result["id"] for result in stages.send(given)["out"]] == ["b"]
    for hour in range(3, 23):
        stages.send([mail(n, words(1000 * hour + n, 5), hour) for n in range(300)])
        stages.checkpoint()
    assert stages.gauge("near_duplicates_messages") == 600
    assert stages.gather.nbytes < 4_000_000
    assert stages.written < 2 * 6000 * 2 * SLOTS


def test_a_partition_that_is_read_later_still_finds_its_matches():
    stages = TwoStages(operator(), 2)
    days = [[mail(n, words(100 * day + n), 24 * day) for n in range(40)] for day in range(5)]
    for mails in days:
        stages.send(mails, 0)
    assert [len(stages.send(mails, 1)["out"]) for mails in days] == [40] * 5


def test_fields_are_joined_and_wordless_or_bad_records_match_nothing():
    stages = TwoStages(operator(text=["subject", "text"]))
    given = [mail("a", ["Ärger", "im", "Büro"]), mail("b", ["BÜRO!"]) | {"subject": "ärger, im"}]
    given += [mail("c", []), mail("d", ["?!"]), mail(None, ["x"]), mail("x" * 1001, ["x"]), b"["]
    assert stages.send(given)["out"] == [
        {"id": "b", "operator": "alike", "cluster": "a", "matches": [{"id": "a", "similarity": 1}]}
    ]
    assert sorted(stages.rejected) == [4, 5, 6]
    assert not stages.send([b"["])["out"]


def test_version_1_state_and_shipments_are_read():
    stages, stored = TwoStages(operator()), msgspec.msgpack.decode(FIXTURE.read_bytes())
    stages.restore(stored["state"])
    stages.receive(0, stored["payloads"])
    (result,) = stages.send([mail("new", words(1))])["out"]
    assert result["cluster"] == "first"
    assert [match["id"] for match in result["matches"]] == ["shipped", "second", "first"]


def test_the_example_replays():
    example = ROOT / "examples/near_duplicates"
    results = replay(example.with_suffix(".toml"), example.with_suffix(".jsonl"))
    assert [(each["id"], each["cluster"]) for each in results] == [("m-3", "m-1"), ("m-4", "m-1")]


@pytest.mark.parametrize("change", [{"text": []}, {"threshold": 0.1}, {"max_messages": 10**9}])
def test_senseless_settings_are_refused_by_name(change):
    with pytest.raises(SettingsError, match=f"alike.{next(iter(change))}"):
        operator(**change)
