"""Run a pipeline's operators over files, with no broker."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from faust_sketch.errors import InputError
from faust_sketch.operators.base import Effects, Operator
from faust_sketch.operators.build import build_operators
from faust_sketch.runtime.files import FileOptions, RowFile, Rows
from faust_sketch.runtime.files.census import Census
from faust_sketch.runtime.tally import Tally
from faust_sketch.runtime.watch import expected_fields
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.pipeline import Pipeline, read_pipeline
from faust_sketch.schemas.remembering import Remembering
from faust_sketch.schemas.settings import suggest


def replay(
    pipeline: Pipeline | Path | str,
    files: Path | str | Mapping[str, Path | str],
    *,
    as_stream: bool = False,
    options: FileOptions | None = None,
    strict: bool = True,
) -> Iterator[dict[str, Any]]:
    """Yield the final results for one file, or for files by topic, which are read in order.

    Unless `strict` is off, a rejected row or a field that no row has raises `InputError` after
    the last result.
    """
    if not isinstance(pipeline, Pipeline):
        pipeline = read_pipeline(pipeline)
    inputs = files.items() if isinstance(files, Mapping) else [(None, files)]
    run = FileRun(pipeline, inputs, as_stream, options)
    for results in run:
        yield from map(msgspec.json.decode, results)
    if strict and (problems := run.problems()):
        raise InputError(problems[0])


class FileRun:
    """One pass over files. Iterating gives results as JSON, in lots, at least one a batch.

    A file whose topic is `None` stands for the one topic that the operators read.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        inputs: Iterable[tuple[str | None, Path | str]],
        as_stream: bool = False,
        options: FileOptions | None = None,
    ) -> None:
        operators = build_operators(pipeline)
        self.files: list[tuple[str, RowFile]] = []
        for named, path in inputs:
            topic = _resolve(named, operators)
            readers = [each.settings for each in operators if topic in _topics(each)]
            fields = [field for each in readers for field in (*each.fields, *each.filter.fields)]
            classifier = next((each for each in readers if isinstance(each, Classifier)), None)
            self.files.append((topic, RowFile(path, options, fields, classifier)))
        given = {topic for topic, _ in self.files}
        self._runs = [_OperatorRun(each, as_stream) for each in operators if _topics(each) & given]
        self._unfed = [each for each in operators if each.settings.topic not in given]
        self.replays = {run.operator.name: run.replay for run in self._runs}
        self.tallies = {run.operator.name: run.tally for run in self._runs}

    def __iter__(self) -> Iterator[list[bytes]]:
        for topic, file in self.files:
            runs = [run for run in self._runs if topic in _topics(run.operator)]
            keys: set[str] = set()
            for rows in file:
                rows.topic, rows.shared_keys = topic, keys
                for run in runs:
                    yield from _values(run.feed(file.name, rows))
                yield []
        for run in self._runs:
            yield from _values(run.finish())

    def problems(self) -> list[str]:
        """Say what makes the results incomplete: absent fields, and the first rejected rows."""
        absent = [problem for run in self._runs for problem in run.census.absent().values()]
        rejected = [row for run in self._runs for row in run.tally.first_rejected]
        return list(dict.fromkeys(absent + rejected))

    def notes(self) -> list[str]:
        """Say what may be meant, but could surprise."""
        notes = [
            f"{each.name}: no file was given for {each.settings.topic}" for each in self._unfed
        ]
        for run in self._runs:
            name, settings = run.operator.name, run.operator.settings
            if isinstance(settings, Aggregate | Remembering) and settings.time is None:
                notes.append(
                    f"{name}: has no `time` field, so rows are stamped with the current time"
                )
            notes += [f"{name}: learnt nothing: {why}" for why in run.labels.absent().values()]
            notes += [f"{name}: {note}" for note in run.replay.notes()]
        return notes


class _OperatorRun:
    def __init__(self, operator: Operator, as_stream: bool) -> None:
        self.operator = operator
        self.tally = Tally()
        label = [operator.settings.label] if isinstance(operator.settings, Classifier) else []
        self.labels = Census(label)
        self.census = Census(expected_fields(operator, operator.sources[0]))
        self.replay = operator.replay(as_stream)

    def feed(self, file: str, rows: Rows) -> Effects:
        effects = Effects()
        self.labels.look_at(rows)
        if rows.topic == self.operator.settings.topic:
            self.census.look_at(rows)
        if rows.values:
            self.replay.feed(rows.topic, rows, effects)
        self.tally.reject(file, rows.rejected(effects.rejected), rows.place)
        self.tally.late += len(effects.late)
        self.tally.processed += len(rows) - len(effects.rejected) - len(effects.late)
        return effects

    def finish(self) -> Effects:
        effects = Effects()
        self.replay.finish(effects)
        return effects


def _resolve(topic: str | None, operators: list[Operator]) -> str:
    if topic is None:
        topic, *others = main = sorted({each.settings.topic for each in operators})
        if others:
            raise InputError(f"the pipeline reads {', '.join(main)}; give each file as TOPIC=FILE")
    known = sorted({topic for each in operators for topic in _topics(each)})
    if topic not in known:
        raise InputError(f"the pipeline reads no topic {topic!r}; {suggest(topic, known)}")
    return topic


def _topics(operator: Operator) -> set[str]:
    return {stage.topic for stage in operator.sources}.difference(operator.side_topics)


def _values(effects: Effects) -> Iterator[list[bytes]]:
    return ([value for _, value in lot] for lot in effects.all_results())
