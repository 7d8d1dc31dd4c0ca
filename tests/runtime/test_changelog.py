import random
from asyncio import run
from itertools import count

import pytest

from faust_sketch.errors import StateError
from faust_sketch.operators.base import Follower, GatherStage
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.changelog import Changelog, FencedError
from faust_sketch.runtime.following import Following
from faust_sketch.runtime.manifest import CHUNK_BYTES, Position
from tests.memory_broker import CrashError, MemoryBroker

BIG = random.Random(1).randbytes(2 * CHUNK_BYTES + 1)


def owner(broker, **fingerprint):
    changelog = Changelog(broker, "log", 0, fingerprint)
    restored = run(changelog.restore())
    return changelog, restored and (restored[0].offset, restored[1])


def save(changelog, offset, **parts):
    run(changelog.save(Position(offset=offset), parts))


@pytest.mark.parametrize("compact", [False, True])
def test_a_crash_at_any_write_restores_the_checkpoint_before_or_after(compact):
    before = 2, {"kept": b"k", "changed": BIG, "dropped": b"d"}
    after = 3, {"kept": b"k", "changed": BIG[::-1], "new": b"n"}
    restored = []
    for writes in count():
        broker = MemoryBroker()
        changelog, _ = owner(broker)
        save(changelog, 1, kept=b"k", changed=b"old")
        save(changelog, 2, kept=None, changed=BIG, dropped=b"d")
        broker.writes_left = writes
        try:
            save(changelog, 3, kept=None, changed=BIG[::-1], new=b"n")
            save(changelog, 3, kept=None, changed=None, new=None)  # deletes what is superseded
            break
        except CrashError:
            if compact:
                broker.compact("log")
            restored.append(owner(broker)[1])
    switch = restored.index(after)
    assert 4 < switch < len(restored) - 4
    assert restored == [before] * switch + [after] * (len(restored) - switch)


def test_a_stale_owner_is_fenced_and_cannot_undo_the_new_one():
    broker = MemoryBroker()
    stale, _ = owner(broker)
    save(stale, 1, part=b"first")
    current, _ = owner(broker)
    save(current, 2, part=b"current")
    broker.compact("log")
    with pytest.raises(FencedError):
        save(stale, 9, part=b"stale")
    assert owner(broker)[1] == (2, {"part": b"current"})


def test_an_owner_is_fenced_by_a_claim_that_compaction_has_since_removed():
    broker = MemoryBroker()
    stale, _ = owner(broker)
    owner(broker)
    broker.logs["log"].clear()
    with pytest.raises(FencedError):
        save(stale, 1)


def test_only_changed_parts_are_written_and_the_live_records_stay_bounded():
    broker = MemoryBroker()
    changelog, _ = owner(broker)
    save(changelog, 0, big=BIG)
    for offset in range(1, 50):
        save(changelog, offset, big=None, small=b"%d" % offset)
    assert sum(map(len, filter(None, broker.values("log")))) < 1.1 * len(BIG)
    broker.compact("log")
    assert len(broker.logs["log"]) <= 8


def test_the_next_owner_deletes_the_chunks_of_a_crashed_checkpoint():
    broker = MemoryBroker()
    changelog, _ = owner(broker)
    broker.writes_left = 2
    with pytest.raises(CrashError):
        save(changelog, 1, big=BIG)
    changelog, restored = owner(broker)
    assert restored is None
    save(changelog, 0)
    save(changelog, 0)
    broker.compact("log")
    assert sum(map(len, broker.values("log"))) < 1000


@pytest.mark.parametrize(
    ("key", "damage", "cause"),
    [
        (b"0.0.0", lambda value: b"x" + value[1:], "does not match its checksum"),
        (b"0.0.0", lambda value: None, "chunk 0.0.0 is missing"),
        (b"0.1.manifest", lambda value: value[:-1], "damaged"),
        (b"0.1.manifest", lambda value: value[:4] + b"\x63" + value[5:], "version 99"),
        (b"0.1.manifest", lambda value: None, "manifest is missing"),
    ],
)
def test_damage_is_refused_instead_of_falling_back(key, damage, cause):
    broker = MemoryBroker()
    changelog, _ = owner(broker)
    save(changelog, 1, part=b"state")
    save(changelog, 2, part=None)
    (value,) = (record.value for record in broker.logs["log"].values() if record.key == key)
    broker.write("log", [Record(key, damage(value))])
    with pytest.raises(StateError, match=cause):
        owner(broker)


def test_a_changed_setting_is_refused_and_an_added_one_is_not():
    broker = MemoryBroker()
    save(owner(broker, precision=12)[0], 5)
    with pytest.raises(StateError, match="precision = 12, which is now 14"):
        owner(broker, precision=14)
    assert owner(broker, precision=12, added=1)[1] == (5, {})


class Recorder(Follower):
    def follow(self, parts):
        self.last = parts


def test_a_follower_gets_increments_and_starts_over_when_a_stale_checkpoint_is_dropped():
    broker, follower = MemoryBroker(fetch_size=2), Recorder()
    stage = GatherStage(
        name="learn",
        fingerprint={},
        checkpoint_seconds=1,
        processor=None,
        max_partitions=1,
        follower=follower,
    )
    following = Following(stage, broker, "log")

    def followed():
        for _ in range(20):
            run(following.read_on())
        return follower.last

    stale, _ = owner(broker)
    save(stale, 1, **{"state/base": b"b"})
    assert followed() == {"base": b"b"}
    save(stale, 2, **{"state/base": None, "state/1": b"one"})
    assert followed() == {"base": None, "1": b"one"}

    current, _ = owner(broker)
    with pytest.raises(FencedError):
        save(stale, 3, **{"state/base": None, "state/1": None, "state/2": b"stale"})
    assert followed()["2"] == b"stale"
    with pytest.raises(FencedError):
        save(current, 2, **{"state/base": None, "state/1": None})
    assert followed() == {"base": b"b", "1": b"one"}
