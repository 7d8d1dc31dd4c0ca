"""Each plain sketch's update from a list and from an array, beside DataSketches."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

import faust_sketch
from benchmarks import answers
from benchmarks.bench import Bench
from benchmarks.measure import Reading, isolated, timed
from benchmarks.page import Row
from benchmarks.peers.common import QUANTILES

VALUES, SMALL, SMALL_REPEATS = 2_000_000, 1000, 1000
FREQUENCY_ERROR, FREQUENCY_CONFIDENCE = 0.001, 0.99  # our defaults


def values(kind: str, form: str, count: int) -> Any:
    """Those of the standard job. An array holds numbers, and a list texts, or else floats."""
    random = np.random.default_rng(0)
    if kind == "quantiles":
        numbers = random.lognormal(3, 1, count)
        return numbers if form == "array" else numbers.tolist()
    if kind == "distinct":
        prefix, numbers = "user-", random.integers(1_000_000, size=count)
    else:
        prefix, numbers = "/products/", random.zipf(1.2, count) % 100_000
    return numbers if form == "array" else [f"{prefix}{number}" for number in numbers.tolist()]


def _plain(given: Any) -> list[Any]:
    return given.tolist() if isinstance(given, np.ndarray) else given


def ours(kind: str, given: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    """Give a function that makes a sketch and updates it, and one that reads it."""
    new, read = {
        "distinct": (faust_sketch.DistinctSketch, lambda sketch: sketch.estimate().value),
        "top-k": (faust_sketch.TopKSketch, lambda sketch: sketch.top()[0].item),
        "quantiles": (
            faust_sketch.QuantileSketch,
            lambda sketch: [each.value for each in sketch.quantiles(QUANTILES)],
        ),
        "frequency": (
            faust_sketch.FrequencySketch,
            lambda sketch: [each.value for each in sketch.estimates(given[:10])],
        ),
    }[kind]

    def fill() -> Any:
        sketch = new()
        sketch.update(given)
        return sketch

    return fill, read


def theirs(kind: str, given: Any) -> tuple[Callable[[], Any], Callable[[Any], Any]]:
    """Only its quantiles take an array. The rest are fed by `map`, the quickest loop there is."""
    import datasketches as ds

    from benchmarks.peers.panes import PRECISION, TOP_SIZE

    top = ds.frequent_strings_sketch if isinstance(given, list) else ds.frequent_items_sketch
    any_error = ds.frequent_items_error_type.NO_FALSE_NEGATIVES
    rows = ds.count_min_sketch.suggest_num_hashes(FREQUENCY_CONFIDENCE)
    columns = ds.count_min_sketch.suggest_num_buckets(FREQUENCY_ERROR)
    new, read = {
        "distinct": (partial(ds.hll_sketch, PRECISION, ds.HLL_8), ds.hll_sketch.get_estimate),
        "top-k": (
            partial(top, TOP_SIZE),
            lambda sketch: sketch.get_frequent_items(any_error)[0][0],
        ),
        "quantiles": (ds.kll_floats_sketch, lambda sketch: sketch.get_quantiles(QUANTILES)),
        "frequency": (
            partial(ds.count_min_sketch, rows, columns),
            lambda sketch: list(map(sketch.get_estimate, _plain(given[:10]))),
        ),
    }[kind]

    def fill() -> Any:
        sketch = new()
        if kind == "quantiles":
            sketch.update(np.asarray(given, np.float32))
        else:
            deque(map(sketch.update, _plain(given)), maxlen=0)
        return sketch

    return fill, read


def contest(side: Callable[..., Any], kind: str, form: str, count: int, repeats: int) -> Reading:
    fill, read = side(kind, values(kind, form, count))
    fill()
    reading = timed(lambda: deque((fill() for _ in range(repeats)), maxlen=1))
    return reading._replace(answer=read(reading.answer[0]))


def check(kind: str, given: list[Any], *found: Any) -> str:
    counts = Counter(() if kind == "quantiles" else map(str, given))
    for answer, errors in zip(
        found, (answers.OUR_ERRORS, answers.DATASKETCHES_ERRORS), strict=True
    ):
        if kind == "quantiles":
            answers.check_quantiles(answer, sorted(given), errors)
        elif kind == "distinct":
            answers.check_distinct(answer, len(counts), errors)
        elif kind == "top-k":
            answers.check_top(str(answer), counts)
        else:
            excess = np.subtract(answer, [counts[str(value)] for value in given[:10]])
            assert 0 <= excess.min() <= excess.max() <= FREQUENCY_ERROR * len(given), excess
    return "within the error"


def run(kind: str, bench: Bench) -> Iterator[Row]:
    large = bench.size(VALUES)
    # A small input goes to a new sketch each time, often enough to be timed.
    sizes = (large, 1), (SMALL, bench.size(SMALL_REPEATS))
    for form, (count, repeats) in product(("list", "array"), sizes):
        arguments = kind, form, count, repeats
        yield bench.compare(
            f"{kind}, {form} of {count:,}",
            "DataSketches",
            target=2,
            items=count * repeats,
            ours=isolated(contest, ours, *arguments),
            theirs=isolated(contest, theirs, *arguments),
            check=partial(check, kind, _plain(values(kind, form, count))),
        )


BENCHMARKS = {kind: partial(run, kind) for kind in ("distinct", "top-k", "quantiles", "frequency")}
