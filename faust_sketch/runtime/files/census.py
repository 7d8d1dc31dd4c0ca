"""Notice a field that no row has, so that a misspelt one cannot pass as a column of nulls."""

import contextlib
import textwrap
from collections.abc import Iterable, Iterator, Set
from itertools import islice

import msgspec

from faust_sketch.runtime.files.rows import Rows
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.envelope import HEADERS, KEY, is_in_envelope
from faust_sketch.schemas.settings import suggest
from faust_sketch.schemas.wire import is_framed

_ROWS_SAMPLED = 20  # of each batch
_MOST_NAMES = 1000
_LONGEST_NAME = 200
_DEEPEST = 8


class Census:
    """Looks through rows until it has seen every field, which as a rule takes one batch."""

    def __init__(self, fields: Iterable[str]) -> None:
        self._unseen = dict.fromkeys(fields)
        self._names: dict[str, None] = {}

    @property
    def unseen(self) -> Set[str]:
        """The fields that no row has had so far."""
        return self._unseen.keys()

    def look_at(self, rows: Batch) -> None:
        """Tick off the fields that these rows have."""
        if self._unseen and len(self._names) < _MOST_NAMES:
            self._names.update(dict.fromkeys(rows.columns if isinstance(rows, Rows) else ()))
            for value in filter(None, rows.values[:_ROWS_SAMPLED]):
                with contextlib.suppress(msgspec.DecodeError, ValueError, RecursionError):
                    document = (
                        rows.translate(value) if rows.translate and is_framed(value) else value
                    )
                    self._note(_names_in(msgspec.json.decode(document)))
            if any(map(is_in_envelope, self._unseen)):
                self._note(_names_around(rows))
            self._unseen = {field: None for field in self._unseen if field not in self._names}
        if self._unseen:
            columns = Decoder(self._unseen).read(rows)
            for field in list(self._unseen):
                if not columns.missing(field).all():
                    del self._unseen[field]

    def absent(self, noun: str = "row") -> dict[str, str]:
        """Give the fields never seen, each with a complaint. Without any object there are none."""
        names = {name.lower(): name for name in self._names}
        return {
            field: f"no {noun} has the field {field!r}; {_offer(field, names)}"
            for field in self._unseen
            if names
        }

    def _note(self, names: Iterable[str]) -> None:
        self._names.update(dict.fromkeys(islice(names, _MOST_NAMES)))


def _offer(field: str, names: dict[str, str]) -> str:
    if same_letters := names.get(field.lower()):
        return f"did you mean {same_letters!r}?"
    # They come from records, and go to logs.
    shown = [name if name.isprintable() else repr(name) for name in names.values()]
    return textwrap.shorten(suggest(field, shown), 200, placeholder=" ...")


def _names_around(rows: Batch) -> Iterator[str]:
    for key, headers in rows.envelopes()[:_ROWS_SAMPLED]:
        yield from (f"{HEADERS}.{name}" for name, _ in headers)
        with contextlib.suppress(msgspec.DecodeError, ValueError, RecursionError):
            yield from (f"{KEY}.{name}" for name in _names_in(msgspec.json.decode(key or b"")))


def _names_in(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, dict) and depth < _DEEPEST:
        for key, inner in value.items():
            yield key[:_LONGEST_NAME]
            if len(key) <= _LONGEST_NAME:  # else it would be copied for each name within it
                yield from (f"{key}.{name}" for name in _names_in(inner, depth + 1))
