"""The `low_rank` measure, of a vector of numbers."""

from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.arrays import Float64Rows
from faust_sketch.algorithms.sketches.accumulators import AccumulatorBank, Values
from faust_sketch.algorithms.sketches.cur import as_events
from faust_sketch.algorithms.sketches.low_rank import (
    LARGEST_ENTRY,
    MOST_DIMENSIONS,
    CurSketch,
    SvdSketch,
    cleaned,
)
from faust_sketch.errors import SettingsError
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.measures.base import Measure
from faust_sketch.schemas.settings import Field, Fields

_LONGEST_ID = 256  # bytes

_Whole = Annotated[int, Meta(description="a whole number")]
_Numbers = Annotated[
    list[Annotated[float, Meta(ge=-LARGEST_ENTRY, le=LARGEST_ENTRY)]],
    Meta(description="a list with a number for each field"),
]


class LowRank(Measure, frozen=True, kw_only=True):
    """What drove a window's vectors: its main directions, or real events and fields.

    A vector is either the numbers in `fields`, or the list of `dimensions` numbers in `field`.
    """

    op = "low_rank"
    fields: Fields = msgspec.field(default_factory=list)
    dimensions: (
        Annotated[int, Meta(ge=1, le=MOST_DIMENSIONS, description=f"1 to {MOST_DIMENSIONS}")] | None
    ) = None
    method: Literal["svd", "cur"] = "svd"
    id: Field | None = None
    rank: _Whole = 3
    size: _Whole | None = None
    baseline: _Numbers | None = None
    scale: _Numbers | None = None

    @property
    def inputs(self) -> list[str]:
        return [name for name in (self.field, *self.fields, self.id) if name]

    def check(self) -> None:
        if bool(self.fields) == bool(self.field) or bool(self.field) != bool(self.dimensions):
            raise SettingsError(
                "fields", 'write either fields = ["cpu", "disk"], or a `field` and its `dimensions`'
            )
        if self.method == "cur" and self.id is None:
            raise SettingsError("id", "missing; write the field that names an event")
        if self.method != "cur" and self.id is not None:
            raise SettingsError("id", 'is for naming events; write method = "cur" or remove it')
        for key in ("baseline", "scale"):
            if (numbers := getattr(self, key)) is not None and len(numbers) != self._width:
                raise SettingsError(key, f"write {self._width} numbers, one for each field")
        if self.scale and min(self.scale) <= 0:
            raise SettingsError("scale", "write numbers above 0")
        self.sketch()

    def bank(self) -> AccumulatorBank:
        return self.sketch().bank

    def sketch(self) -> SvdSketch | CurSketch:
        kind = CurSketch if self.method == "cur" else SvdSketch
        return kind(self.fields or self._width, self.rank, self.size)

    def read(self, columns: Columns) -> Values:
        if self.field:
            matrix = self._read_lists(self.field, columns)
        else:
            matrix = np.column_stack([columns.numbers(name) for name in self.fields])
        present = np.isnan(matrix).sum(axis=1) < self._width
        with np.errstate(over="ignore"):
            matrix = (matrix - (self.baseline or 0.0)) / (self.scale or 1.0)
        for row, place in np.argwhere(np.abs(matrix) > LARGEST_ENTRY).tolist():
            columns.refuse(self.field or self.fields[place], [row], f"is beyond {LARGEST_ENTRY:g}")
        if self.id is None:
            return Values(cleaned(matrix), present)
        ids = columns.texts(self.id, _LONGEST_ID)
        columns.refuse(self.id, np.flatnonzero(present & (ids.lengths == 0)), "is missing")
        return Values(as_events(ids.tolist(), cleaned(matrix)), present)

    def fingerprint(self) -> str:
        return self._spell(
            fields=self.fields or self.dimensions,
            method=self.method,
            size=self.sketch().settings["size"],
            id=self.id,
            baseline=self.baseline,
            scale=self.scale,
        )

    @property
    def _width(self) -> int:
        return self.dimensions or len(self.fields)

    def _read_lists(self, field: str, columns: Columns) -> Float64Rows:
        shape = Annotated[list[float | None], Meta(min_length=self._width, max_length=self._width)]
        matrix = np.full((len(columns), self._width), np.nan)
        for row, value in enumerate(columns.values(field)):
            try:
                if value and isinstance(value, str):  # as a CSV cell holds it
                    matrix[row] = msgspec.json.decode(value, type=shape, strict=False)
                elif value not in (None, ""):
                    matrix[row] = msgspec.convert(value, shape, strict=False)
            except msgspec.DecodeError:
                columns.refuse(field, [row], f"is not a list of {self._width} numbers")
        return matrix
