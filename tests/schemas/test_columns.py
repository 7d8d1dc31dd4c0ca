import json
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from faust_sketch.schemas.columns import Decoder

INSTANT = 1_442_019_599_999


def columns(*values, field="x"):
    return Decoder([field]).decode([json.dumps({"x": value}).encode() for value in values])


@pytest.mark.parametrize(
    "spelling",
    [
        1_442_019_599.999,
        INSTANT,
        INSTANT * 1000 + 999,
        INSTANT * 1_000_000 + 999_999,
        str(INSTANT),
        "2015-09-12T00:59:59.999Z",
        "2015-09-12 00:59:59.999999",
        "2015-09-12t02:59:59.999+02:00",
    ],
)
def test_one_instant_in_any_unit_alone_or_among_others(spelling):
    assert columns(spelling).times("x").tolist() == [INSTANT]
    assert columns(spelling, 5.5, "2020-01-01", None, 10**30).times("x")[0] == INSTANT


def test_a_stated_unit_and_zone_are_used():
    assert columns(5000).times("x", "ms").tolist() == [5000]
    assert columns("1970-01-01T09:00:01").times("x", zone=ZoneInfo("Asia/Tokyo")).tolist() == [1000]


@pytest.mark.parametrize("value", [None, "", "12/09/2015", True, [1], 1e300, 10**40, -(2**63)])
def test_what_is_not_a_time_is_refused(value):
    decoded = columns(1, value)
    decoded.times("x")
    assert list(decoded.problems) == [1]


def test_numbers_take_numerals_and_booleans_and_skip_no_value():
    decoded = columns(1, " 2.5", True, None, "", 10**30, "nan", "1_0", {})
    numbers = decoded.numbers("x")
    np.testing.assert_equal(numbers[:6], [1, 2.5, 1, np.nan, np.nan, 1e30])
    assert sorted(decoded.problems) == [6, 7, 8]


@pytest.mark.parametrize(
    ("poison", "cause"),
    [
        (b'{"x": ', "not a JSON object"),
        (b"", "not a JSON object"),
        (b'{"x": 1}\n{"x": 2}', "trailing"),
        (b"[1]", "got `array`"),
        (b'{"x": "\\ud800"}', "not a JSON object"),
        (b'{"unread": "\xff"}', "not UTF-8"),
        (b'{"x": "\xff"}', "not UTF-8"),
        (b'{"x": ' + b"[" * 200_000 + b"]" * 200_000 + b"}", "recursion"),
        (b'{"x": ' + b"[" * 201 + b"]" * 201 + b"}", "nested over 200 levels"),
        (None, "tombstone"),
    ],
    ids=range(10),
)
def test_a_poison_record_leaves_its_neighbours_alone(poison, cause):
    decoded = Decoder(["x"]).decode([b'{"x": "a"}', poison, '{"x": "é"}'.encode()])
    assert decoded.texts("x").tolist()[::2] == ["a", "é"]
    assert list(decoded.problems) == [1]
    assert cause in decoded.problems[1]


def test_a_dot_reaches_into_objects_or_names_a_flat_key():
    rows = [b'{"a": {"b": {"c": 1}}}', b'{"a.b.c": 2}', b'{"a": {"b": 3}}', b'{"a": null}']
    assert Decoder(["a.b.c"]).decode(rows).values("a.b.c") == [1, 2, None, None]


def test_mixed_kinds_are_each_read_as_their_own_text():
    decoded = columns("a", 7, 2.5, True, None, 10**30, [1], -(2**63))
    expected = ["a", "7", "2.5", "true", "", str(10**30), "", str(-(2**63))]
    assert decoded.texts("x").tolist() == expected
    assert list(decoded.problems) == [6]
