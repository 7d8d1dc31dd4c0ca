"""A prediction's `ref`: where its message is in Kafka, when it was scored, and a digest of it."""

import base64
import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import mmh3
import numpy as np

from faust_sketch.schemas.batch import Batch

_LAYOUT = np.dtype(
    [("origin", "u1"), ("partition", "<i4"), ("offset", "<i8"), ("time", "<i8"), ("digest", "V12")]
)
_LENGTH = _LAYOUT.itemsize // 3 * 4  # in Base64, which then needs no padding
_PATTERN = re.compile(f"[A-Za-z0-9_-]{{{_LENGTH}}}")


class Origin(IntEnum):
    """What a message came from. A ref names no topic, so it cannot point at someone else's."""

    TOPIC = 1
    POSTED = 2
    FILE = 3


class Ref(NamedTuple):
    """A ref, taken apart."""

    origin: int
    partition: int
    offset: int
    time: int
    digest: bytes

    def matches(self, value: bytes) -> bool:
        """Whether this is the record that was scored, and not another in its place."""
        return mmh3.mmh3_x64_128_digest(value).startswith(self.digest)


def make_refs(origin: Origin, batch: Batch, rows: Sequence[int]) -> list[str]:
    """Give the refs of some rows of a batch, in order."""
    values = [batch.values[row] or b"" for row in rows]
    refs = np.zeros(len(rows), _LAYOUT)
    refs["origin"], refs["partition"] = origin, batch.partition
    refs["offset"] = batch.offsets() if len(rows) == len(batch) else batch.offsets()[list(rows)]
    refs["time"] = 0 if origin is Origin.FILE else batch.now  # a replay's output is repeatable
    refs["digest"] = np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, values)), "V16")
    text = base64.urlsafe_b64encode(refs.tobytes()).decode()
    return [text[start : start + _LENGTH] for start in range(0, len(text), _LENGTH)]


def parse_ref(text: object) -> Ref | None:
    """Take a ref apart, or give `None` for anything else."""
    if not isinstance(text, str) or not _PATTERN.fullmatch(text):
        return None
    ref = Ref(*np.frombuffer(base64.urlsafe_b64decode(text), _LAYOUT).item())
    return ref if ref.origin in list(Origin) and min(ref.partition, ref.offset) >= 0 else None
