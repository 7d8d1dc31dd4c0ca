"""The `where` filter: tables of tests by field, applied to whole columns."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.arrays import Bools
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.texts import Texts, as_text
from faust_sketch.errors import SettingsError

if TYPE_CHECKING:
    from faust_sketch.schemas.columns import Columns

MOST_TESTS = 100
MOST_VALUES = 10_000  # in one test
_MOST_PREFIXES = 100

Field = Annotated[
    str,
    Meta(
        pattern=r'^[^"\\\x00-\x1f]+\Z', description='a field\'s name, such as "user" or "meta.dt"'
    ),
]
_Table = Annotated[dict[Field, Any], Meta(min_length=1)]
# A record must pass every test of a table, and any one table of a list.
Where = Annotated[
    _Table | Annotated[list[_Table], Meta(min_length=1)],
    Meta(description='tests by field, such as { method = "GET", status = { ge = 500 } }'),
]

_COMPARISONS = {"gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal}
_NAMES = "is", "not", "prefix", *_COMPARISONS, "exists"

_Test = tuple[str, str, Any]  # a field, the test's name and its operand


class Filter:
    """A checked `where`. No record makes it fail: a value of the wrong kind just does not match.

    >>> Filter({"status": {"ge": 500}, "code": [2.0, "1"]}).spelling
    '[["code","is",["1","2"]],["status","ge",500.0]]'
    """

    def __init__(self, where: Where | None) -> None:
        tables = [where] if isinstance(where, Mapping) else where or []
        self._choices = [_tests(table) for table in tables]
        if sum(map(len, self._choices)) > MOST_TESTS:
            raise SettingsError("where", f"has too many tests; write at most {MOST_TESTS}")
        self.fields = list(dict.fromkeys(field for table in tables for field in table))

    def __bool__(self) -> bool:
        return bool(self._choices)

    @property
    def spelling(self) -> str | None:
        """Name the filter in a fingerprint, whatever the order of its tests."""
        return " or ".join(sorted(msgspec.json.encode(c).decode() for c in self._choices)) or None

    def apply(self, columns: "Columns") -> "Columns":
        """Set aside the rows that do not match. One that could not be decoded is still rejected."""
        if not self:
            return columns
        scratch = columns.only(columns.kept)  # whose problems are of no account
        matching = ~columns.decoded
        for tests in self._choices:
            matching |= np.logical_and.reduce([_passes(scratch, *test) for test in tests])
        return columns.only(matching)


def _tests(table: Mapping[str, Any]) -> list[_Test]:
    tests = []
    for field, given in sorted(table.items()):
        named = given if isinstance(given, Mapping) and given else {"is": given}
        tests += [(field, name, _operand(field, name, named[name])) for name in sorted(named)]
    return tests


def _operand(field: str, name: str, given: Any) -> Any:
    key = f"where.{field}"
    if name not in _NAMES:
        raise SettingsError(
            key,
            f"has no test {name!r}; choose from {', '.join(_NAMES)}, "
            f'or put a nested field in quotes: "{field}.{name}"',
        )
    if name == "exists":
        if not isinstance(given, bool):
            raise SettingsError(f"{key}.exists", f"cannot be {given!r}; write true or false")
        return given
    if name in _COMPARISONS:
        if type(given) not in (int, float) or not abs(given) < 1e308:
            raise SettingsError(f"{key}.{name}", f"cannot be {given!r}; write a number")
        return float(given)
    values = given if isinstance(given, list | tuple) else [given]
    most = _MOST_PREFIXES if name == "prefix" else MOST_VALUES
    if not 1 <= len(values) <= most or not all(map(_is_value, values)):
        raise SettingsError(
            key,
            f"write text, a number, a boolean or a list of 1 to {most} of them; "
            "for no value, write { exists = false }",
        )
    return sorted(set(map(as_text, values)))


def _is_value(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, str | int) and value != ""


def _passes(columns: "Columns", field: str, name: str, operand: Any) -> Bools:
    if name in _COMPARISONS:
        return np.asarray(_COMPARISONS[name](columns.numbers(field), operand))
    if name == "exists":
        return np.equal(columns.present(field), operand)  # type: ignore[no-any-return]
    texts, wanted = columns.texts(field), Texts.of(operand)
    if name == "prefix":
        ends = (np.minimum(texts.starts + size, texts.ends) for size in set(wanted.lengths))
        found = [_among(Texts(texts.data, texts.starts, end), wanted) for end in ends]
        return np.asarray(np.logical_or.reduce(found))
    return _among(texts, wanted) ^ (name == "not")


def _among(texts: Texts, wanted: Texts) -> Bools:
    return np.isin(hash_texts(texts)[0], hash_texts(wanted)[0])
