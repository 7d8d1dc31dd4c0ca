"""Exactly-once delivery from source stages to the gather stage, over an at-least-once topic.

A sender numbers its records and stores them in a checkpoint before it sends them, so whatever is
sent twice is the same both times. The receiver drops the numbers that it has seen.
"""

import struct
from collections.abc import Iterator

import msgspec

from faust_sketch.algorithms.framing import Format
from faust_sketch.errors import StateError
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.manifest import CHUNK_BYTES

_VERSION = 1
_KEY = struct.Struct("<Bqqq?")  # version, sender, origin, number, whether the payload ends here


def fragments(sender: int, origin: int, first_number: int, payload: bytes) -> Iterator[Record]:
    """Cut a payload into numbered records that any broker takes."""
    for number, start in enumerate(range(0, len(payload) or 1, CHUNK_BYTES), first_number):
        is_last = start + CHUNK_BYTES >= len(payload)
        key = _KEY.pack(_VERSION, sender, origin, number, is_last)
        yield Record(key, payload[start : start + CHUNK_BYTES])


class _Sender(msgspec.Struct):
    origin: int
    next_number: int = 0
    pieces: list[bytes] = []


_SENDERS = Format("relay inbox", b"FSRI", 1, dict[int, _Sender])


class Inbox:
    """Puts payloads together again, each once."""

    def __init__(self, stored: bytes | None = None) -> None:
        self._senders = _SENDERS.unpack(stored) if stored else {}

    def take(self, record: Record) -> tuple[int, bytes] | None:
        """Give the sender and the payload that this record completes, if it completes a new one."""
        if record.key is None or len(record.key) != _KEY.size or record.key[0] != _VERSION:
            raise StateError("its relay topic holds a record that this release cannot read")
        _, name, origin, number, is_last = _KEY.unpack(record.key)
        sender = self._senders.setdefault(name, _Sender(origin))
        if origin != sender.origin:
            raise StateError("a source partition has lost its checkpoints and is counting again")
        if number > sender.next_number:
            raise StateError("records are missing from its relay topic")
        if number < sender.next_number:
            return None
        sender.next_number += 1
        sender.pieces.append(record.value or b"")
        if not is_last:
            return None
        payload, sender.pieces = b"".join(sender.pieces), []
        return name, payload

    def to_bytes(self) -> bytes:
        """Serialise, for the receiver's checkpoint."""
        return _SENDERS.pack(self._senders)
