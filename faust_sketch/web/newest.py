"""The newest dead letters and predictions, of which only a few facts are kept."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import replace
from typing import Generic, TypeVar

import msgspec

from faust_sketch.runtime.broker import Fetch, Record
from faust_sketch.runtime.dead_letters import Letter, parse_letter
from faust_sketch.schemas.times import NEVER
from faust_sketch.web.tail import Tail

Facts = TypeVar("Facts")

_LONGEST_HEADER = 1000


class Newest(ABC, Generic[Facts]):
    """Keeps `most` records. One that was repeated after a crash counts once."""

    most: int

    def __init__(self, topic: str) -> None:
        self.tail = Tail(topic, self.most, self._take)
        self._kept: dict[Hashable, tuple[int, Facts]] = {}
        self._dropped = False

    @property
    def is_cut(self) -> bool:
        """Whether the topic has had more than is kept."""
        return self._dropped or len(self._kept) > self.most or self.tail.whole_after > NEVER

    def by_time(self) -> list[tuple[int, Facts]]:
        """Give each record's facts after the time that it was written, oldest first."""
        self._trim()
        return list(self._kept.values())

    def _take(self, fetch: Fetch) -> None:
        for (_, record), time in zip(fetch.records(), fetch.timestamps().tolist(), strict=True):
            with contextlib.suppress(ValueError, LookupError, RecursionError):
                identity, facts = self._read(record)
                self._kept[identity] = time, facts
        if len(self._kept) > 2 * self.most:
            self._trim()

    def _trim(self) -> None:
        self._dropped |= len(self._kept) > self.most
        self._kept = dict(sorted(self._kept.items(), key=lambda entry: entry[1][0])[-self.most :])

    @abstractmethod
    def _read(self, record: Record) -> tuple[Hashable, Facts]:
        """Give a record's identity and facts. Raise for a record of someone else's."""


class NewestLetters(Newest[Letter]):
    """The end of the dead letters. Their content stays in Kafka."""

    most = 2000

    def _read(self, record: Record) -> tuple[Hashable, Letter]:
        headers = [(name, value and value[:_LONGEST_HEADER]) for name, value in record.headers]
        if (letter := parse_letter(Record(None, None, headers))) is None:
            raise LookupError
        return (letter.operator, letter.place), replace(letter, record=None)


class _Prediction(msgspec.Struct):
    operator: str
    ref: str
    label: bool | str


class NewestVerdicts(Newest[bool | str]):
    """The labels that one classifier gave."""

    most = 5000

    def __init__(self, topic: str, operator: str) -> None:
        super().__init__(topic)
        self._operator = operator

    def _read(self, record: Record) -> tuple[Hashable, bool | str]:
        prediction = msgspec.json.decode(record.value or b"", type=_Prediction)
        if prediction.operator != self._operator:
            raise LookupError(prediction.operator)
        return prediction.ref, prediction.label
