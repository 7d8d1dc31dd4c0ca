from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.sketches.top_k import TopKBank, default_capacity
from faust_sketch.algorithms.texts import Texts

SLOT = np.zeros(1, np.int64)
examples = settings(max_examples=100, derandomize=True, deadline=None, database=None)


def merged_top(parts, k, capacity=None):
    total = TopKBank(k, capacity)
    for part in parts:
        bank = TopKBank(k, capacity)
        bank.update(np.zeros(len(part), np.int64), Texts.of(part))
        total.absorb(SLOT, bank.dump(SLOT))
    return total.report(SLOT)[0]["items"]


def assert_bounds_hold(items, truth, capacity):
    for item in items:
        assert item["lower"] <= truth[item["item"]] <= item["upper"]
        assert item["lower"] <= item["value"] <= item["upper"]
        assert item["upper"] - item["lower"] <= truth.total() / capacity


@examples
@given(st.lists(st.text("ab\0é\uffff😀", min_size=1, max_size=12)), st.integers(1, 12))
def test_few_items_are_exact_and_ordered_by_count_then_text(values, k):
    ranked = sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))[:k]
    expected = [{"item": text, "value": n, "lower": n, "upper": n} for text, n in ranked]
    assert merged_top([values], k) == expected


@examples
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 25), st.integers(1, 40)), max_size=40), max_size=6),
    st.integers(1, 5),
)
def test_bounds_hold_in_a_crowded_sketch_after_merges(runs, capacity):
    parts = [[str(item) for item, times in part for _ in range(times)] for part in runs]
    truth = Counter(value for part in parts for value in part)
    items = merged_top(parts, capacity, capacity)
    assert_bounds_hold(items, truth, capacity)
    assert len(items) == min(capacity, len(truth))


@pytest.mark.parametrize("order", [np.asarray, np.sort])
@pytest.mark.parametrize("parts", [1, 16])
def test_the_leaders_of_a_million_values_are_found(order, parts):
    values = order(np.random.default_rng(0).zipf(1.1, 10**6) % 10**6)
    numbers, counts = np.unique(values, return_counts=True)
    truth = Counter(dict(zip(map(str, numbers.tolist()), counts.tolist(), strict=True)))
    items = merged_top(np.array_split(values, parts), 10)
    assert [item["item"] for item in items] == [text for text, _ in truth.most_common(10)]
    assert_bounds_hold(items, truth, default_capacity(10))


def test_a_leader_that_arrives_last_is_found():
    [item] = merged_top([[*map(str, range(50_000)), *["late"] * 100]], 1)
    assert (item["item"], item["lower"]) == ("late", 100)


def test_there_are_k_items_even_when_none_repeats():
    assert len(merged_top([np.arange(2049)], 10)) == 10


def test_texts_whose_hashes_collide_are_kept_apart():
    # Among 400,000 texts of one length, about 18 pairs share the index's 32-bit hash.
    values = np.random.default_rng(1).choice(10**11, 400_000, replace=False) + 10**11
    assert merged_top([values], 1, 200_000)[0]["upper"] == 1


def test_long_texts_survive_whole():
    long = "x" * 100_000
    items = merged_top([[long + "a", long + "b", long + "b"]], 2)
    assert [(item["item"], item["value"]) for item in items] == [(long + "b", 2), (long + "a", 1)]
