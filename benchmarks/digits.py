"""Measure the kernels on handwritten digits: python benchmarks/digits.py DATA_FOLDER

The folder holds usps_train.jsonl.gz and usps_test.jsonl.gz (Hull 1994). Each model has one pass
over the training set.
"""

import argparse
import gzip
import json
import statistics
from pathlib import Path
from typing import Any

from faust_sketch import Model

Row = dict[str, Any]

GAMMA, COMPONENTS = 0.0264, 4096
KERNELS: dict[str, Row | None] = {
    "linear": None,
    "Gaussian": {"kind": "rbf", "gamma": GAMMA, "components": COMPONENTS},
    "degree 2": {"kind": "polynomial", "degree": 2, "components": COMPONENTS},
}


def read(path: Path) -> list[Row]:
    with gzip.open(path) as lines:
        return list(map(json.loads, lines))


def accuracy(train: list[Row], test: list[Row], **settings: Any) -> float:
    digits = list("0123456789")
    model = Model.untrained(id="id", vector="pixels", label="digit", classes=digits, **settings)
    model.learn(train)
    return statistics.mean(model.score(row).label == str(row["digit"]) for row in test)


def quality(train: list[Row], test: list[Row], seeds: int) -> None:
    print("Accuracy on the test set")
    for name, kernel in KERNELS.items():
        for loss in (None, "hinge", "logistic" if kernel else "squared"):
            share = accuracy(train, test, kernel=kernel, loss=loss)
            print(f"  {name:<9} {loss or 'default':<9} {share:.2%}", flush=True)
        if kernel and seeds:
            others = (kernel | {"seed": seed + 1} for seed in range(seeds))
            shares = [accuracy(train, test, kernel=other) for other in others]
            print(f"  {name:<9} {seeds} other seeds: {min(shares):.2%} to {max(shares):.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--seeds", type=int, default=0, help="also try this many other seeds")
    arguments = parser.parse_args()
    test = read(arguments.folder / "usps_test.jsonl.gz")
    quality(read(arguments.folder / "usps_train.jsonl.gz"), test, arguments.seeds)


if __name__ == "__main__":
    main()
