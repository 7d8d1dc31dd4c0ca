"""Read a folder of mail, with each user's spam and good mail shuffled together.

A learner that met all the spam first would seem perfect, by repeating the last label that it saw.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import Advance, read_blocks, without_mark
from faust_sketch.runtime.files.mail import Mailbox, mail_row, split_messages
from faust_sketch.runtime.files.roles import Roles
from faust_sketch.runtime.files.rows import Rows, in_batches

# Where a message is, and its row or the reason why it has none.
_Found = tuple[str, bytes | str]


def read_mail_folder(
    root: Path, boxes: Sequence[Mailbox], roles: Roles, advance: Advance
) -> Iterator[Rows]:
    """Number the messages as they come. One file for each label is open at a time."""
    piles: dict[str | None, dict[str | None, list[Mailbox]]] = defaultdict(dict)
    for box in boxes:
        piles[box.user].setdefault(box.label, []).append(box)
    places: dict[int, str] = {}

    def numbered() -> Iterator[tuple[int, bytes | str]]:
        mixed = (_mix(root, list(own.values()), roles, advance) for own in piles.values())
        for number, (place, row) in enumerate((found for own in mixed for found in own), 1):
            places[number] = place
            yield number, row

    for rows in in_batches(numbered()):
        rows.places = places.copy()
        places.clear()
        yield rows


def _mix(
    root: Path, piles: list[list[Mailbox]], roles: Roles, advance: Advance
) -> Iterator[_Found]:
    """Riffle the piles: each keeps its order, and none runs out early."""
    readers = [_read(root, pile, roles, advance) for pile in piles]
    if len(piles) > 1:
        chance = random.Random(0)
        left = [sum(_count(root, box, roles) for box in pile) for pile in piles]
        while any(left):
            (pile,) = chance.choices(range(len(piles)), left)
            left[pile] -= 1
            if found := next(readers[pile], None):  # a file may have been emptied since
                yield found
    for reader in readers:
        yield from reader


def _count(root: Path, box: Mailbox, roles: Roles) -> int:
    return sum(1 for _ in _read(root, [box], roles, None)) if box.format == "mbox" else 1


def _read(
    root: Path, boxes: Sequence[Mailbox], roles: Roles, advance: Advance | None
) -> Iterator[_Found]:
    for box in boxes:
        try:
            blocks = without_mark(read_blocks(root / box.name, advance))
            for line, message in split_messages(blocks, box.format):
                yield f"{box.name}: line {line}", mail_row(message, box, roles)
        except InputError as error:
            yield box.name, str(error)
