import mmh3
import numpy as np
import pytest

from faust_sketch.algorithms.sketches.distinct import DistinctBank
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import StateError

SLOT = np.zeros(1, np.int64)


def counted(size, trials=1, precision=12):
    """A bank with `size` values in each of `trials` slots, all different."""
    bank = DistinctBank(precision)
    for trial in range(trials):
        first = (size * 10_000 + trial) * size
        bank.update(np.full(size, trial), Texts.of(np.arange(first, first + size)))
    return bank


def estimates(size, trials, precision=12):
    reports = counted(size, trials, precision).report(np.arange(trials))
    return np.array([[report[key] for report in reports] for key in ("value", "lower", "upper")])


def test_a_column_of_nulls_counts_nothing():
    bank = DistinctBank()
    bank.update(np.zeros(3, np.int64), Texts.of([None, "", float("nan")]))
    assert bank.report(SLOT) == [{"value": 0, "lower": 0, "upper": 0}]


def test_it_is_exact_up_to_384_values_however_often_they_repeat():
    bank = DistinctBank()
    for size in range(1, 386):
        bank.update(np.zeros(size, np.int64), Texts.of(np.arange(size)))
        [report] = bank.report(SLOT)
        assert (report == {"value": size, "lower": size, "upper": size}) == (size <= 384)


@pytest.mark.parametrize(
    ("precision", "size"),
    [(12, 385), (12, 400), (12, 1000), (12, 5000), (12, 30_000), (8, 30), (8, 300), (8, 10_000)],
)
def test_intervals_cover_at_their_stated_rate(precision, size):
    _, lower, upper = estimates(size, 1000, precision)
    # At a true rate of 95%, fewer than 927 of 1,000 happens with a probability under 0.001.
    assert np.count_nonzero((lower <= size) & (size <= upper)) >= 927


def test_the_error_is_unbiased_and_as_small_as_theory_says():
    errors = estimates(20_000, 1000, precision=8)[0] / 20_000 - 1
    theory = 0.761 / 16
    # Both limits are four standard errors: a false alarm has a probability near 0.0001.
    assert abs(errors.mean()) < 4 * theory / 1000**0.5
    assert errors.std() == pytest.approx(theory, rel=4 / 2000**0.5)


@pytest.mark.parametrize("size", [385, 3000, 50_000, 1_000_000])
def test_default_bounds_are_within_two_and_a_half_percent(size):
    value, lower, upper = estimates(size, 5)
    assert (0.975 * value <= lower).all()
    assert (upper <= 1.025 * value).all()
    assert value == pytest.approx(size, rel=4 * 0.012)


def test_registers_hold_the_top_three_ranks_by_the_documented_hash():
    values = [f"user-{number}" for number in range(3000)]
    ranks = [set() for _ in range(256)]
    for value in values:
        first, second = mmh3.hash64(value, 9001, signed=False)
        ranks[first % 256].add(65 - second.bit_length())
    expected = [4 * max(r) + 2 * (max(r) - 1 in r) + (max(r) - 2 in r) for r in ranks]
    bank = DistinctBank(8)
    bank.update(np.zeros(3000, np.int64), Texts.of(values))
    assert list(bank.dump(SLOT)[-256:]) == expected


@pytest.mark.parametrize("register", [0, 1, 6, 9, 11])
def test_impossible_registers_are_refused(register):
    dump = counted(100, precision=8).dump(SLOT)[:-256] + bytes([register]) * 256
    with pytest.raises(StateError, match="impossible"):
        DistinctBank(8).absorb(SLOT, dump)


def test_a_full_sketch_on_its_own_holds_little_but_its_registers():
    filled, merged = counted(1000), DistinctBank()
    merged.absorb(SLOT, filled.dump(SLOT))
    assert filled.nbytes == merged.nbytes < 4096 + 32
    merged.update(np.ones(1000, np.int64), Texts.of(np.arange(1000)))
    assert merged.dump(SLOT) == filled.dump(SLOT)
