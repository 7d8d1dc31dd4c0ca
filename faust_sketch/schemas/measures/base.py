"""What every measure has: settings, a way to read its column, and a bank."""

from typing import Any, ClassVar

import msgspec

from faust_sketch.algorithms.sketches.bank import Bank
from faust_sketch.algorithms.sketches.single import Sketch
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.settings import Field, Settings
from faust_sketch.schemas.where import Filter, Where

LONGEST_VALUE = 16_384  # bytes of a group's field or a top item, which are kept as text


class Measure(Settings, frozen=True, kw_only=True):
    """Something computed for each group and window."""

    op: ClassVar[str]
    field: Field | None = None
    where: Where | None = None

    @property
    def inputs(self) -> list[str]:
        """Every field that is read."""
        return [self.field] if self.field else []

    def bank(self) -> Bank[Any]:
        """Make empty state."""
        raise NotImplementedError

    def sketch(self) -> Sketch[Any] | None:
        """Make the plain class that can take in a dump of the bank, if there is one."""
        return None

    def read(self, columns: Columns) -> Any:
        """Take the bank's input from a batch."""
        raise NotImplementedError

    def fingerprint(self) -> str:
        """Spell the settings that give the state its meaning."""
        return self._spell()

    def table(self) -> dict[str, Any]:
        """Give the settings as a pipeline file has them."""
        settings = msgspec.structs.asdict(self).items()
        return {"op": self.op, **{key: value for key, value in settings if value is not None}}

    def _spell(self, **settings: object) -> str:
        settings["where"] = Filter(self.where).spelling
        given = (f", {key}={value}" for key, value in settings.items() if value is not None)
        return f"{self.op}({self.field or ''}{''.join(given)})"
