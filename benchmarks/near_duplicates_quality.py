"""Measure near-duplicates on real mail: python benchmarks/near_duplicates_quality.py DATA_FOLDER

The folder holds enron_spam.jsonl.gz. Exact copies are left out, and the operator's answers are
compared with exact Jaccard similarity, worked out by code that shares nothing with it. With
`datasketch` installed, its MinHashLSH is timed on the same mail.
"""

import argparse
import gzip
import importlib.util
import json
import re
import time
from collections import Counter, defaultdict
from pathlib import Path

from faust_sketch import NearDuplicates
from faust_sketch.algorithms.jit import compile_kernels
from faust_sketch.operators.base import Effects
from faust_sketch.operators.near_duplicates import NearDuplicatesOperator
from faust_sketch.schemas.batch import FileBatch

THRESHOLDS = 0.5, 0.8, 0.9
MARGIN = 0.05
BATCH = 500


def shingles(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[n : n + 3]) for n in range(max(len(words) - 2, bool(words)))}


def jaccard(one: set[str], other: set[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


def best_earlier(sets: list[set[str]], least: float) -> list[float]:
    """Give each set's greatest similarity to an earlier one, exactly if it reaches `least`.

    With every set sorted rarest first, two that are so similar share one of their first items.
    """
    frequency = Counter(item for items in sets for item in items)
    holders, best = defaultdict(list), []
    for number, items in enumerate(sets):
        ordered = sorted(items, key=lambda item: (frequency[item], item))
        prefix = ordered[: len(items) - int(least * len(items)) + 1]
        candidates = {other for item in prefix for other in holders[item]}
        best.append(max((jaccard(items, sets[other]) for other in candidates), default=0))
        for item in prefix:
            holders[item].append(number)
    return best


def run_operator(values: list[bytes], threshold: float) -> tuple[list[dict], float]:
    settings = NearDuplicates(
        topic="mail", output="similar", id="id", text=["text"], within="1d", threshold=threshold
    )
    replay, effects = NearDuplicatesOperator("campaigns", settings).replay(False), Effects()
    started = time.process_time()
    for start in range(0, len(values), BATCH):
        batch = values[start : start + BATCH]
        replay.feed("mail", FileBatch(batch, 0, 0, list(range(len(batch)))), effects)
    seconds = time.process_time() - started
    return [json.loads(value) for _, value in effects.results], seconds


def time_datasketch(values: list[bytes], threshold: float) -> float:
    """Its defaults and its bulk interface: 128 permutations, and no check of the candidates."""
    from datasketch import MinHash, MinHashLSH

    index, started = MinHashLSH(threshold), time.process_time()
    sets = ([item.encode() for item in shingles(json.loads(value)["text"])] for value in values)
    for number, signature in enumerate(MinHash.generator(sets)):
        index.query(signature)
        index.insert(number, signature)
    return time.process_time() - started


def main(folder: Path) -> None:
    with gzip.open(folder / "enron_spam.jsonl.gz", "rt", encoding="utf-8") as file:
        texts = list(dict.fromkeys(json.loads(line)["text"] for line in file))
    values = [json.dumps({"id": n, "text": text}).encode() for n, text in enumerate(texts)]
    sets = list(map(shingles, texts))
    best = best_earlier(sets, min(THRESHOLDS) + MARGIN)
    compile_kernels()
    run_operator(values[:BATCH], 0.8)
    print(f"{len(texts):,} different messages")
    for threshold in THRESHOLDS:
        results, seconds = run_operator(values, threshold)
        due = {n for n, similarity in enumerate(best) if similarity >= threshold + MARGIN}
        found = due & {int(result["id"]) for result in results}
        exact = [
            jaccard(sets[int(result["id"])], sets[int(match["id"])])
            for result in results
            for match in result["matches"]
        ]
        right = sum(similarity >= threshold - MARGIN for similarity in exact)
        print(
            f"threshold {threshold}: found {len(found) / len(due):.2%} of {len(due):,} messages, "
            f"{right / len(exact):.2%} of {len(exact):,} matches right, "
            f"{len(values) / seconds:,.0f} messages per CPU-second"
        )
    if importlib.util.find_spec("datasketch"):
        rate = len(values) / time_datasketch(values, 0.8)
        print(f"datasketch at 0.8: {rate:,.0f} messages per CPU-second")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    main(parser.parse_args().data)
