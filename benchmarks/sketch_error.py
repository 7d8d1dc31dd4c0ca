"""Measure each sketch's error against theory: print the figures and draw docs/sketch-error.png.

    python benchmarks/sketch_error.py

Everything is seeded, and every sketch is merged from parts before it is read.
"""

from collections import deque
from pathlib import Path

import datasketches
import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from faust_sketch.algorithms.sketches.distinct import DistinctBank
from faust_sketch.algorithms.sketches.dumps import DumpKind
from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch
from faust_sketch.algorithms.sketches.low_rank import CurSketch, SvdSketch
from faust_sketch.algorithms.sketches.plain import DistinctSketch, QuantileSketch, TopKSketch

PICTURE = Path(__file__).parents[1] / "docs/sketch-error.png"
PRECISION, REGISTERS = 12, 4096
TRIALS = 2000
HASHED = [1, 10, 100, 384, 400, 1000, 3000, 10**4, 10**5]
DRAWN = [10**6, 10**7, 10**8]
ITEMS, RANK = 100_000, 3


def merged(new, *columns):
    total = new()
    for part in zip(*(np.array_split(column, 4) for column in columns), strict=True):
        sketch = new()
        sketch.update(*part)
        total.merge(sketch)
    return total


def hashed_estimates(size, trials):
    """Count real values, different ones in each trial."""
    for trial in range(trials):
        total, first = DistinctSketch(PRECISION), (trial + 1) * 10 * size
        for start in range(first, first + size, 10**7):
            values = np.arange(start, min(start + 10**7, first + size))
            total.merge(merged(DistinctSketch, values))
        yield vars(total.estimate())


def drawn_bank(size, trials, random):
    """Draw the registers that `size` values leave under an ideal hash, and merge them in."""
    bank, kind = DistinctBank(PRECISION), DumpKind("distinct", b"D", PRECISION)
    ranks = np.arange(1, 41)
    chances = -np.expm1(-size / REGISTERS * 0.5**ranks)
    for trial in range(trials):
        seen = (random.random((REGISTERS, len(ranks))) < chances) @ (1 << ranks)
        highest = np.frexp(seen)[1] - 1
        registers = (highest << 2 | seen >> highest - 2 & 3).astype(np.uint8)
        bank.absorb(np.array([trial]), kind.write(1, np.array([-1], np.int32), registers))
    return bank


def accuracy(reports, size):
    reports = list(reports)
    covered = np.mean([each["lower"] <= size <= each["upper"] for each in reports])
    return relative_error([each["value"] for each in reports], size), covered


def relative_error(values, size):
    return np.sqrt(np.mean((np.array(values) / size - 1) ** 2))


def as_hll_6(*sketches):
    union = datasketches.hll_union(PRECISION)
    for sketch in sketches:
        union.update(sketch)
    return union.get_result(datasketches.HLL_6)


def hll_6_of(values):
    halves = [datasketches.hll_sketch(PRECISION, datasketches.HLL_6) for _ in range(2)]
    for half, part in zip(halves, (values[::2], values[1::2]), strict=True):
        deque(map(half.update, part), maxlen=0)
    return as_hll_6(*halves)


def compare_memory(title, size, ours, theirs):
    """Error falls with the root of memory, so memory for equal error goes by bytes * error**2."""
    our_error = relative_error(ours, size)
    their_error = relative_error([each.get_estimate() for each in theirs], size)
    full = merged(DistinctSketch, np.arange(10**5)).bank.nbytes
    their_bytes = theirs[0].get_updatable_serialization_bytes()
    ratio = full * our_error**2 / (their_bytes * their_error**2)
    print(
        f"  {title}: {full} bytes for {our_error:.3%}; "
        f"HLL_6 {their_bytes} bytes for {their_error:.3%}; memory for equal error {ratio:.3f}"
    )


def distinct(random):
    print(f"distinct, {TRIALS} trials each: values, RMS error, coverage of the 95% interval")
    found = {size: accuracy(hashed_estimates(size, TRIALS), size) for size in HASHED}
    for size in DRAWN:
        bank = drawn_bank(size, TRIALS, random)
        reports = bank.report(np.arange(TRIALS))
        found[size] = accuracy(reports, size)
    for size, (error, covered) in found.items():
        print(f"  {size:>11,} {error:7.3%} {covered:7.2%}{' (drawn)' * (size in DRAWN)}")
    error, covered = accuracy(hashed_estimates(10**8, 10), 10**8)
    print(f"  {10**8:>11,} {error:7.3%} {covered:7.2%} (10 trials, hashed)")

    print(f"memory after a merge; a bank holds {bank.nbytes / TRIALS:.0f} bytes a full sketch")
    exported = map(datasketches.hll_sketch.deserialize, map(bank.to_datasketches, range(TRIALS)))
    theirs = [as_hll_6(each) for each in exported]
    compare_memory("10^8, drawn", DRAWN[-1], [each["value"] for each in reports], theirs)
    ours, theirs = [], []
    for trial in range(500):
        values = np.arange(10**5) + trial * 10**5
        ours.append(merged(DistinctSketch, values).estimate().value)
        theirs.append(hll_6_of(list(map(str, values.tolist()))))
    compare_memory("10^5, 500 trials of the same strings", 10**5, ours, theirs)

    errors = {size: (error, 0.761 / REGISTERS**0.5) for size, (error, _) in found.items() if error}
    yield "distinct: RMS error", "values", errors
    yield "distinct: coverage", "values", {size: (hit, 0.95) for size, (_, hit) in found.items()}


def counts(random):
    items, signs = random.zipf(1.1, 10**6) % ITEMS, random.choice([-1, 1, 1], 10**6)
    exact, signed = np.bincount(items, minlength=ITEMS), np.bincount(items, signs, ITEMS)

    def top_k(capacity):
        top = merged(lambda: TopKSketch(capacity, capacity), items).top()
        return max(exact[int(each.item)] - each.value for each in top) / len(items), 1 / capacity

    def miss(sketch, truth):
        values = [each.value for each in sketch.estimates(range(ITEMS))]
        return np.quantile(abs(values - truth), 0.99)

    def count_min(error):
        return miss(merged(lambda: FrequencySketch(error), items), exact) / len(items), error

    def count_sketch(error):
        sketch = merged(lambda: FrequencySketch(error, signed=True), items, signs)
        return miss(sketch, signed) / np.linalg.norm(signed), error

    yield "top_k: worst error / n", "capacity", sweep(top_k, 64, 256, 1024, 4096)
    yield "Count-Min: 99th percentile / n", "error", sweep(count_min, 3e-4, 0.001, 0.003, 0.01)
    yield "Count Sketch: 99th percentile / norm", "error", sweep(count_sketch, 0.02, 0.05, 0.1, 0.2)


def quantiles(random):
    values, q = random.lognormal(0, 3, 10**6), np.linspace(0, 1, 1001)
    exact = np.sort(values)[(q * (len(values) - 1)).astype(int)]

    def worst(error):
        found = merged(lambda: QuantileSketch(error), values).quantiles(q)
        return abs([each.value for each in found] / exact - 1).max(), error

    yield "quantiles: worst error", "relative_error", sweep(worst, 0.001, 0.003, 0.01, 0.03)


def low_rank(random):
    rotation = np.linalg.qr(random.normal(size=(100, 100)))[0]
    matrix = random.normal(size=(5000, 100)) / np.arange(1, 101) @ rotation
    squares = np.linalg.svd(matrix, compute_uv=False) ** 2
    energy, tail = squares.sum(), squares[RANK:].sum()

    def svd(size):
        found = merged(lambda: SvdSketch(100, RANK, size), matrix).report()["components"]
        worst = max(squares[:RANK] - [each["value"] ** 2 for each in found])
        return worst / energy, tail / (size + 1 - RANK) / energy

    def cur(size):
        missed = []
        for _ in range(30):
            order = random.permutation(len(matrix))
            report = merged(lambda: CurSketch(100, RANK, size), matrix[order], order).report()
            columns = matrix[:, [int(each["field"]) for each in report["fields"]]]
            rows = [each["vector"] for each in report["events"]]
            missed.append(np.square(matrix - columns @ (np.array(report["u"]) @ rows)).sum())
        return (np.mean(missed) - tail) / energy, 2 * (RANK / size) ** 0.5 + RANK / size

    yield "SVD: worst squared value / energy", "size", sweep(svd, 8, 16, 32, 64)
    yield "CUR: mean excess error / energy", "size", sweep(cur, 8, 16, 32, 64)


def sweep(measure, *settings):
    return {setting: measure(setting) for setting in settings}


def main():
    figure, grid = plt.subplots(2, 4, figsize=(13, 5.4), dpi=80, layout="constrained")
    studies = distinct, counts, quantiles, low_rank
    panels = [panel for study in studies for panel in study(np.random.default_rng(0))]
    for axes, (title, setting, points) in zip(grid.flat, panels, strict=True):
        measured, theory = zip(*points.values(), strict=True)
        axes.plot(list(points), theory, "--", color="grey", label="theory or bound")
        axes.plot(list(points), measured, "o-", label="measured")
        axes.set(xlabel=setting, xscale="log", yscale="linear" if setting == "values" else "log")
        axes.set_title(title, fontsize=11)
        axes.minorticks_off()
        if setting != "values":
            axes.set_xticks(list(points), list(map(str, points)))
            pairs = (f"{at}: {got:.2g} of {most:.2g}" for at, (got, most) in points.items())
            print(f"{title}, by {setting}\n  {'; '.join(pairs)}")
    grid[0, 0].legend()
    figure.savefig(PICTURE)
    Image.open(PICTURE).convert("RGB").quantize(32).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
