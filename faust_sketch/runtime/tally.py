"""Count what became of a file's rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

_MOST_NAMED = 5


@dataclass
class Tally:
    """Rows by outcome, and where the first few rejected ones are."""

    processed: int = 0
    late: int = 0
    rejected: int = 0
    first_rejected: list[str] = field(default_factory=list)

    def reject(self, file: str, reasons: Mapping[int, str], place: Callable[[int], str]) -> None:
        """Count rows that cannot be used, given their reasons by line."""
        self.rejected += len(reasons)
        if room := _MOST_NAMED - len(self.first_rejected):
            lines = sorted(reasons)[:room]
            self.first_rejected += [f"{file}: {place(line)}: {reasons[line]}" for line in lines]
