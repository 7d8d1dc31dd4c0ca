"""Instants and durations. Inside the package both are whole milliseconds."""

import re
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta, tzinfo
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.packed import Packed

TimeUnit = Literal["s", "ms", "us", "ns"]

NEVER = -(2**62)  # before every instant; also stands for a time that could not be read

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNREADABLE = datetime.min.replace(tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_EARLIEST, _LATEST = (
    (datetime(year, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND for year in (1700, 9000)
)
_UNITS: tuple[TimeUnit, ...] = ("s", "ms", "us", "ns")
_NEXT_UNIT_FROM = np.array([1e11, 1e14, 1e17])  # 1e11 is the year 5138 in s, and 1973 in ms
_PER_MILLISECOND = np.array([1, 1, 1000, 1_000_000])
_MILLISECONDS = {"ms": 1, "s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_DURATION_TERM = r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhdw]) ?"


def parse_duration(text: str) -> int:
    """Read a duration.

    >>> parse_duration("1h30m"), parse_duration("0.5s")
    (5400000, 500)
    """
    if not re.fullmatch(f"(?:{_DURATION_TERM})+", text):
        raise ValueError(text)
    terms = re.findall(_DURATION_TERM, text)
    return round(sum(float(number) * _MILLISECONDS[unit] for number, unit in terms))


def from_epoch(numbers: NDArray[np.int64 | np.float64], unit: TimeUnit | None) -> Int64s:
    """Convert epoch numbers, telling their units apart by size unless `unit` is given."""
    if unit is None:
        units = np.searchsorted(_NEXT_UNIT_FROM, np.abs(numbers, dtype=np.float64), side="right")
    else:
        units = np.full(len(numbers), _UNITS.index(unit))
    if numbers.dtype == np.int64:
        scaled = np.clip(numbers // _PER_MILLISECOND[units], NEVER // 1000, -NEVER // 1000)
        instants = np.where(units == 0, scaled * 1000, scaled)
    else:
        scaled = np.clip(numbers / _PER_MILLISECOND[units], NEVER // 1000, -NEVER // 1000)
        # Rounding to microseconds first keeps 0.001 s from becoming 0.99999 ms.
        instants = np.floor(np.where(units == 0, np.round(scaled * 1000, 3), scaled))
    return _in_range(instants)


def from_isos(texts: list[str], zone: tzinfo) -> Int64s:
    """Convert ISO 8601, which is in `zone` unless it has an offset."""
    moments: list[datetime] = []
    remaining = map(str.upper, map(str.strip, texts))
    while len(moments) < len(texts):
        try:
            moments.extend(map(datetime.fromisoformat, remaining))  # keeps those before an error
        except ValueError:
            moments.append(_UNREADABLE)
    # In the first or the last year, a moment may be outside the calendar in UTC.
    inside = [moment if MINYEAR < moment.year < MAXYEAR else _UNREADABLE for moment in moments]
    zoned = [moment if moment.tzinfo else moment.replace(tzinfo=zone) for moment in inside]
    return _in_range(Packed.of(zoned).words)


def from_iso(text: str, zone: tzinfo) -> int:
    """Convert one text."""
    return int(from_isos([text], zone)[0])


def _in_range(instants: NDArray[np.int64 | np.float64]) -> Int64s:
    is_usable = (instants >= _EARLIEST) & (instants < _LATEST)
    return np.where(is_usable, instants, NEVER).astype(np.int64, copy=False)


def to_iso(instant: int) -> str:
    """Write an instant in UTC.

    >>> to_iso(1442019600000), to_iso(1500)
    ('2015-09-12T01:00:00Z', '1970-01-01T00:00:01.500Z')
    """
    moment = _EPOCH + instant * _MILLISECOND
    text = moment.isoformat(timespec="milliseconds" if instant % 1000 else "seconds")
    return text.replace("+00:00", "Z")
