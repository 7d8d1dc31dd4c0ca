"""The settings of an aggregate, and its results."""

from collections.abc import Mapping
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.measures import Measure, load_measure
from faust_sketch.schemas.settings import Duration, Field, Fields, Name, OperatorSettings, convert
from faust_sketch.schemas.times import TimeUnit, parse_duration
from faust_sketch.schemas.where import Filter

MOST_STEPS = 1440  # in one hopping window
MOST_MEASURES = 100

_ZONE_HINT = 'a zone such as "UTC" or "Europe/Paris"'


class Aggregate(OperatorSettings, frozen=True, kw_only=True):
    """Measures for each group in event-time windows. See docs/aggregate.md."""

    window: Duration
    measures: Annotated[
        Mapping[str, Measure], Meta(description='a table such as { events = { op = "count" } }')
    ]
    step: Duration | None = None
    group_by: Fields = msgspec.field(default_factory=list)
    time: Field | None = None
    time_unit: TimeUnit | None = None
    timezone: Annotated[str, Meta(description=_ZONE_HINT)] = "UTC"
    grace: Duration = "30s"
    idle: Duration = "30s"
    retain: Duration = "1h"
    early: Duration | None = "10s"
    sketches: bool = False
    max_series: Annotated[int, Meta(ge=0, description="a whole number, such as 1000")] = 1000
    max_state_mb: Annotated[int, Meta(ge=1, description="megabytes, such as 2000")] = 2000

    @classmethod
    def _read(cls, key: str, value: object, hint: Any) -> Any:
        if key == "measures" and isinstance(value, Mapping):
            return {
                convert(key, name, Name): load_measure(measure, f"{key}.{name}")
                for name, measure in value.items()
            }
        return convert(key, None if (key, value) == ("early", "off") else value, hint)

    def check(self) -> None:
        super().check()
        if not 1 <= len(self.measures) <= MOST_MEASURES:
            raise SettingsError(
                "measures", f'write 1 to {MOST_MEASURES}, such as events = {{ op = "count" }}'
            )
        for key in ("window", "step", "idle", "early"):
            if (duration := getattr(self, key)) is not None and not parse_duration(duration):
                raise SettingsError(key, 'cannot be zero; write a duration such as "10s"')
        if self.window_ms % self.step_ms or self.window_ms // self.step_ms > MOST_STEPS:
            raise SettingsError(
                "step", f"write one that divides the window into 1 to {MOST_STEPS} equal parts"
            )
        try:
            ZoneInfo(self.timezone)
        except (LookupError, ValueError, OSError):
            problem = f"cannot be {self.timezone!r}; write {_ZONE_HINT}"
            raise SettingsError("timezone", problem) from None

    @property
    def window_ms(self) -> int:
        """The length of a window."""
        return parse_duration(self.window)

    @property
    def step_ms(self) -> int:
        """The distance between windows, which is the length of a pane."""
        return parse_duration(self.step or self.window)

    @property
    def fields(self) -> list[str]:
        """Every field that is read."""
        measured = [field for measure in self.measures.values() for field in measure.inputs]
        measured += [name for each in self.measures.values() for name in Filter(each.where).fields]
        return [field for field in (self.time, *self.group_by, *measured) if field is not None]


class Result(msgspec.Struct, gc=False, omit_defaults=True):
    """One group's measures in one window. Of those with one id, keep the highest revision."""

    id: str
    operator: str
    group: dict[str, str | None]
    start: str
    end: str
    final: bool
    revision: int
    measures: dict[str, dict[str, Any]]
    # By measure, if the aggregate has `sketches` on. `None` was too large for the record.
    sketches: dict[str, str | None] = {}
