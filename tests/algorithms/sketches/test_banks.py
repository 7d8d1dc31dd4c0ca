"""Every measure passes the checks that users get, and what only a bank can get wrong."""

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.distinct import DistinctBank
from faust_sketch.algorithms.sketches.frequency import FrequencyBank
from faust_sketch.algorithms.sketches.quantiles import QuantileBank
from faust_sketch.algorithms.sketches.top_k import TopKBank
from faust_sketch.algorithms.texts import Texts
from faust_sketch.errors import StateError
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.measures import load_measure
from faust_sketch.testing import check_measure

SLOTS = np.arange(6)
SMALL_GRID = {"op": "frequency", "field": "text", "watch": ["é1", "éé2", "never"], "error": 0.2}
VECTOR = {"op": "low_rank", "field": "vector", "dimensions": 40, "rank": 2, "size": 4}

# In these, the order of merging changes nothing at all.
LOSSLESS = {
    **{op: {"op": op, "field": "whole"} for op in ("count", "sum", "mean", "min", "max")},
    "distinct": {"op": "distinct", "field": "text", "precision": 8, "export": "datasketches"},
    "quantiles": {"op": "quantiles", "field": "fraction", "q": [0, 0.3, 1]},
    "roomy top_k": {"op": "top_k", "field": "text"},
    "count-min": SMALL_GRID,
    "count sketch": SMALL_GRID | {"weight": "whole", "signed": True, "decimals": 2},
}
ALL = LOSSLESS | {
    "rounded sum": {"op": "sum", "field": "fraction"},
    "crowded top_k": {"op": "top_k", "field": "text", "k": 3, "capacity": 4},
    "weighted top_k": {"op": "top_k", "field": "text", "k": 3, "capacity": 4, "weight": "size"},
    "svd": VECTOR,
    "cur": VECTOR | {"method": "cur", "id": "text"},
}


def fractions(numbers):
    return numbers**5.0 / 7


def records(seed, size, spread):
    random = np.random.default_rng(seed)
    return [
        {
            "whole": n,
            "size": n % 11,
            "fraction": fractions(n),
            "text": f"{'é' * (n % 9)}{n}",
            "vector": random.normal(size=40).round(2).tolist(),
        }
        if n
        else {}
        for n in random.integers(-spread, spread + 1, size).tolist()
    ]


@pytest.mark.parametrize("name", ALL)
def test_a_measure_keeps_the_contract(name):
    for seed, shape in enumerate([(0, 2), (1, 2), (9, 2), (60, 20), (900, 20), (900, 900)]):
        rows = records(seed, *shape)
        check_measure(ALL[name], rows, lossless=name in LOSSLESS, tolerance=0, seed=seed)


def column_for(measure, values):
    return measure.read(Decoder(measure.inputs).decode(values))


@pytest.mark.parametrize("name", ALL)
def test_rows_without_a_value_leave_a_slot_empty(name):
    measure = load_measure(ALL[name], name)
    bank = measure.bank()
    bank.update(SLOTS[:2], column_for(measure, [b"{}", b'{"text": "", "whole": null}']))
    assert bank.dump(SLOTS) == measure.bank().dump(SLOTS)


@pytest.mark.parametrize("name", ALL)
def test_a_column_of_another_length_is_refused(name):
    measure = load_measure(ALL[name], name)
    with pytest.raises(ValueError, match="6 slot numbers were given for 2 rows"):
        measure.bank().update(SLOTS, column_for(measure, [b"{}", b"{}"]))


@pytest.mark.parametrize("name", ["distinct", "quantiles", "crowded top_k", "count sketch"])
def test_thousands_of_slots_do_not_disturb_each_other(name):
    measure, random = load_measure(ALL[name], name), np.random.default_rng(2)
    slots, numbers = random.zipf(1.3, 30_000) % 3000, random.integers(-900, 900, 30_000)

    def filled(slots, numbers):
        values = [b'{"text": %d, "whole": %d, "fraction": %d}' % (n, n, n) for n in numbers]
        bank = measure.bank()
        bank.update(slots, column_for(measure, values))
        return bank

    crowd = filled(slots, numbers)
    for slot in 1, 2, 30, 200:
        own = numbers[slots == slot]
        assert crowd.dump(np.array([slot])) == filled(np.zeros_like(own), own).dump(SLOTS[:1])


@pytest.mark.parametrize(
    ("bank", "other"),
    [
        (DistinctBank(12), DistinctBank(13)),
        (FrequencyBank(confidence=0.99), FrequencyBank(confidence=0.9)),
        (TopKBank(capacity=100), TopKBank(capacity=50)),
        (QuantileBank(relative_error=0.01), QuantileBank(relative_error=0.02)),
    ],
)
def test_a_dump_made_with_other_settings_is_refused(bank, other):
    with pytest.raises(StateError, match="same settings"):
        bank.absorb(SLOTS, other.dump(SLOTS))


@pytest.mark.parametrize(
    ("new", "column", "most_bytes"),
    [
        (DistinctBank, Texts.of, 90),
        (FrequencyBank, Texts.of, 130),
        (QuantileBank, fractions, 90),
        (TopKBank, Texts.of, 340),
    ],
)
def test_small_groups_take_little_memory(new, column, most_bytes):
    groups, random = 50_000, np.random.default_rng(5)
    bank = new()
    for _ in range(3):
        bank.update(np.arange(groups), column(random.integers(1, 10**9, groups)))
    assert bank.nbytes < most_bytes * groups


@pytest.mark.parametrize(
    ("new", "most_bytes"), [(DistinctBank, 16_000), (FrequencyBank, 250_000), (TopKBank, 300_000)]
)
def test_memory_is_bounded_however_many_values_pass(new, most_bytes):
    bank = new()
    for start in range(0, 10**6, 10**5):
        bank.update(np.zeros(10**5, np.int64), Texts.of(np.arange(start, start + 10**5)))
    assert bank.nbytes < most_bytes
