"""The contract of a bank, written once and run on every kind."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.distinct import DistinctBank
from faust_sketch.algorithms.quantiles import QuantileBank
from faust_sketch.algorithms.texts import Texts
from faust_sketch.algorithms.top_k import TopKBank
from faust_sketch.algorithms.totals import CountBank, MaxBank, MeanBank, MinBank, SumBank
from faust_sketch.errors import StateError

SLOTS = np.arange(6)


def masks(numbers):
    return numbers != 0


def floats(numbers):
    return np.where(numbers == 0, np.nan, numbers * 1.0)


def fractions(numbers):
    return floats(numbers) ** 5 / 7


def texts(numbers):
    return Texts.of([f"{'é' * (n % 9)}{n}" if n else None for n in numbers.tolist()])


@dataclass
class Kind:
    """A bank, and how to make its column from integers, of which 0 is no value."""

    new: Callable
    column: Callable

    def filled(self, *batches):
        bank = self.new()
        for slots, numbers in batches:
            bank.update(slots, self.column(numbers))
        return bank

    def merged(self, *banks):
        total = self.new()
        for bank in banks:
            total.absorb(SLOTS, bank.dump(SLOTS))
        return total


# In these, the order of merging changes nothing at all.
LOSSLESS = {
    "count": Kind(CountBank, masks),
    "sum": Kind(SumBank, floats),
    "mean": Kind(MeanBank, floats),
    "min": Kind(MinBank, floats),
    "max": Kind(MaxBank, floats),
    "distinct": Kind(lambda: DistinctBank(8), texts),
    "quantiles": Kind(lambda: QuantileBank((0, 0.3, 1)), fractions),
    "roomy top_k": Kind(TopKBank, texts),
}
ALL = LOSSLESS | {
    "rounded sum": Kind(SumBank, fractions),
    "crowded top_k": Kind(lambda: TopKBank(3, 4), texts),
}
lossless = pytest.mark.parametrize("kind", LOSSLESS.values(), ids=LOSSLESS)
every = pytest.mark.parametrize("kind", ALL.values(), ids=ALL)
examples = settings(max_examples=30, derandomize=True, deadline=None, database=None)


def rows(seed, size, spread):
    """Rows for slots of very different sizes; the last slot gets none."""
    random = np.random.default_rng(seed)
    slots = random.choice(np.arange(-1, 5), size, p=[0.05, 0.6, 0.2, 0.1, 0.04, 0.01])
    return slots, random.integers(-spread, spread + 1, size)


batches = st.builds(
    rows, st.integers(0, 2**32), st.sampled_from([0, 1, 9, 60, 900]), st.sampled_from([2, 20, 900])
)


@lossless
@examples
@given(a=batches, b=batches, c=batches)
def test_merging_in_any_order_equals_seeing_everything(kind, a, b, c):
    whole = kind.filled(a, b, c).report(SLOTS)
    a, b, c = kind.filled(a), kind.filled(b), kind.filled(c)
    assert kind.merged(kind.merged(a, b), c).report(SLOTS) == whole
    assert kind.merged(a, kind.merged(b, c)).report(SLOTS) == whole
    assert kind.merged(c, kind.new(), b, a).report(SLOTS) == whole


@lossless
@examples
@given(batch=batches)
def test_repeated_slots_merge_into_one(kind, batch):
    slots, numbers = batch
    total = kind.new()
    total.absorb(np.zeros_like(SLOTS), kind.filled(batch).dump(SLOTS))
    assert total.report(SLOTS) == kind.filled((np.minimum(slots, 0), numbers)).report(SLOTS)


@every
@examples
@given(past=batches, future=batches, other=batches)
def test_a_restored_bank_continues_bit_for_bit(kind, past, future, other):
    original = kind.merged(kind.filled(past), kind.filled(other))
    moved = np.array([40, 3, 17, 0, 9, 1000])
    restored = kind.new()
    restored.absorb(moved, original.dump(SLOTS))
    slots, numbers = future
    for bank, names in (original, SLOTS), (restored, moved):
        bank.update(np.where(slots < 0, -1, names[slots]), kind.column(numbers))
        bank.absorb(names, kind.filled(other).dump(SLOTS))
    assert restored.dump(moved) == original.dump(SLOTS)
    assert restored.report(moved) == original.report(SLOTS)


@every
def test_batching_changes_nothing(kind):
    slots, numbers = rows(1, 3000, 900)
    pieces = zip(np.array_split(slots, 170), np.array_split(numbers, 170), strict=True)
    assert kind.filled(*pieces).dump(SLOTS) == kind.filled((slots, numbers)).dump(SLOTS)


@every
def test_slots_do_not_disturb_each_other(kind):
    random = np.random.default_rng(2)
    slots, numbers = random.zipf(1.3, 30_000) % 3000, random.integers(-900, 900, 30_000)
    crowd = kind.filled((slots, numbers))
    for slot in 1, 2, 30, 200:
        own = numbers[slots == slot]
        alone = kind.filled((np.zeros_like(own), own))
        assert crowd.dump(np.array([slot])) == alone.dump(SLOTS[:1])


@every
def test_skipped_rows_and_untouched_slots_are_empty(kind):
    bank = kind.filled((np.array([-1, 0, 1]), np.array([5, 0, 5])))
    empty, used, unseen = bank.report(np.array([0, 1, 5000]))
    assert empty == unseen == kind.new().report(SLOTS)[0] != used
    assert bank.dump(np.array([0, 2, 9000])) == kind.new().dump(SLOTS[:3])


@every
def test_no_slots_at_all_is_fine(kind):
    bank = kind.filled(rows(0, 0, 1))
    bank.absorb(SLOTS[:0], bank.dump(SLOTS[:0]))
    assert bank.report(SLOTS[:0]) == []


@every
def test_a_column_of_another_length_is_refused(kind):
    with pytest.raises(ValueError, match="6 slot numbers were given for 2 rows"):
        kind.filled((SLOTS, np.array([1, 2])))


@every
def test_a_dump_of_the_wrong_shape_is_refused_and_changes_nothing(kind):
    bank = kind.filled(rows(3, 100, 900))
    dump = bank.dump(SLOTS)
    foreign = MinBank() if isinstance(bank, CountBank) else CountBank()
    for wrong in [dump + b"\0", foreign.dump(SLOTS), *(dump[:size] for size in range(len(dump)))]:
        with pytest.raises(StateError):
            bank.absorb(SLOTS, wrong)
    with pytest.raises(StateError, match="holds 6 sketches, not 5"):
        bank.absorb(SLOTS[:5], dump)
    assert bank.dump(SLOTS) == dump


@every
def test_a_dump_with_any_byte_changed_is_refused_or_leaves_a_working_bank(kind):
    dump = kind.filled(rows(4, 60, 900)).dump(SLOTS)
    refused = 0
    for position in range(len(dump)):
        damaged = bytearray(dump)
        damaged[position] ^= 0x80
        bank = kind.new()
        try:
            bank.absorb(SLOTS, bytes(damaged))
        except StateError:
            refused += 1
        else:
            assert kind.merged(bank).report(SLOTS) == bank.report(SLOTS)
    assert refused


@pytest.mark.parametrize(
    ("bank", "other"),
    [
        (DistinctBank(12), DistinctBank(13)),
        (TopKBank(capacity=100), TopKBank(capacity=50)),
        (QuantileBank(relative_error=0.01), QuantileBank(relative_error=0.02)),
    ],
)
def test_a_dump_made_with_other_settings_is_refused(bank, other):
    with pytest.raises(StateError, match="same settings"):
        bank.absorb(SLOTS, other.dump(SLOTS))


@pytest.mark.parametrize(
    ("new", "column", "most_bytes"),
    [(DistinctBank, Texts.of, 90), (QuantileBank, fractions, 90), (TopKBank, Texts.of, 340)],
)
def test_small_groups_take_little_memory(new, column, most_bytes):
    groups, random = 50_000, np.random.default_rng(5)
    bank = new()
    for _ in range(3):
        bank.update(np.arange(groups), column(random.integers(1, 10**9, groups)))
    assert bank.nbytes < most_bytes * groups


@pytest.mark.parametrize(("new", "most_bytes"), [(DistinctBank, 16_000), (TopKBank, 300_000)])
def test_memory_is_bounded_however_many_values_pass(new, most_bytes):
    bank = new()
    for start in range(0, 10**6, 10**5):
        bank.update(np.zeros(10**5, np.int64), Texts.of(np.arange(start, start + 10**5)))
    assert bank.nbytes < most_bytes
