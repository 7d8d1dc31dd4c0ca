"""What measures read from records, what they reject, and what fits in a result."""

import json

import pytest

from faust_sketch import Distinct, Frequency, LowRank, Quantiles, TopK, merge
from faust_sketch.errors import InputError, SettingsError
from faust_sketch.operators.base import LARGEST_OUTPUT
from faust_sketch.schemas.measures import load_measure
from tests.measures.rig import aggregate, measured


@pytest.mark.parametrize("measure", [{"op": "top_k"}, {"op": "frequency", "watch": [1, "1"]}])
def test_bad_weights_reject_their_records_with_a_reason(measure):
    rows = [{"item": 1.0, "w": w} for w in (5, "7", None, -1, 0.5, "lots", 1e300, [1])]
    report, rejected = measured(rows, measure | {"field": "item", "weight": "w"})
    assert report == {"items": [{"item": "1", "value": 12, "lower": 12, "upper": 12}]}
    assert rejected == {
        3: "field 'w' is negative, which only a signed frequency takes: -1",
        4: "field 'w' is not a whole number, and `decimals` is not set: 0.5",
        5: "field 'w' is not a number: 'lots'",
        6: "field 'w' is beyond 1e+13: 1e+300",
        7: "field 'w' is not a number: a list",
    }


def test_a_vector_of_fields_is_shifted_and_scaled_and_a_missing_field_is_at_its_baseline():
    rows = [{"a": 16, "b": 1}, {"a": "18"}, {}, {"a": "x"}, {"a": 1, "b": 1e200}]
    report, rejected = measured(rows, LowRank(fields=["a", "b"], baseline=[10, 1], scale=[2, 1]))
    assert (report["count"], report["components"][0]["value"]) == (2, 5)
    assert rejected == {
        3: "field 'a' is not a number: 'x'",
        4: "field 'b' is beyond 1e+100: 1e+200",
    }


def test_a_list_may_be_written_in_a_cell_of_text():
    rows = [{"v": "[3, 4]"}, {"v": "3 4"}]
    report, rejected = measured(rows, LowRank(field="v", dimensions=2, rank=1))
    assert (report["energy"], list(rejected)) == (25, [1])


def test_a_list_of_another_shape_or_an_event_without_an_id_is_rejected():
    rows = [{"v": v, "id": "e"} for v in ([3, None], None, [1], [1, "x"], 7, [[1], [2]])]
    measure = LowRank(field="v", dimensions=2, method="cur", id="id", rank=1)
    report, rejected = measured([*rows, {"v": [1, 2]}], measure)
    assert report["events"] == [{"id": "e", "share": 1, "vector": [3, 0]}]
    assert rejected.pop(6) == "field 'id' is missing"
    assert sorted(rejected) == [2, 3, 4, 5]
    assert all("is not a list of 2 numbers" in reason for reason in rejected.values())


@pytest.mark.parametrize(
    ("table", "key"),
    [
        ({"op": "frequency", "field": "a", "error": 0}, "error"),
        ({"op": "frequency", "field": "a", "confidence": 95}, "confidence"),
        ({"op": "frequency", "field": "a", "watch": "b"}, "watch"),
        ({"op": "frequency", "field": "a", "signed": True}, "signed"),
        ({"op": "top_k", "field": "a", "decimals": 2}, "decimals"),
        ({"op": "distinct", "field": "a", "export": "hll"}, "export"),
        ({"op": "low_rank", "field": "a"}, "fields"),
        ({"op": "low_rank", "fields": ["a"], "method": "cur"}, "id"),
        ({"op": "low_rank", "fields": ["a"], "scale": [1, 2]}, "scale"),
        ({"op": "low_rank", "fields": ["a"], "scale": [0]}, "scale"),
        ({"op": "low_rank", "fields": ["a"], "rank": 0}, "rank"),
    ],
)
def test_a_bad_setting_is_named(table, key):
    with pytest.raises(SettingsError, match=f"^m.{key}: "):
        load_measure(table, "m")


def test_only_settings_that_give_state_its_meaning_are_in_a_fingerprint():
    assert TopK(field="a", k=3).fingerprint() == "top_k(a, capacity=1024)"
    assert Quantiles(field="a").fingerprint() == "quantiles(a, relative_error=0.01)"
    assert Distinct(field="a", export="datasketches").fingerprint() == "distinct(a, precision=12)"
    assert Frequency(field="a", watch=[1]).fingerprint() == Frequency(field="a").fingerprint()
    assert TopK(field="a", weight="w").fingerprint() != TopK(field="a").fingerprint()


def test_an_oversized_result_loses_its_largest_parts_and_says_so():
    exports = {f"e{n}": Distinct(field="u", precision=18, export="datasketches") for n in range(4)}
    measures = {"f": Frequency(field="u", error=0.00001), "n": {"op": "count"}, **exports}
    rows = [{"u": n} for n in range(120_000)]
    ((key, value),), _ = aggregate(rows, measures, sketches=True)
    assert len(key + value) <= LARGEST_OUTPUT
    result = json.loads(value)
    reports = [result["measures"][name] for name in exports]
    assert {("sketch" in report, "truncated" in report) for report in reports} == {
        (True, False),
        (False, True),
    }
    assert all(report["lower"] < 120_000 < report["upper"] for report in reports)
    with pytest.raises(InputError, match="'f' was too large"):
        merge([result])
    assert merge([result], measures=["n"])[0]["measures"] == {"n": {"value": 120_000}}


def test_huge_groups_are_abridged_and_stay_apart():
    fields = list("abcdefgh")
    rows = [dict.fromkeys(fields, "\x01" * 16_000 + last) for last in "xy"]
    records, _ = aggregate(rows, {"n": {"op": "count"}}, group_by=fields)
    assert len(dict(records)) == 2
    assert all(len(key + value) <= LARGEST_OUTPUT for key, value in records)
