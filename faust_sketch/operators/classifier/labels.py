"""The labels stage: turn reports, refs and resets into lessons for the learner."""

from collections.abc import Mapping

import numpy as np

from faust_sketch.algorithms.arrays import Int64s
from faust_sketch.algorithms.learning.learner_state import RESET, UNLABELLED
from faust_sketch.operators.base import Effects, SourceProcessor
from faust_sketch.operators.classifier.engine import LESSON
from faust_sketch.operators.classifier.refs import Ref, parse_ref
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.columns import Columns
from faust_sketch.schemas.messages import Lesson, MessageReader, names, usable_rows
from faust_sketch.schemas.times import parse_duration


class LabelReader(SourceProcessor):
    """Reads the labels topic. It has no state: repeats are the learner's to find."""

    def __init__(self, settings: Classifier, topics: Mapping[int, str]) -> None:
        self._settings = settings
        self._topics = topics  # by the origin that a ref names
        self._horizon = parse_duration(settings.label_horizon)
        self._reader = MessageReader(settings, also=["ref", "reset", "user"])

    def lookups(self, batch: Batch) -> dict[int, tuple[str, int, int]]:
        columns = self._reader.read(batch)
        refs = self._refs(columns, _times(batch))
        return {
            row: (self._topics[ref.origin], ref.partition, ref.offset) for row, ref in refs.items()
        }

    def process(self, batch: Batch, effects: Effects) -> None:
        if (lesson := self.read(batch, effects)).labels:
            effects.forwards.append((0, LESSON.pack(lesson)))

    def read(self, batch: Batch, effects: Effects) -> Lesson:
        """Give what a batch teaches, and reject the rest of it."""
        reader, times = self._reader, _times(batch)
        reports = columns = reader.read(batch)
        labels, reporters = reader.labels(reports), self._reporters(reports)
        resets = [row for row, reset in enumerate(reports.values("reset")) if reset is True]
        resets = [row for row in resets if labels[row] == UNLABELLED]
        for row in resets:
            labels[row] = RESET
            if not reporters[row]:
                reports.problems.setdefault(row, "a reset names no user")
        unlabelled = [row for row, label in enumerate(labels) if label == UNLABELLED]
        reports.refuse(self._settings.label, unlabelled, "is missing")

        refs = self._refs(reports, times)
        if refs:
            columns = reader.read(batch.with_found(_with_messages(batch, refs, reports.problems)))
            columns.problems |= reports.problems
        messages = reader.messages(columns, exempt=resets)
        for row in refs:
            if messages.users[row] != reporters[row]:
                columns.problems.setdefault(row, "the ref is of another user's message")
        for row in resets:
            messages.users[row] = reporters[row]
        effects.rejected |= columns.problems
        return Lesson(messages, labels, times.tolist()).take(usable_rows(columns))

    def _reporters(self, columns: Columns) -> list[str]:
        """Read the user from its own field, or else from where a prediction has it."""
        users = names(columns, self._settings.user)
        if self._settings.user and "" in users:
            plain = columns.values("user")
            users = [
                user or (name if isinstance(name, str) else "")
                for user, name in zip(users, plain, strict=True)
            ]
        return users

    def _refs(self, columns: Columns, times: Int64s) -> dict[int, Ref]:
        """Find the rows that need their message fetched, and refuse those that cannot have it."""
        given = {row: text for row, text in enumerate(columns.values("ref")) if text is not None}
        inputs = [columns.values(field) for field in self._settings.inputs if given]
        refs = {}
        for row, text in given.items():
            held = sum(field[row] is not None for field in inputs)
            if held == len(inputs) or row in columns.problems:
                continue
            if (ref := parse_ref(text)) is None:
                columns.refuse("ref", [] if held else [row], "is not a prediction's ref")
            elif ref.origin not in self._topics:
                columns.problems[row] = "refs work between workers only; send the message again"
            elif int(times[row]) - ref.time > self._horizon:
                horizon = self._settings.label_horizon
                columns.problems[row] = f"the ref has expired: label_horizon is {horizon}"
            else:
                refs[row] = ref
        return refs


def _times(batch: Batch) -> Int64s:
    """Date labels by when they were sent, so that a backlog does not make their refs expire."""
    stamps = batch.timestamps()
    return np.where((stamps > 0) & (stamps < batch.now), stamps, batch.now)


def _with_messages(
    batch: Batch, refs: Mapping[int, Ref], problems: dict[int, str]
) -> list[bytes | None]:
    values = list(batch.values)
    for row, ref in refs.items():
        value = values[row] = batch.found.get(row)
        if value is None:
            problems[row] = "the ref has expired: its message is no longer in Kafka"
        elif not ref.matches(value):
            problems[row] = "the ref does not match the record in its place"
    return values
