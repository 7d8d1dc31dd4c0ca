"""What the readers of every format share."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from faust_sketch.schemas.batch import FileBatch

LONGEST_ROW = 16_000_000  # bytes
TOO_LONG = f"is over {LONGEST_ROW // 1_000_000} MB, the limit for one row"

Format = Literal["jsonl", "json", "csv", "tsv"]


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


@dataclass
class Rows(FileBatch):
    """Consecutive rows of a file, each as JSON."""

    # Rows that are not among the values: reasons by line.
    unreadable: dict[int, str] = field(default_factory=dict)
    columns: Sequence[str] = ()  # of a table

    @classmethod
    def empty(cls, columns: Sequence[str] = ()) -> "Rows":
        """Begin a batch."""
        return cls([], 0, time.time_ns() // 1_000_000, [], columns=columns)

    def add(self, line: int, value: bytes) -> None:
        """Append a row."""
        self.lines.append(line)
        self.values.append(value)
