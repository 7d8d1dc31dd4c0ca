"""What `check` reports."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """One line. A problem would stop a worker or spoil its results; a warning may be meant."""

    level: Literal["ok", "warning", "problem"]
    text: str
