"""Read what a classifier needs from a batch of records."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from faust_sketch.algorithms.alphabet import without_blanks
from faust_sketch.algorithms.hashing import hash_bytes
from faust_sketch.algorithms.learning.learner_state import GOOD, SPAM, UNLABELLED
from faust_sketch.algorithms.texts import Texts
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.columns import Columns, Decoder
from faust_sketch.schemas.mail import Mail, read_mail
from faust_sketch.schemas.vectors import read_vectors
from faust_sketch.schemas.where import Filter

LONGEST_NAME = 1000  # characters in an id, a user or a category
LONGEST_TEXT = 16_000  # of a longer one, half of this is kept from either end

LABELS = {
    **dict.fromkeys(["1", "1.0", "true", "spam"], SPAM),
    **dict.fromkeys(["0", "0.0", "false", "ham"], GOOD),
    "": UNLABELLED,
}


class Messages(msgspec.Struct, array_like=True):
    """Messages by column. The last four hold a list for each field."""

    ids: list[str]
    users: list[str]
    texts: list[Texts]
    categories: list[list[str]]
    numbers: list[list[float]]
    vectors: list[list[bytes]]  # little-endian float32

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: Sequence[int]) -> Self:
        """Select rows, given in order and without repeats."""
        if len(rows) == len(self):
            return self
        return type(self)(
            [self.ids[row] for row in rows],
            [self.users[row] for row in rows],
            [field.take(list(rows)) for field in self.texts],
            [[field[row] for row in rows] for field in self.categories],
            [[field[row] for row in rows] for field in self.numbers],
            [[field[row] for row in rows] for field in self.vectors],
        )


class Lesson(msgspec.Struct, array_like=True):
    """Messages, what is to be learnt from each, and when that was said."""

    messages: Messages
    labels: list[int]
    times: list[int]

    def take(self, rows: Sequence[int]) -> Self:
        """Select rows, given in order and without repeats."""
        if len(rows) == len(self.labels):
            return self
        labels, times = [self.labels[row] for row in rows], [self.times[row] for row in rows]
        return type(self)(self.messages.take(rows), labels, times)


class MessageReader:
    """Reads one classifier's fields. Unusable rows are noted in the columns' `problems`."""

    def __init__(
        self, settings: Classifier, also: Sequence[str] = (), filter: Filter | None = None
    ) -> None:
        self._settings = settings
        self._classes = {name: number for number, name in enumerate(settings.class_names)}
        decoder = Decoder([*settings.fields, *also], filter)
        self.take, self.read = decoder.take, decoder.read

    def _bare(self, columns: Columns) -> list[int]:
        """List the rows that have none of the input fields."""
        is_bare = np.logical_and.reduce([columns.missing(field) for field in self._settings.inputs])
        return np.flatnonzero(is_bare).tolist()

    def messages(
        self, columns: Columns, exempt: Sequence[int] = (), named: bool = True
    ) -> Messages:
        """Read every row, usable or not. Those in `exempt` need not hold a message."""
        settings = self._settings
        for row in set(self._bare(columns)).difference(exempt):
            columns.problems.setdefault(row, f"has none of the fields {settings.inputs}")
        texts = [columns.texts(field) for field in settings.text]
        if settings.email:
            mails = [read_mail(raw) for raw in strings(columns, settings.email)]
            texts += [Texts.of([mail[part] for mail in mails]) for part in range(len(Mail._fields))]
        texts = list(map(_clipped, texts))
        categories = [names(columns, field) for field in settings.categories]
        numbers = [columns.numbers(field).tolist() for field in settings.numbers]
        vector = settings.vector
        vectors = [read_vectors(columns, vector, settings.dimensions)] if vector else []
        if not named:
            ids = [""] * len(columns)
        elif settings.id:
            ids = names(columns, settings.id)
            if "" in ids:
                nameless = {row for row, name in enumerate(ids) if not name}.difference(exempt)
                columns.refuse(settings.id, nameless, "is missing")
        else:
            inputs = zip(*map(Texts.tolist, texts), *categories, *numbers, *vectors, strict=True)
            contents = map(msgspec.msgpack.encode, inputs)
            ids = [f"{hash_bytes(content)[0]:016x}" for content in contents]
        return Messages(ids, names(columns, settings.user), texts, categories, numbers, vectors)

    def labels(self, columns: Columns) -> list[int]:
        """Read the label of each row, which may have none."""
        field = self._settings.label
        given = strings(columns, field)
        meanings = {text: self._meaning(text) for text in set(given)}
        unknown = [row for row, text in enumerate(given) if meanings[text] is None]
        expected = "one of the classes" if self._classes else "1, 0, true, false, spam or ham"
        columns.refuse(field, unknown, f"is not {expected}")
        return [UNLABELLED if (label := meanings[text]) is None else label for text in given]

    def _meaning(self, label: str) -> int | None:
        if self._classes and label:
            return self._classes.get(label)
        return LABELS.get(label.strip().lower())


def text_names(settings: Classifier) -> list[str]:
    """Name each field of `Messages.texts`."""
    email = settings.email
    return [*settings.text, *(f"{email}.{part}" for part in Mail._fields if email)]


def usable_rows(columns: Columns) -> Sequence[int]:
    """List the rows that have had no problem."""
    usable = columns.usable()
    return range(len(columns)) if usable.all() else np.flatnonzero(usable).tolist()


def strings(columns: Columns, field: str) -> list[str]:
    """Read a field as text, without a copy if that is what it holds."""
    values = columns.values(field)
    return values if set(map(type, values)) == {str} else columns.texts(field).tolist()


def names(columns: Columns, field: str | None) -> list[str]:
    """Read a field of short texts."""
    if field is None:
        return [""] * len(columns)
    values = strings(columns, field)
    if max(map(len, values), default=0) > LONGEST_NAME:
        long = [row for row, value in enumerate(values) if len(value) > LONGEST_NAME]
        columns.refuse(field, long, f"is over {LONGEST_NAME} characters")
    return values


def _clipped(texts: Texts) -> Texts:
    if not len(rows := np.flatnonzero(texts.lengths > LONGEST_TEXT)):
        return texts
    long = texts.take(rows).tolist()
    clipped = [text if len(text) <= LONGEST_TEXT else _ends_of(text) for text in long]
    return texts.patched(rows, Texts.of(clipped))


def _ends_of(text: str) -> str:
    text, half = without_blanks(text), LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]} {text[-half:]}"
