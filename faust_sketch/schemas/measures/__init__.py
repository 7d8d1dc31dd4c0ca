"""The measures of an aggregate: each names its settings, reads its column and makes its bank."""

from collections.abc import Callable, Mapping
from typing import Any

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.measures.base import LONGEST_VALUE, Measure
from faust_sketch.schemas.measures.custom import Custom, import_accumulator
from faust_sketch.schemas.measures.items import Distinct, Frequency, TopK
from faust_sketch.schemas.measures.numbers import Count, Max, Mean, Min, Quantiles, Sum
from faust_sketch.schemas.measures.vectors import LowRank
from faust_sketch.schemas.settings import suggest

__all__ = [
    "LONGEST_VALUE",
    "Count",
    "Custom",
    "Distinct",
    "Frequency",
    "LowRank",
    "Max",
    "Mean",
    "Measure",
    "Min",
    "Quantiles",
    "Sum",
    "TopK",
    "load_measure",
]

_KINDS = Count, Sum, Min, Max, Mean, Distinct, TopK, Quantiles, Frequency, LowRank
_OPS = {kind.op: kind for kind in _KINDS}


def load_measure(
    table: object, path: str, find_class: Callable[[str, str], Any] = import_accumulator
) -> Measure:
    """Check a measure, given as an object or as a table with an `op`."""
    if isinstance(table, Measure):
        return table.load(table, path)
    if not isinstance(table, Mapping) or "op" not in table:
        raise SettingsError(path, 'has no op; write a table such as { op = "count" }')
    settings = dict(table)
    op = str(settings.pop("op"))
    if ":" in op:
        read = {key: settings.pop(key) for key in ("field", "fields", "where") if key in settings}
        accumulator = find_class(op, f"{path}.op")
        return Custom.load({"accumulator": accumulator, "options": settings, **read}, path)
    if op not in _OPS:
        raise SettingsError(f"{path}.op", f"cannot be {op!r}; {suggest(op, _OPS)}")
    return _OPS[op].load(settings, path)
