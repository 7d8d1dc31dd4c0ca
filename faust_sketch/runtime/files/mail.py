"""Read raw mail: an mbox, or a file that is one message. Each message becomes a JSON object."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import suffix_of
from faust_sketch.runtime.files.lines import split_lines
from faust_sketch.runtime.files.roles import Roles, digest
from faust_sketch.runtime.files.rows import Format
from faust_sketch.schemas.mail import LONGEST_MAIL

# Not every writer escapes a sentence that begins with "From", so a date is asked for, or no words.
_SEPARATOR = re.compile(rb"From (?:[^\s,;|]*|.{1,300} \d\d?:\d\d(?::\d\d)? .{0,20}\d{4}.*)\s*")
_ESCAPED = re.compile(rb">+From ")
_HEADERS = re.compile(
    rb"(?:(?:[\w-]+:|[ \t]).*\n)*?(?:from|received|return-path|message-id|subject):", re.IGNORECASE
)
HEAD_BYTES = 8192


class Mailbox(NamedTuple):
    """A file of mail, and what its place says of it."""

    name: str
    format: Format
    user: str | None
    label: str | None


def mail_format(name: str, head: bytes) -> Format | None:
    """Tell whether a file is mail. Mail servers and clients give theirs no ending."""
    suffix, head = suffix_of(name), head[:HEAD_BYTES].lstrip()
    if suffix == ".eml":
        return "eml"
    if suffix == ".mbox" or _SEPARATOR.fullmatch(head.partition(b"\n")[0]):
        return "mbox"
    return "eml" if _HEADERS.match(head) else None


def split_messages(blocks: Iterable[bytes], format: Format) -> Iterator[tuple[int, bytes]]:
    """Give each message's first line, and as much of it as a classifier reads."""
    start, message = 0 if format == "mbox" else 1, bytearray()
    # A line that is too long is past what is read, so any filler stands for it.
    lines = (line for lot in split_lines(blocks) for line in lot or [b" " * LONGEST_MAIL])
    for number, line in enumerate(lines, 1):
        if (format == "mbox" or number == 1) and _SEPARATOR.fullmatch(line):
            yield from _finished(start, message)
            start, message = number, bytearray()
        elif not start and line.strip():
            raise InputError(f"line {number}: is not an mbox's `From ` line; pass --format eml")
        elif len(message) < LONGEST_MAIL and (message or line.strip()):
            message += line[1:] if format == "mbox" and _ESCAPED.match(line) else line
            message += b"\n"
    yield from _finished(start, message)


def _finished(start: int, message: bytearray) -> Iterator[tuple[int, bytes]]:
    if message:
        yield start, bytes(message.rstrip(b"\n") + b"\n")[:LONGEST_MAIL]


def mail_row(message: bytes, box: Mailbox, roles: Roles) -> bytes:
    """Make a row. Its id has a digest, so that new mail under an old name is no repeat."""
    name, user = (text and text.encode(errors="replace").decode() for text in (box.name, box.user))
    return msgspec.json.encode(
        {
            roles.id: f"{name}#{digest(message)}",
            roles.user: user,
            roles.label: box.label,
            roles.email: message.decode("latin-1"),
        }
    )
