"""Traffic through a fleet that keeps failing, then a check of everything against the truth."""

import json
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from pathlib import Path

from tests.clients import Client, latest_finals
from tests.cluster import Kafka
from tests.soak.fleet import FAULTS, Fleet
from tests.soak.traffic import PARTITIONS, PIPELINE, Traffic

NAME = "soak"
HARD_COMPACTION = {
    "cleanup_policy": "compact",
    "segment_ms": 1000,
    "min_cleanable_dirty_ratio": 0.01,
    "delete_retention_ms": 1000,
}
CHANGELOGS = {
    "stats.sketch": PARTITIONS,
    "stats.merge": PARTITIONS,
    "spam.score": PARTITIONS,
    "spam.labels": PARTITIONS,
    "spam.learn": 1,
    "once.shuffle": PARTITIONS,
    "once.sieve": PARTITIONS,
    "campaigns.sign": PARTITIONS,
    "campaigns.match": 1,
}


class WrongTotalsError(AssertionError):
    pass


def soak(seed, events, faults, kinds=FAULTS, rig="", patience=180, say=lambda _: None):
    """Raise unless everything was counted once. Return what was done."""
    chance = random.Random(seed)
    plan = [kinds[number % len(kinds)] for number in range(faults)]
    chance.shuffle(plan)
    with Kafka("log.cleaner.backoff.ms=200") as kafka, tempfile.TemporaryDirectory() as folder:
        client = Client(kafka.address)
        for topic in ("events", "mail", "labels", "clicks"):
            client.create(f"{NAME}.{topic}", PARTITIONS)
        for stage, partitions in CHANGELOGS.items():
            client.create(f"{NAME}.{stage}.changelog", partitions, **HARD_COMPACTION)
        client.create(f"{NAME}.once.receipts", PARTITIONS, **HARD_COMPACTION)
        pipeline = Path(folder, "soak.toml")
        pipeline.write_text(PIPELINE.format(name=NAME))
        traffic = Traffic(client, NAME, seed)

        with Fleet(kafka, pipeline, chance, rig) as fleet:
            for number, fault in enumerate(plan, 1):
                say(f"{number}/{faults} {fault.__name__}")
                share = events * number // faults - traffic.events
                sender = threading.Thread(target=_send_slowly, args=(traffic, share))
                sender.start()
                time.sleep(0.5 + 2 * chance.random())
                try:
                    fleet.check_alive()
                    fault(fleet)
                    if chance.random() < 0.7:  # else the next fault strikes during the recovery
                        fleet.wait_until_ready()
                finally:
                    sender.join()
            traffic.flush()
            fleet.wait_until_ready()
            repeats = _verify(client, traffic, fleet, patience)
    return {
        **{name: getattr(traffic, name) for name in ("events", "mails", "labels", "clicks")},
        "faults": dict(Counter(fault.__name__ for fault in plan)),
        "fencings": sum(log.count("had another writer") for log in fleet.logs),
        **repeats,
    }


def _send_slowly(traffic, count):
    for step in range(50):
        traffic.send(count * (step + 1) // 50 - count * step // 50)
        time.sleep(0.1)


def _miscounted(found, wanted):
    """Count the things that were not found exactly as often as they should be, which is once."""
    counts = Counter(found)
    counts.subtract(wanted)
    return sum(map(bool, counts.values()))


def _totals(measures):
    """The figures of a result that are exact at these sizes."""
    totals = Counter({name: measures[name]["value"] for name in ("events", "bytes")})
    totals.update({name: measures[name]["count"] for name in ("svd", "cur")})
    totals.update(home=measures["home"]["items"][0]["value"])
    return +totals


def _pair(result):
    return result["id"], *(match["id"] for match in result["matches"])


def _verify(client, traffic, fleet, patience):
    results, scored, dead = (
        client.tail(f"{NAME}.{t}") for t in ("stats", "scored", "dead-letters")
    )
    unique, copies, similar = (
        client.tail(f"{NAME}.{t}") for t in ("unique", "unique.duplicates", "similar")
    )
    letters = set()

    def differences():
        for letter in dead.take():
            outcome = dict(letter.headers())["outcome"]
            if outcome == b"late" and (outcome, letter.value()) not in letters:
                traffic.tally(json.loads(letter.value()), -1)
            letters.add((outcome, letter.value()))
        counted = {
            (result["group"]["site"], result["start"]): _totals(result["measures"])
            for result in latest_finals(results.rows())
        }
        exact = {key: +totals for key, totals in traffic.totals.items() if +totals}
        found = {
            "windows": sum(counted.get(key) != exact.get(key) for key in counted.keys() | exact),
            "rejects": len(
                {v for outcome, v in letters if outcome == b"rejected"} ^ traffic.poison
            ),
            "predictions": traffic.mails - len({row["id"] for row in scored.rows()}),
            "models": sum(w.metric("model_version") != traffic.labels for w in fleet.workers),
            "first sightings": _miscounted((row["id"] for row in unique.rows()), traffic.click_ids),
            "clicks": _miscounted(
                (row["n"] for row in unique.rows() + copies.rows()), range(1, traffic.clicks + 1)
            ),
            # A result may be sent again, but never the other way round or with another match.
            "near-duplicates": _miscounted(
                map(frozenset, {_pair(row) for row in similar.rows()}), traffic.twins
            ),
            "lag": sum(worker.metric("lag_records") for worker in fleet.workers),
        }
        return {name: count for name, count in found.items() if count}

    deadline = time.monotonic() + patience
    while wrong := differences():
        fleet.check_alive()
        if time.monotonic() > deadline:
            raise WrongTotalsError(wrong)
    time.sleep(3)  # for anything that is about to be counted again
    if wrong := differences():
        raise WrongTotalsError(wrong)

    versions = defaultdict(set)
    for message, result in zip(results.messages(), results.rows(), strict=False):
        versions[result["id"], result["revision"]].add(message.value())
    assert all(len(values) == 1 for values in versions.values()), "one revision, two contents"
    return {
        "late": sum(outcome == b"late" for outcome, _ in letters),
        "rejected": len(traffic.poison),
        "duplicate clicks": len(copies.rows()),
        "near-duplicates": len(traffic.twins),
        "repeated results": len(results.rows()) - len(versions),
        "repeated predictions": len(scored.rows()) - traffic.mails,
    }
