"""Find the mail in a folder, and take its labels and users from where it lies."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

import msgspec

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import read_blocks, without_mark
from faust_sketch.runtime.files.mail import HEAD_BYTES, Mailbox, mail_format
from faust_sketch.runtime.files.roles import Roles
from faust_sketch.runtime.files.rows import FileOptions, Format
from faust_sketch.runtime.files.tables import read_table

_NAMED = re.compile(
    r"\.?(?:inbox\.)?(?:(?P<spam>spam|junk(?: e-?mail)?)"
    r"|(?:easy_|hard_)?ham|no[nt][ _-]?spam|inbox)"
    r"[\d _-]*(?:\.mbox)?(?:\.gz)?",
    re.IGNORECASE,
)
_INDEX = re.compile(r"(?:index|labels)\.[ct]sv", re.IGNORECASE)


class _Entry(msgspec.Struct):
    file: str = ""
    label: str = ""
    user: str = ""


def label_in(name: str) -> str | None:
    """Read the name of a folder or an mbox.

    >>> [label_in(name) for name in (".Junk", "ham.mbox.gz", "not-spam", "spam filter talk")]
    ['spam', 'ham', 'ham', None]
    """
    named = _NAMED.fullmatch(name)
    return named and ("spam" if named["spam"] else "ham")


def find_mailboxes(root: Path) -> list[Mailbox]:
    """List the files of mail in order, named by their paths below `root`."""
    boxes: list[Mailbox] = []
    index: dict[str, _Entry] = {}
    # What each folder's contents inherit: a user, and a label.
    inherited: dict[Path, tuple[str | None, str | None]] = {}
    for place, folders, files in os.walk(root, onerror=_refuse):
        folder = Path(place)
        user, label = inherited.pop(folder, (None, label_in(root.resolve().name)))
        below, sorted_into = folder.relative_to(root), {*map(label_in, folders + files)} - {None}
        if sorted_into and not label:
            user = "/".join(part for part in below.parts if part != "Maildir") or None
        is_maildir = "cur" in folders
        folders[:] = sorted(name for name in folders if not (is_maildir and name == "tmp"))
        for name in folders:
            is_inbox = is_maildir and name in ("cur", "new") and "spam" in sorted_into
            inherited[folder / name] = user, label_in(name) or ("ham" if is_inbox else label)
        for name in sorted(files):
            if _INDEX.fullmatch(name):
                index |= _read_index(folder / name, below)
            elif format := _format_of(folder / name):
                boxes.append(
                    Mailbox((below / name).as_posix(), format, user, label_in(name) or label)
                )
    if not boxes:
        raise InputError("is a folder with no mail in it; name a file, or a folder of .eml files")
    if absent := index.keys() - {box.name for box in boxes}:
        raise InputError(
            f"its index lists {min(absent)!r}, which is no mail here; correct that row"
        )
    entries = ((box, index.get(box.name, _Entry())) for box in boxes)
    return [box._replace(user=e.user or box.user, label=e.label or box.label) for box, e in entries]


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename} cannot be read: {error.strerror}")


def _format_of(path: Path) -> Format | None:
    if path.name.startswith("._") or not path.is_file():  # macOS puts one beside each file
        return None
    try:
        with contextlib.closing(read_blocks(path, size=HEAD_BYTES)) as blocks:
            return mail_format(path.name, next(without_mark(blocks)))
    except InputError:
        return "eml"  # so that it is rejected by name when its turn comes


def _read_index(path: Path, below: PurePath) -> Iterator[tuple[str, _Entry]]:
    blocks = without_mark(read_blocks(path))
    try:
        for rows in read_table(blocks, FileOptions(), _Entry.__struct_fields__, Roles()):
            for line, reason in rows.unreadable.items():
                raise InputError(f"line {line}: {reason}")
            if "file" not in rows.columns or not {"label", "user"}.intersection(rows.columns):
                raise InputError("needs the columns file and label; rename its columns, or it")
            for value in filter(None, rows.values):
                entry = msgspec.json.decode(value, type=_Entry)
                yield (below / entry.file.strip().replace("\\", "/")).as_posix(), entry
    except InputError as error:
        raise InputError(f"{below / path.name}: {error}") from None
