"""Near-duplicates in Enron-Spam, from JSON records, beside datasketch's MinHashLSH."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import orjson

import faust_sketch
from benchmarks import spam
from benchmarks.bench import Bench
from benchmarks.measure import Reading, isolated, timed
from benchmarks.page import Row

MESSAGES, BATCH = 20_000, 500
THRESHOLD = 0.8
SURE, LEAST_FOUND = 0.9, 0.9  # each must find this share of the messages with so similar a match
LEAST_RIGHT = 0.95

Matches = dict[int, list[int]]  # by message, the earlier ones like it


def different_texts(file: Path) -> list[str]:
    return list(dict.fromkeys(mail["text"] for mail in spam.read(file)))


def records(texts: list[str]) -> list[bytes]:
    return [orjson.dumps({"id": number, "text": text}) for number, text in enumerate(texts)]


def shingles(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[n : n + 3]) for n in range(max(len(words) - 2, bool(words)))}


def jaccard(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def ours(values: list[bytes], threshold: float = THRESHOLD) -> Matches:
    from faust_sketch.operators.base import Effects
    from faust_sketch.operators.near_duplicates import NearDuplicatesOperator
    from faust_sketch.schemas.batch import FileBatch

    settings = faust_sketch.NearDuplicates(
        topic="mail", output="similar", id="id", text=["text"], within="1d", threshold=threshold
    )
    replay, effects = NearDuplicatesOperator("campaigns", settings).replay(False), Effects()
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        replay.feed("mail", FileBatch(batch, 0, 0, list(range(len(batch)))), effects)
    results = (orjson.loads(value) for _, value in effects.results)
    return {int(each["id"]): [int(match["id"]) for match in each["matches"]] for each in results}


def theirs(values: list[bytes]) -> Matches:
    """Its defaults and its bulk interface: 128 permutations, and no check of the candidates."""
    from datasketch import MinHash, MinHashLSH

    index, matches = MinHashLSH(THRESHOLD), {}
    sets = ([item.encode() for item in shingles(orjson.loads(value)["text"])] for value in values)
    for number, signature in enumerate(MinHash.generator(sets)):
        if earlier := index.query(signature):
            matches[number] = earlier
        index.insert(number, signature, check_duplication=False)
    return matches


def contest(side: Callable[[list[bytes]], Matches], file: Path, count: int) -> Reading:
    values = records(different_texts(file)[:count])
    side(values[:BATCH])
    return timed(lambda: side(values))


def check(sets: list[set[str]], *sides: Matches) -> str:
    best = [
        {n: max(jaccard(sets[n], sets[other]) for other in earlier) for n, earlier in side.items()}
        for side in sides
    ]
    sure = {number for side in best for number, similarity in side.items() if similarity >= SURE}
    assert sure, "neither found a match"
    shares = [sum(side.get(n, 0) >= THRESHOLD for n in sure) / len(sure) for side in best]
    assert min(shares) >= LEAST_FOUND, f"only {shares} of the close matches were found"
    right = sum(similarity >= THRESHOLD - 0.05 for similarity in best[0].values()) / len(best[0])
    assert right >= LEAST_RIGHT, f"only {right} of our matches are right"
    return "found {:.1%}, peer {:.1%}".format(*shares)


def run(bench: Bench) -> Iterator[Row]:
    file, count = bench.data(spam.ENRON), bench.size(MESSAGES, 2000)
    sets = list(map(shingles, different_texts(file)[:count]))
    yield bench.compare(
        "near-duplicates",
        "datasketch",
        target=10,
        items=len(sets),
        ours=isolated(contest, ours, file, count),
        theirs=isolated(contest, theirs, file, count),
        check=partial(check, sets),
    )
