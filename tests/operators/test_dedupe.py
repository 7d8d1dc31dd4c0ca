import json
import random
from asyncio import run
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
import pytest

from faust_sketch import Dedupe, replay
from faust_sketch.errors import LimitError, SettingsError, StateError
from faust_sketch.operators.base import Effects, Moment
from faust_sketch.operators.dedupe import DedupeOperator
from faust_sketch.operators.dedupe.filters import Filters
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.gather_task import GatherTask
from faust_sketch.runtime.source_task import SourceTask
from tests.cluster import ROOT
from tests.memory_broker import CrashError, MemoryBroker
from tests.two_stages import HOUR, NOW, START, TwoStages, batch_of

FIXTURES = Path(__file__).parents[1] / "fixtures"


def operator(**changes):
    table = {"topic": "in", "output": "out", "key": ["id"], "time": "t", "within": "1h"}
    return DedupeOperator("once", Dedupe.load(table | {"expected": 1} | changes, "dedupe.once"))


def rows(ids, hours=0):
    return [{"id": key, "t": START + int(hours * HOUR)} for key in ids]


def ids(passed):
    return [row.get("id") for row in passed]


def test_it_agrees_with_a_set_through_any_batching_and_restarts():
    chance, stages, known = random.Random(1), TwoStages(operator(expected=9000), 3), set()
    for _ in range(40):
        keys = [chance.randrange(30_000) for _ in range(chance.choice([1, 30, 3000]))]
        firsts = [key for key in dict.fromkeys(keys) if key not in known]
        known.update(keys)
        out = stages.send(rows(keys), chance.randrange(3))
        assert ids(out["out"]) == firsts
        assert sorted(ids(out["out"] + out["out.duplicates"])) == sorted(keys)
        chance.choice([stages.restart, stages.checkpoint, list])()
    assert stages.gauge("dedupe_keys") == len(known)
    assert stages.gauge("dedupe_filters") > 1


def test_copies_go_to_one_gather_partition_from_any_source():
    stages, verdicts = TwoStages(operator(), 2), []
    sieves = [stages.operator.gather.processor() for _ in range(4)]
    for source in stages.sources:
        effects = Effects()
        source.process(batch_of(rows(range(400))), effects)
        source.tick(Moment(NOW, True, 2, targets=4), effects)
        for target, payload in effects.forwards:
            sieves[target].receive(0, payload, effects)
        assert all(len(records) > 50 for _, _, records in effects.passed)
        verdicts.append({topic for topic, _, _ in effects.passed})
    assert verdicts == [{"out"}, {"out.duplicates"}]


@pytest.mark.parametrize(("rate", "expected"), [(1e-3, 30_000), (1e-6, 100_000)])
def test_the_false_positive_rate_holds_at_ten_times_the_expected_volume(rate, expected):
    chance, filters, wrong = np.random.default_rng(2), Filters(rate), 0
    for _ in range(10):
        keys = chance.integers(0, 2**64, expected, np.uint64), chance.integers(0, 2, expected)
        wrong += filters.sift(*keys, 0, expected).sum()
    bound = rate * 10 * expected
    assert wrong <= bound + 3 * bound**0.5
    assert filters.sift(*keys, 0, expected).all()


def test_keys_are_compared_as_text_and_no_key_is_no_duplicate():
    stages = TwoStages(operator(key=["id", "part"]))
    given = [{"id": 1}, {"id": "1"}, {"part": 1}, {"id": "1", "part": 1}, {"id": 11}]
    given += [{}, {"id": None}, {"id": ""}, {}]
    out = stages.send([row | {"t": START} for row in given])
    assert out["out.duplicates"] == [{"id": "1", "t": START}]
    assert len(out["out"]) == len(given) - 1


def test_bad_records_are_rejected_and_their_keys_stay_unseen():
    stages = TwoStages(operator())
    huge = {"id": "a", "t": START, "pad": "x" * 900_000}
    out = stages.send([b"{", None, {"id": [1], "t": START}, {"id": "a"}, huge, *rows("a")])
    assert sorted(stages.rejected) == [0, 1, 2, 3, 4]
    assert out["out"] == rows("a")
    assert not stages.send([b"{"])["out"]


@pytest.mark.parametrize("first", [0, 0.3, 0.55, 0.99])
def test_a_copy_is_caught_within_the_time_and_passes_after_twice_as_long(first):
    stages = TwoStages(operator())
    stages.send(rows("abcd", first))
    later = [*rows("a", first + 1), *rows("b", first - 1)]
    later += [*rows("c", first + 2), *rows("d", first - 2)]
    assert ids(stages.send(later)["out"]) == ["c", "d"]


def test_memory_levels_off_and_checkpoints_follow_the_traffic():
    stages, sizes = TwoStages(operator(expected=2000)), []
    for hour in range(40):
        stages.send(rows(range(2000 * hour, 2000 * hour + 2000), hour))
        stages.checkpoint()
        sizes.append(stages.gauge("dedupe_keys"))
    assert max(sizes) <= 8000
    assert stages.written < 20 * 80_000

    large = TwoStages(operator(expected=5_000_000))
    for start in range(0, 1000, 100):
        large.send(rows(range(start, start + 100)))
        large.checkpoint()
    assert large.written < 100_000 < large.gather.nbytes


def test_stray_times_do_not_make_it_forget():
    stages = TwoStages(operator())
    stages.send(rows(range(3000)))
    stages.send([*rows("abcde", 5000), *rows("fghij", 50_000)])
    assert not stages.send(rows(range(3000)))["out"]


@pytest.mark.parametrize("heard_from", [True, False])
def test_a_partition_that_is_read_later_still_finds_its_keys(heard_from):
    stages = TwoStages(operator(), 2)
    if heard_from:
        stages.send(rows(range(-50, 0)), 1)
    for hour in range(20):
        stages.send(rows(range(1000 * hour, 1000 * hour + 1000), hour), 0)
    stages.restart()
    for hour in range(20):
        assert not stages.send(rows(range(1000 * hour, 1000 * hour + 1000), hour), 1)["out"]
    assert stages.gauge("dedupe_keys") < 10_000


def test_a_silent_partition_holds_keys_only_until_it_is_idle():
    stages = TwoStages(operator(idle="30s"), 2)
    stages.send([], 1)
    for hour in range(20):
        stages.send(rows(range(1000 * hour, 1000 * hour + 1000), hour))
    stages.send([], 1, NOW + 29_000)
    assert stages.gauge("dedupe_keys") == 20_000
    stages.send([], 1, NOW + 30_000)
    assert stages.gauge("dedupe_keys") < 10_000


async def drain(broker, flush=True):
    once = operator()
    context = broker.context(once)
    source, gather = SourceTask(context, once.sources[0], 0), GatherTask(context, once.gather, 0)
    for task in (source, gather):
        await task.open()
        while task.position.offset < broker.ends[task.topic]:
            await task.step(await broker.fetch_one(task.topic, 0, task.position.offset))
            if flush or task is source:
                await task.flush()


def broker_with(keys):
    broker = MemoryBroker(fetch_size=3)
    broker.write("in", [Record(None, json.dumps(row).encode()) for row in rows(keys)])
    return broker


def output(broker, topic):
    return "".join(ids(map(json.loads, broker.values(topic))))


@pytest.mark.parametrize("flush", [True, False])
def test_a_crash_at_any_write_repeats_and_loses_nothing(flush):
    for writes in count():
        broker = broker_with("abacbdeafgdh" * 2)
        broker.writes_left = writes
        try:
            run(drain(broker, flush))
            break
        except CrashError:
            broker.fetch_size = 2  # the next owner cuts its fetches elsewhere
            run(drain(broker))
        assert output(broker, "out") == "abcdefgh"
        assert output(broker, "out.duplicates") == "abad" + "abacbdeafgdh"
    assert writes > 50


def test_receipts_that_have_gone_are_refused():
    broker = broker_with("abc")
    run(drain(broker))
    del broker.logs["test.once.receipts"], broker.ends["test.once.receipts"]
    with pytest.raises(StateError, match="receipts has lost its records"):
        run(drain(broker))


def test_version_1_topics_are_continued():
    """They hold a full filter, a journal, and a shipment and a receipt past the checkpoint."""
    broker = broker_with([])
    stored = msgspec.msgpack.decode((FIXTURES / "dedupe-topics-v1.msgpack").read_bytes())
    for topic, pairs in stored.items():
        broker.write(topic, [Record(*pair) for pair in pairs])
    broker.write("in", [Record(None, json.dumps(row).encode()) for row in rows("07azn")])
    run(drain(broker))
    assert (output(broker, "out"), output(broker, "out.duplicates")) == ("n", "07az")


def test_replay_gives_first_sightings_and_keeps_to_its_memory_limit():
    example = ROOT / "examples/dedupe"
    passed = replay(example.with_suffix(".toml"), example.with_suffix(".jsonl"))
    assert ids(passed) == ["c-1", "c-2", "c-3", "c-1"]
    run_over_file = operator(expected=10**6, max_state_mb=1).replay(False)
    with pytest.raises(LimitError, match="max_state_mb"):
        run_over_file.feed("in", batch_of(rows("a")), Effects())


@pytest.mark.parametrize(
    "change", [{"key": []}, {"within": "0s"}, {"duplicates": "in"}, {"false_positive_rate": 0}]
)
def test_senseless_settings_are_refused_by_name(change):
    with pytest.raises(SettingsError, match=f"dedupe.once.{next(iter(change))}"):
        operator(**change)
