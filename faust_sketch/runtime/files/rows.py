"""What the readers of every format share."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import BLOCK_BYTES
from faust_sketch.schemas.batch import FileBatch

LONGEST_ROW = 16_000_000  # bytes
TOO_LONG = f"is over {LONGEST_ROW // 1_000_000} MB, the limit for one row"

Format = Literal["jsonl", "json", "csv", "tsv", "parquet", "mbox", "eml"]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """How to read a file. What is left out is taken from its name and its first lines."""

    format: Format | None = None
    encoding: str | None = None  # UTF-8 by default
    delimiter: str | None = None
    header: int | None = None  # the line with the column names
    columns: Sequence[str] = ()  # names for a table that has none, or in place of its own
    quotes: bool | None = None  # whether a table's double quotes enclose cells
    decimal_comma: bool | None = None  # whether a table writes 1250.5 as 1.250,5
    label: str | None = None  # for all of the raw mail
    user: str | None = None  # likewise


@dataclass
class Rows(FileBatch):
    """Consecutive rows of a file, each as JSON."""

    # Rows that are not among the values: reasons by line.
    unreadable: dict[int, str] = field(default_factory=dict)
    columns: Sequence[str] = ()  # of a table
    unit: str = "line"  # what `lines` count
    places: dict[int, str] = field(default_factory=dict)  # by line, if from several files

    @classmethod
    def empty(cls, columns: Sequence[str] = (), unit: str = "line") -> "Rows":
        """Begin a batch."""
        return cls([], 0, time.time_ns() // 1_000_000, [], columns=columns, unit=unit)

    def add(self, line: int, value: bytes) -> None:
        """Append a row."""
        self.lines.append(line)
        self.values.append(value)

    def place(self, line: int) -> str:
        """Say where a row is."""
        return self.places.get(line) or f"{self.unit} {line}"

    def rejected(self, reasons: dict[int, str]) -> dict[int, str]:
        """Give by line the reasons for the unreadable rows, and these for rows of the batch."""
        return self.unreadable | {self.lines[row]: reason for row, reason in reasons.items()}


def in_batches(
    numbered: Iterable[tuple[int, bytes | str]], columns: Sequence[str] = (), unit: str = "line"
) -> Iterator[Rows]:
    """Gather rows, each given as its line with its JSON or the reason why it has none."""
    rows, size = Rows.empty(columns, unit), 0
    for line, row in numbered:
        if isinstance(row, str):
            rows.unreadable[line] = row
        else:
            rows.add(line, row)
        if (size := size + len(row)) > BLOCK_BYTES:
            yield rows
            rows, size = Rows.empty(columns, unit), 0
    yield rows


def name_columns(written: Iterable[str], fields: Collection[str]) -> list[str]:
    """Give columns the spelling that they have in `fields`, unless another has it already."""
    spellings = {field.casefold(): field for field in fields}
    given = [name.strip() for name in written]
    wanted = [name if name in fields else spellings.get(name.casefold(), name) for name in given]
    names = [old if new in given else new for old, new in zip(given, wanted, strict=True)]
    for name, times in Counter(filter(None, names)).items():
        if times > 1:
            raise InputError(f"{times} columns are named {name!r}; rename one")
    return names
