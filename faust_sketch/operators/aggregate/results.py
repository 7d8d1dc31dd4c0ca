"""Write windows as result records."""

from collections.abc import Iterable

import msgspec

from faust_sketch.algorithms.keys import SEPARATOR
from faust_sketch.operators.aggregate.windows import Windows
from faust_sketch.operators.base import LARGEST_OUTPUT
from faust_sketch.schemas.aggregate import Aggregate, Result
from faust_sketch.schemas.times import to_iso

_encode = msgspec.json.Encoder().encode


def group_path(values: Iterable[str | None]) -> str:
    """Spell a group so that no other has the same spelling.

    >>> group_path(["GET", "/a", None])
    'GET/%2Fa/'
    """
    return "/".join([(value or "").replace("%", "%25").replace("/", "%2F") for value in values])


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
        results = []
        for end, key, measures in zip(ends, windows.keys, windows.measures, strict=True):
            values = [value.decode() or None for value in key.split(SEPARATOR)]
            group = dict(zip(self._fields, values, strict=False))  # no fields: one empty value
            start_text, end_text = spans[end]
            name = f"{self._prefix}/{start_text}/{end_text}/{group_path(values)}"
            results.append(
                Result(name, self._operator, group, start_text, end_text, final, revision, measures)
            )
        return results

    def encode(self, results: list[Result]) -> list[tuple[bytes, bytes]]:
        """Give the Kafka key and value of each result."""
        records = [(result.id.encode(), _encode(result)) for result in results]
        for row, (key, value) in enumerate(records):
            while len(key) + len(value) > LARGEST_OUTPUT and _halve_items(results[row]):
                value = _encode(results[row])
                records[row] = key, value
        return records


def _halve_items(result: Result) -> bool:
    """Shorten the lists of top items, the only parts of a result that can outgrow a record."""
    lists = [measure for measure in result.measures.values() if measure.get("items")]
    for measure in lists:
        measure.update(items=measure["items"][: len(measure["items"]) // 2], truncated=True)
    return bool(lists)
