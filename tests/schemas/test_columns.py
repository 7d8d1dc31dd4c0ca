import json
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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


@settings(derandomize=True, deadline=None)
@given(st.lists(st.datetimes(), max_size=20), st.integers(-1439, 1439), st.booleans())
def test_iso_times_of_any_year_agree_with_the_standard_library(moments, minutes, whole):
    zone, epoch = timezone(timedelta(minutes=minutes)), datetime(1970, 1, 1, tzinfo=UTC)
    moments += [datetime(year, 2, 3, 4, 5, 6, 789_999) for year in (1969, 2027, 2200, 2600)]
    zoned = [m.replace(tzinfo=zone, microsecond=0 if whole else m.microsecond) for m in moments]
    decoded = columns(*(moment.isoformat() for moment in zoned))
    for row, (moment, found) in enumerate(zip(zoned, decoded.times("x"), strict=True)):
        if 1700 < moment.year < 8999:
            assert found == (moment - epoch) // timedelta(milliseconds=1)
        elif not 1699 <= moment.year <= 9000:
            assert row in decoded.problems


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo", "America/New_York"])
@pytest.mark.parametrize(
    "edge", ["0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", "0001-01-01", "9999-12-31T23:59"]
)
def test_an_end_of_the_calendar_is_refused_and_its_neighbour_read(edge, zone):
    decoded = columns(edge, "2015-09-12T00:59:59.999Z")
    assert decoded.times("x", zone=ZoneInfo(zone))[1] == INSTANT
    assert list(decoded.problems) == [0]
    assert "is not an ISO 8601 or epoch time" in decoded.problems[0]


def test_padded_numerals_are_exact():
    assert columns("    -1e-5").numbers("x").tolist() == [-1e-5]
    assert columns(f"000{INSTANT}999999").times("x").tolist() == [INSTANT]


def test_python_values_are_read_as_json_would_hold_them():
    rows = [{"x": value} for value in (np.nan, -np.inf, np.int8(3), (1, 2), 2**70, -1)] + [{}]
    assert Decoder(["x"]).take(rows).values("x") == [None, None, 3, [1, 2], 2**70, -1, None]
    with pytest.raises(ValueError, match="digits"):
        Decoder(["x"]).take([{"x": 10**5000}])


def test_no_depth_of_nesting_raises():
    rows = [b'{"x": %b%b}' % (b"[" * depth, b"]" * depth) for depth in range(1, 1600)]
    huge = [row.replace(b"[]", b"[%d]" % 2**70) for row in rows]
    for decoded in map(Decoder(["x"]).decode, (rows, huge)):
        assert decoded.values("x").count(None) == len(rows) - 200
        assert sorted(decoded.problems) == list(range(200, len(rows)))
