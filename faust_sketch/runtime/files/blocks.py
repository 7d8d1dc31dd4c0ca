"""Read a file's bytes in blocks, unzipped."""

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

from faust_sketch.errors import InputError

BLOCK_BYTES = 1 << 20
_GZIP = b"\x1f"  # no text begins with it, and a pipe may show no more than one byte

# Is told how many more of the stored bytes have been read.
Advance = Callable[[int], None]


def read_blocks(
    path: Path | None, advance: Advance | None = None, size: int = BLOCK_BYTES
) -> Generator[bytes, None, None]:
    """Read a file, or standard input for `None`."""
    try:
        with path.open("rb") if path else contextlib.nullcontext() as opened:
            file, done = opened or cast(io.BufferedReader, sys.stdin.buffer), 0
            stream = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP) else file
            for block in iter(partial(stream.read, size), b""):
                if advance and file.seekable():
                    advance(file.tell() - done)
                    done = file.tell()
                yield block
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"is damaged ({error}); copy it again") from None
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None


def without_mark(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Drop the byte-order mark that Windows puts before UTF-8."""
    blocks = iter(blocks)
    yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    yield from blocks


def suffix_of(name: str) -> str:
    """Give the ending that tells a format.

    >>> suffix_of("Logs.TSV.gz")
    '.tsv'
    """
    return Path(name.lower().removesuffix(".gz")).suffix
