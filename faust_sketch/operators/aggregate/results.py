"""Write windows as result records."""

from collections.abc import Iterable
from itertools import repeat

import msgspec

from faust_sketch.algorithms.hashing import hash_bytes
from faust_sketch.algorithms.keys import SEPARATOR
from faust_sketch.algorithms.sketches.bank import as_dicts
from faust_sketch.operators.aggregate.windows import Windows
from faust_sketch.operators.base import LARGEST_OUTPUT
from faust_sketch.schemas.aggregate import Aggregate, Result
from faust_sketch.schemas.times import to_iso

_encode = msgspec.json.Encoder().encode
# A group is in the key, the id and `group`, and escaping can make it 13 times its length in all.
_LONGEST_GROUP = 50_000
_ABRIDGED_LENGTH = 64
_MOST_KEYS = 16  # of a report that is worth cutting down key by key


def group_path(values: Iterable[str | None]) -> str:
    """Spell a group so that no other has the same spelling.

    >>> group_path(["GET", "/a", None])
    'GET/%2Fa/'
    """
    return "/".join([(value or "").replace("%", "%25").replace("/", "%2F") for value in values])


def result_id(prefix: str, start: str, end: str, values: Iterable[str | None]) -> str:
    """Name a group's window. The prefix is `pipeline/operator`."""
    return f"{prefix}/{start}/{end}/{group_path(values)}"


class ResultWriter:
    """Names and encodes one operator's results."""

    def __init__(self, pipeline: str, operator: str, settings: Aggregate) -> None:
        self._prefix = f"{pipeline}/{operator}"
        self._operator = operator
        self._fields = settings.group_by
        self._window = settings.window_ms

    def results(self, windows: Windows, final: bool, revision: int) -> list[Result]:
        """Make a result of each window."""
        ends = windows.ends.tolist()
        spans = {end: (to_iso(end - self._window), to_iso(end)) for end in set(ends)}
        groups = [
            [value.decode() or None for value in key.split(SEPARATOR)] for key in windows.keys
        ]
        for row, key in enumerate(windows.keys):
            if len(key) > _LONGEST_GROUP:
                groups[row] = list(map(_abridged, groups[row]))
        starts, stops = zip(*map(spans.__getitem__, ends), strict=True)
        results = list(
            map(
                Result,
                map(result_id, repeat(self._prefix), starts, stops, groups),
                repeat(self._operator),
                as_dicts(self._fields, groups),  # with no fields, the one empty value is dropped
                starts,
                stops,
                repeat(final),
                repeat(revision),
                windows.measures,
            )
        )
        for result, sketches in zip(results, windows.sketches, strict=False):
            result.sketches = sketches
        return results

    def encode(self, results: list[Result]) -> list[tuple[bytes, bytes]]:
        """Give the Kafka key and value of each result."""
        records = [(result.id.encode(), _encode(result)) for result in results]
        for row, (key, value) in enumerate(records):
            while len(key) + len(value) > LARGEST_OUTPUT and _shrink(results[row]):
                value = _encode(results[row])
                records[row] = key, value
        return records


def _abridged(value: str | None) -> str | None:
    if value is None or len(value) <= _ABRIDGED_LENGTH:
        return value
    return f"{value[:_ABRIDGED_LENGTH]}...{hash_bytes(value.encode())[0]:016x}"


def _shrink(result: Result) -> bool:
    """Cut down the largest part of a result that is too large for a record, and mark the place."""
    parts: list[tuple[int, bool, str]] = [
        *((len(text), True, name) for name, text in result.sketches.items() if text),
        *((len(_encode(report)), False, name) for name, report in result.measures.items()),
    ]
    _, is_sketch, name = max(parts)
    if is_sketch:
        result.sketches[name] = None
        return True
    report = result.measures[name]
    largest = max(
        report.keys() - {"truncated"}, key=lambda key: (len(_encode(report[key])), key), default=""
    )
    if largest not in report:
        return False
    if largest == "items" and isinstance(items := report[largest], list) and items:
        report[largest] = items[: len(items) // 2]
    elif len(report) > _MOST_KEYS:
        report.clear()
    else:
        del report[largest]
    report["truncated"] = True
    return True
