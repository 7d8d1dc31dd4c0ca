"""Fourier features and Tensor Sketch, beside scikit-learn's."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import faust_sketch
from benchmarks.bench import Bench
from benchmarks.measure import Reading, isolated, timed
from benchmarks.page import Row

LOTS = 20
ROWS, DIMENSIONS, COMPONENTS, GAMMA = 500, 256, 4096, 0.0264
CHECKED_ROWS, MOST_ERROR = 50, 0.15

Transform = Callable[[np.ndarray], np.ndarray]


def vectors(count: int) -> np.ndarray:
    """Of many lengths, so that the kernel tells them apart. Both sides work in single precision."""
    rows = np.random.default_rng(0).random((count, DIMENSIONS), np.float32)
    return rows * np.sqrt(rows[:, :1])


def ours(kind: str, _: np.ndarray) -> Transform:
    if kind == "Fourier features":
        return faust_sketch.FourierFeatures(gamma=GAMMA, components=COMPONENTS).transform
    return faust_sketch.TensorSketch(degree=2, coef0=1, components=COMPONENTS).transform


def theirs(kind: str, rows: np.ndarray) -> Transform:
    from sklearn.kernel_approximation import PolynomialCountSketch, RBFSampler

    if kind == "Fourier features":
        new = partial(RBFSampler, gamma=GAMMA)
    else:
        new = partial(PolynomialCountSketch, degree=2, coef0=1)
    return new(n_components=COMPONENTS, random_state=0).fit(rows).transform


def contest(side: Callable[..., Transform], kind: str, count: int) -> Reading:
    rows = vectors(count)
    transform = side(kind, rows)
    transform(rows)
    # In lots, since mapping fresh memory for one large result would cost either side more.
    reading = timed(lambda: deque((transform(rows) for _ in range(LOTS)), maxlen=1)[0])
    features = reading.answer[:CHECKED_ROWS]
    return reading._replace(answer=features @ features.T)


def check(kind: str, *products: np.ndarray) -> str:
    """The features' products must be near the kernel that they stand for."""
    rows = vectors(CHECKED_ROWS).astype(np.float64)
    if kind == "Fourier features":
        exact = np.exp(-GAMMA * np.square(rows[:, None] - rows).sum(axis=2))
    else:
        exact = (rows @ rows.T + 1) ** 2
    errors = [np.linalg.norm(each - exact) / np.linalg.norm(exact) for each in products]
    assert max(errors) < MOST_ERROR, f"the kernel is missed by {errors}"
    return "kernel error {:.1%}, peer {:.1%}".format(*errors)


def run(kind: str, target: float, bench: Bench) -> Iterator[Row]:
    count = bench.size(ROWS, CHECKED_ROWS)
    yield bench.compare(
        kind,
        "scikit-learn",
        target=target,
        items=count * LOTS,
        ours=isolated(contest, ours, kind, count),
        theirs=isolated(contest, theirs, kind, count),
        check=partial(check, kind),
    )


fourier = partial(run, "Fourier features", 1.5)
tensor = partial(run, "Tensor Sketch", 4)
