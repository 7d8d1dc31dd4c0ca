"""Make Kafka records of a file's rows."""

from typing import NamedTuple

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.census import Census
from faust_sketch.runtime.files.rows import Rows
from faust_sketch.schemas.columns import Decoder

LARGEST_RECORD = 1_000_000  # bytes of key and value; a broker takes a little more by default


class Records(NamedTuple):
    """A batch of rows, sorted by what becomes of them."""

    keyed: list[tuple[bytes, bytes]]
    unkeyed: list[bytes]
    rejected: dict[int, str]  # reasons by line


def check_key(rows: Rows, field: str) -> None:
    """Refuse a key that none of these rows has: what has been sent cannot be taken back."""
    census = Census([field])
    census.look_at(rows)
    if problem := census.absent().get(field):
        raise InputError(f"--key: among the first {len(rows)}, {problem}")


def to_records(rows: Rows, key_field: str | None) -> Records:
    """Leave the values as they are. A key is the field's text, if it has a value."""
    records = Records([], [], dict(rows.unreadable))
    keys, problems = _read_keys(rows, key_field) if key_field else ([b""] * len(rows), {})
    for row, (key, value) in enumerate(zip(keys, filter(None, rows.values), strict=True)):
        if row in problems:
            records.rejected[rows.lines[row]] = problems[row]
        elif (size := len(key) + len(value)) > LARGEST_RECORD:
            reason = f"is {size} bytes, too large for Kafka; keep rows within {LARGEST_RECORD}"
            records.rejected[rows.lines[row]] = reason
        elif key:
            records.keyed.append((key, value))
        else:
            records.unkeyed.append(value)
    return records


def _read_keys(rows: Rows, field: str) -> tuple[list[bytes], dict[int, str]]:
    columns = Decoder([field]).decode(rows.values)
    return [key.encode() for key in columns.texts(field).tolist()], columns.problems
