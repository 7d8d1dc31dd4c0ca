"""A user's own measure: an `Accumulator` class, and the fields that it is given."""

import functools
import importlib
import inspect
import sys
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from faust_sketch.algorithms.sketches.accumulators import (
    Accumulator,
    AccumulatorBank,
    Values,
)
from faust_sketch.errors import SettingsError, describe
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.measures.base import Measure
from faust_sketch.schemas.settings import Fields
from faust_sketch.schemas.where import Filter


class Custom(Measure, frozen=True, kw_only=True):
    """Gives an accumulator the values of `field`, or tuples of `fields`, as JSON has them.

    `options` go to its constructor. A record that lacks one of the fields is skipped.
    """

    op = "custom"
    accumulator: Annotated[Any, Meta(description="a subclass of faust_sketch.Accumulator")]
    fields: Fields = msgspec.field(default_factory=list)
    options: Annotated[dict[str, Any], Meta(description="a table of arguments")] = msgspec.field(
        default_factory=dict
    )

    @property
    def inputs(self) -> list[str]:
        return [self.field] if self.field else self.fields

    def check(self) -> None:
        if not (inspect.isclass(self.accumulator) and issubclass(self.accumulator, Accumulator)):
            raise SettingsError("op", "is no accumulator; subclass faust_sketch.Accumulator")
        if bool(self.field) == bool(self.fields):
            raise SettingsError("field", 'write either field = "a" or fields = ["a", "b"]')
        try:
            self.fingerprint()
            self._new().restore(self._new().to_bytes())
        except Exception as error:
            problem = f"cannot be made and stored with these settings: {describe(error)}"
            raise SettingsError("op", f"{self._name} {problem}") from None

    def bank(self) -> AccumulatorBank:
        return AccumulatorBank(self._new, self.fingerprint())

    def read(self, columns: Columns) -> Values:
        read = [columns.values(name) for name in self.inputs]
        rows = list(zip(*read, strict=True))
        present = np.array([None not in row and "" not in row for row in rows], np.bool_)
        values = np.fromiter(read[0] if self.field else rows, object, len(rows))
        self._refuse_failures(values, np.flatnonzero(present), columns)
        return Values(values, present)

    def fingerprint(self) -> str:
        # Without the module, so that the class can move and keep its state.
        options = msgspec.json.encode(self.options, order="sorted").decode()
        if self.where:
            options += f", where={Filter(self.where).spelling}"
        return f"{self._name}({self.field or self.fields}, {options}, v{self.accumulator.version})"

    def table(self) -> dict[str, Any]:
        read = {"field": self.field} if self.field else {"fields": self.fields}
        options = {**self.options, "where": self.where} if self.where else self.options
        return {**options, **read, "op": f"{self.accumulator.__module__}:{self._name}"}

    @property
    def _name(self) -> str:
        return str(self.accumulator.__qualname__)

    def _new(self) -> Accumulator:
        accumulator: Accumulator = self.accumulator(**self.options)
        return accumulator

    def _refuse_failures(self, values: Any, rows: Any, columns: Columns) -> None:
        """Try values on a spare accumulator, and halve them until each one that fails is alone."""
        try:
            if len(rows):
                spare = self._new()
                spare.update(values[rows].tolist())
                spare.to_bytes()
        except Exception as error:
            if len(rows) == 1:
                reason = f"{self._name} refused {', '.join(self.inputs)}: {describe(error)}"
                columns.problems.setdefault(int(rows[0]), reason)
                return
        else:
            return
        for half in np.array_split(rows, 2):
            self._refuse_failures(values, half, columns)


def import_accumulator(name: str, key: str) -> Any:
    """Find `module:Class` among the installed modules, or else under the working directory."""
    module, _, qualified = name.partition(":")
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    try:
        return functools.reduce(getattr, qualified.split("."), importlib.import_module(module))
    except Exception as error:
        remedy = "write module:Class, for a module in the working directory or on PYTHONPATH"
        raise SettingsError(key, f"cannot import {name} ({describe(error)}); {remedy}") from None
