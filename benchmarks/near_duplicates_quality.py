"""Measure near-duplicates on real mail: python -m benchmarks.near_duplicates_quality DATA_FOLDER

The folder holds enron_spam.jsonl.gz. Exact copies are left out, and the operator's answers are
compared with exact Jaccard similarity, worked out by code that shares nothing with it.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.near_duplicates import different_texts, jaccard, ours, records, shingles
from benchmarks.spam import ENRON

THRESHOLDS = 0.5, 0.8, 0.9
MARGIN = 0.05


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


def main(folder: Path) -> None:
    texts = different_texts(folder / ENRON)
    sets = list(map(shingles, texts))
    best = best_earlier(sets, min(THRESHOLDS) + MARGIN)
    print(f"{len(texts):,} different messages")
    for threshold in THRESHOLDS:
        matches = ours(records(texts), threshold)
        due = {n for n, similarity in enumerate(best) if similarity >= threshold + MARGIN}
        found = due & matches.keys()
        exact = [jaccard(sets[n], sets[other]) for n in matches for other in matches[n]]
        right = sum(similarity >= threshold - MARGIN for similarity in exact)
        print(
            f"threshold {threshold}: found {len(found) / len(due):.2%} of {len(due):,} messages, "
            f"{right / len(exact):.2%} of {len(exact):,} matches right"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    main(parser.parse_args().data)
