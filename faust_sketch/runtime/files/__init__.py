"""Stream a file's rows as batches of JSON, whatever its format. See docs/commands.md."""

import codecs
import contextlib
import importlib.util
import re
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.blocks import read_blocks, suffix_of, without_mark
from faust_sketch.runtime.files.json_array import read_json_array
from faust_sketch.runtime.files.lines import read_json_lines
from faust_sketch.runtime.files.mail import Mailbox, mail_format, mail_row, split_messages
from faust_sketch.runtime.files.mail_folder import read_mail_folder
from faust_sketch.runtime.files.mailboxes import find_mailboxes, label_in
from faust_sketch.runtime.files.roles import roles_for
from faust_sketch.runtime.files.rows import FileOptions, Format, Rows, in_batches
from faust_sketch.runtime.files.tables import read_table
from faust_sketch.schemas.classifier import Classifier

__all__ = ["FileOptions", "RowFile", "Rows"]

_PARQUET = b"PAR1"
_SPREAD_JSON = re.compile(rb'\s*(?:\[\s*[{\]]|\{[ \t]*\r?\n\s*")')
_JSON_LINE = re.compile(rb'^[ \t]*\{[ \t]*["}]', re.MULTILINE)


class RowFile:
    """A file of rows, a folder of mail, or standard input for `-`. Iterate over it for `Rows`.

    A table's columns are matched to `fields`, the names that will be read, in any letter case.
    Mail, and a table of labels and texts with no header, take their names from `classifier`.
    """

    def __init__(
        self,
        path: Path | str,
        options: FileOptions | None = None,
        fields: Collection[str] = (),
        classifier: Classifier | None = None,
    ) -> None:
        self._path = None if str(path) == "-" else Path(path)
        self._options = options or FileOptions()
        self._fields, self._roles = fields, roles_for(classifier)
        self._reads_mail = not classifier or self._roles.email in classifier.inputs
        self._boxes: list[Mailbox] = []
        self.name = str(self._path or "standard input")
        self.is_mail = False  # known once reading has begun
        self.position = self.size = 0  # in bytes; the size is 0 if it is not known
        with self._explaining():
            if self._path and self._path.is_dir():
                self._boxes = list(map(self._as_told, find_mailboxes(self._path)))
                self.size = sum((self._path / box.name).stat().st_size for box in self._boxes)
            elif self._path:
                self.size = self._path.stat().st_size

    def __iter__(self) -> Iterator[Rows]:
        self.position = 0
        with self._explaining(), contextlib.closing(read_blocks(self._path, self._advance)) as raw:
            yield from (rows for rows in self._read(raw) if rows.values or rows.unreadable)

    def _read(self, blocks: Iterator[bytes]) -> Iterator[Rows]:
        if self._path and self._boxes:
            self._begin_mail()
            return read_mail_folder(self._path, self._boxes, self._roles, self._advance)
        options = self._options
        if options.encoding:
            blocks = map(str.encode, codecs.iterdecode(blocks, options.encoding))
        blocks = without_mark(blocks)
        head = next(blocks, b"")
        blocks, format = chain([head], blocks), options.format or self._tell_format(head)
        if format in ("mbox", "eml"):
            return self._read_mail(blocks, format)
        if options.label or options.user:
            raise InputError("is not raw mail, which --label and --user are for; leave them out")
        if format == "parquet":
            return self._read_parquet(blocks)
        if b"\0" in head[:16]:
            raise InputError(
                "is not UTF-8 text; save it as CSV or JSON Lines, or pass --encoding utf-16"
            )
        if format == "jsonl":
            return read_json_lines(blocks)
        if format == "json":
            return read_json_array(blocks)
        return read_table(blocks, options, self._fields, self._roles, format)

    def _begin_mail(self) -> None:
        self.is_mail = True
        if not self._reads_mail:
            raise InputError('is raw mail; give the classifier the input email = "email"')

    def _read_mail(self, blocks: Iterator[bytes], format: Format) -> Iterator[Rows]:
        self._begin_mail()
        name, folder = (self._path.name, self._path.absolute().parent.name) if self._path else "--"
        box = self._as_told(Mailbox(name, format, None, label_in(name) or label_in(folder)))
        messages = split_messages(blocks, format)
        return in_batches((line, mail_row(raw, box, self._roles)) for line, raw in messages)

    def _read_parquet(self, blocks: Iterator[bytes]) -> Iterator[Rows]:
        if not importlib.util.find_spec("pyarrow"):
            raise InputError("Parquet needs an extra; run: pip install 'faust-sketch[parquet]'")
        from faust_sketch.runtime.files.parquet import read_parquet

        def show(share: float) -> None:
            self.position = round(share * self.size)

        source: Path | Iterator[bytes] = blocks
        if self._path and self._path.is_file():
            with self._path.open("rb") as file:
                source = self._path if file.read(len(_PARQUET)) == _PARQUET else blocks
        return read_parquet(source, self._fields, show)

    def _tell_format(self, head: bytes) -> Format:
        suffix = suffix_of(self.name)
        if suffix == ".parquet" or head.startswith(_PARQUET + b"\x15"):
            return "parquet"
        if suffix in (".csv", ".tsv") and not _JSON_LINE.match(head):
            return "csv" if suffix == ".csv" else "tsv"
        if format := mail_format(self.name, head):
            return format
        if _SPREAD_JSON.match(head) or (suffix == ".json" and head.lstrip().startswith(b"[")):
            return "json"
        is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_LINE.search(head)
        return "jsonl" if is_json and not self._options.columns else "csv"

    def _as_told(self, box: Mailbox) -> Mailbox:
        told = self._options
        return box._replace(user=told.user or box.user, label=told.label or box.label)

    def _advance(self, count: int) -> None:
        self.position += count

    @contextlib.contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        except OSError as error:
            raise InputError(f"{self.name}: cannot be read: {error.strerror}") from None
        except UnicodeError:
            problem = f"is not {self._options.encoding}; correct --encoding"
            raise InputError(f"{self.name}: {problem}") from None
