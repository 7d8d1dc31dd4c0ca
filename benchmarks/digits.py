"""Measure the kernels on handwritten digits: python benchmarks/digits.py DATA_FOLDER

The folder holds usps_train.jsonl.gz and usps_test.jsonl.gz (Hull 1994). Each model has one pass
over the training set. `--speed` times the transforms beside scikit-learn's, which it then needs.
"""

import argparse
import gzip
import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from faust_sketch import FourierFeatures, Model, TensorSketch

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


def rate(transform: Callable[[np.ndarray], object], pixels: np.ndarray) -> float:
    transform(pixels[:1])
    seconds = []
    for _ in range(3):
        start = time.process_time()
        transform(pixels)
        seconds.append(time.process_time() - start)
    return len(pixels) / statistics.median(seconds)


def speed(rows: list[Row]) -> None:
    from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler
    from threadpoolctl import threadpool_limits

    print("Rows per CPU-second on one thread, median of 3")
    pairs = {
        "Fourier": (partial(FourierFeatures, gamma=GAMMA), partial(RBFSampler, gamma=GAMMA)),
        "Tensor Sketch": (partial(TensorSketch, degree=2), partial(PolynomialCountSketch, coef0=1)),
    }
    for name, (ours, theirs) in pairs.items():
        for precision in ("float64", "float32"):
            pixels = np.array([row["pixels"] for row in rows], precision)
            with threadpool_limits(1):
                own = rate(ours(components=COMPONENTS).transform, pixels)
                peer = rate(theirs(n_components=COMPONENTS).fit(pixels).transform, pixels)
            print(f"  {name}, {precision}: {own:,.0f}, scikit-learn {peer:,.0f}, {own / peer:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    parser.add_argument("--seeds", type=int, default=0, help="also try this many other seeds")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    test = read(arguments.folder / "usps_test.jsonl.gz")
    if arguments.speed:
        speed(test)
    else:
        quality(read(arguments.folder / "usps_train.jsonl.gz"), test, arguments.seeds)


if __name__ == "__main__":
    main()
