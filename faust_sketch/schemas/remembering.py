"""The settings of dedupe and near-duplicates, which compare a record with earlier ones."""

from typing import Annotated

import msgspec
from msgspec import Meta

from faust_sketch.errors import SettingsError
from faust_sketch.schemas.settings import Duration, Field, Fields, OperatorSettings, Topic, convert
from faust_sketch.schemas.times import TimeUnit, parse_duration

MOST_FIELDS = 32


class Remembering(OperatorSettings, frozen=True, kw_only=True):
    """For how long a record is remembered, and by which clock."""

    within: Duration
    time: Field | None = None
    time_unit: TimeUnit | None = None
    grace: Duration = "1m"
    idle: Duration = "5m"

    @property
    def within_ms(self) -> int:
        """How far apart in time two records may be and still be compared."""
        return parse_duration(self.within)

    @property
    def fields(self) -> list[str]:
        """Every field that is read."""
        return [self.time] if self.time else []

    def check(self) -> None:
        super().check()
        for key in ("within", "idle"):
            if not parse_duration(getattr(self, key)):
                raise SettingsError(key, 'cannot be zero; write a duration such as "1h"')


class Dedupe(Remembering, frozen=True, kw_only=True):
    """Passes on the first record with each key. See docs/dedupe.md."""

    key: Fields
    duplicates: Topic | None = None
    expected: Annotated[
        int, Meta(ge=1, le=10**10, description="the number of keys per `within`, such as 1000000")
    ] = 1_000_000
    false_positive_rate: Annotated[
        float, Meta(ge=1e-9, le=0.1, description="a rate from 1e-9 to 0.1, such as 1e-6")
    ] = 1e-6
    max_state_mb: Annotated[int, Meta(ge=1, description="megabytes, such as 2000")] = 2000

    @property
    def duplicates_topic(self) -> str:
        """Where suspected duplicates go."""
        return self.duplicates or f"{self.output}.duplicates"

    @property
    def fields(self) -> list[str]:
        return [*self.key, *super().fields]

    def check(self) -> None:
        super().check()
        if not 1 <= len(self.key) <= MOST_FIELDS:
            raise SettingsError("key", f'write 1 to {MOST_FIELDS} field names, such as ["id"]')
        if convert("duplicates", self.duplicates_topic, Topic) in (self.topic, self.output):
            raise SettingsError("duplicates", "is also the topic or the output; name another topic")


class NearDuplicates(Remembering, frozen=True, kw_only=True):
    """Reports each message whose text is much like an earlier one. See docs/near-duplicates.md."""

    id: Field
    text: Fields
    threshold: Annotated[
        float, Meta(ge=0.3, le=1, description="a similarity from 0.3 to 1, such as 0.8")
    ] = 0.8
    words: Annotated[int, Meta(ge=1, le=16, description="a whole number from 1 to 16")] = 3
    max_matches: Annotated[int, Meta(ge=1, le=100, description="a whole number from 1 to 100")] = 5
    max_messages: Annotated[
        int, Meta(ge=1, le=5_000_000, description="a whole number from 1 to 5000000")
    ] = 500_000

    @property
    def fields(self) -> list[str]:
        return [self.id, *self.text, *super().fields]

    def check(self) -> None:
        super().check()
        if not 1 <= len(self.text) <= MOST_FIELDS:
            raise SettingsError("text", f'write 1 to {MOST_FIELDS} field names, such as ["body"]')


class Match(msgspec.Struct, gc=False):
    """An earlier message, and an estimate of Jaccard's similarity to it."""

    id: str
    similarity: float


class NearDuplicate(msgspec.Struct, gc=False):
    """A message with its best matches first. A cluster is named after its first message."""

    id: str
    operator: str
    cluster: str
    matches: list[Match]
