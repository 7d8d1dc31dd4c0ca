"""Stream a file's rows as batches of JSON, whatever its format. See docs/commands.md."""

import codecs
import contextlib
import gzip
import io
import re
import sys
import zlib
from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.json_array import read_json_array
from faust_sketch.runtime.files.lines import read_json_lines
from faust_sketch.runtime.files.rows import FileOptions, Format, Rows
from faust_sketch.runtime.files.tables import read_table

__all__ = ["FileOptions", "RowFile", "Rows"]

_BLOCK_BYTES = 1 << 20
_GZIP = b"\x1f"  # no text begins with it, and a pipe may show no more than one byte
_SPREAD_JSON = re.compile(rb'\s*(?:\[\s*[{\]]|\{[ \t]*\r?\n\s*")')
_JSON_LINE = re.compile(rb'^[ \t]*\{[ \t]*["}]', re.MULTILINE)


class RowFile:
    """A file of rows, or standard input for `-`. Iterate over it for `Rows`.

    A table's columns are matched to `fields`, the names that will be read, in any letter case.
    """

    def __init__(
        self, path: Path | str, options: FileOptions | None = None, fields: Collection[str] = ()
    ) -> None:
        self._path = None if str(path) == "-" else Path(path)
        self._options = options or FileOptions()
        self._fields = fields
        self.name = str(self._path or "standard input")
        self.position = 0  # out of `size`
        with self._explaining():
            self.size = self._path.stat().st_size if self._path else 0  # 0 if it is not known

    def __iter__(self) -> Iterator[Rows]:
        with self._explaining(), contextlib.closing(self._read_blocks()) as raw:
            blocks: Iterator[bytes] = raw
            if encoding := self._options.encoding:
                blocks = map(str.encode, codecs.iterdecode(blocks, encoding))
            head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
            if b"\0" in head[:16]:
                raise InputError(
                    "is not UTF-8 text; save it as CSV or JSON Lines, or pass --encoding utf-16"
                )
            blocks = chain([head], blocks)
            match format := self._options.format or self._tell_format(head):
                case "jsonl":
                    batches = read_json_lines(blocks)
                case "json":
                    batches = read_json_array(blocks)
                case _:
                    options = replace(self._options, format=format)
                    batches = read_table(blocks, options, self._fields)
            yield from (rows for rows in batches if rows.values or rows.unreadable)

    def _read_blocks(self) -> Generator[bytes, None, None]:
        with self._path.open("rb") if self._path else contextlib.nullcontext() as opened:
            file = opened or cast(io.BufferedReader, sys.stdin.buffer)
            stream = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(_GZIP) else file
            for block in iter(partial(stream.read, _BLOCK_BYTES), b""):
                self.position = file.tell() if self.size else 0
                yield block

    def _tell_format(self, head: bytes) -> Format:
        suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        if suffix in (".csv", ".tsv") and not _JSON_LINE.match(head):
            return "csv" if suffix == ".csv" else "tsv"
        if _SPREAD_JSON.match(head) or (suffix == ".json" and head.lstrip().startswith(b"[")):
            return "json"
        is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_LINE.search(head)
        return "jsonl" if is_json and not self._options.columns else "csv"

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: is damaged ({error}); copy it again") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror}") from None
        except UnicodeError:
            problem = f"is not {self._options.encoding}; correct --encoding"
            raise InputError(f"{self.name}: {problem}") from None
