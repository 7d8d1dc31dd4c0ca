"""Read CSV and TSV. Each row becomes a JSON object of texts."""

import csv
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain, islice

import msgspec

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.layout import Layout, find_layout
from faust_sketch.runtime.files.lines import split_lines
from faust_sketch.runtime.files.numerals import with_decimal_point
from faust_sketch.runtime.files.roles import Roles, digest
from faust_sketch.runtime.files.rows import (
    LONGEST_ROW,
    TOO_LONG,
    FileOptions,
    Format,
    Rows,
    in_batches,
)

_SAMPLE_LINES = 5000

_Encode = Callable[[dict[str, str]], bytes]
_encode = msgspec.json.Encoder().encode


def read_table(
    blocks: Iterable[bytes],
    options: FileOptions,
    fields: Collection[str],
    roles: Roles,
    format: Format = "csv",
) -> Iterator[Rows]:
    """Skip titles and blank rows. A short row lacks its last fields; a long one is refused."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    lines = _text_lines(blocks)
    sample = _take_sample(lines)
    if not any(map(str.strip, sample)):
        return
    layout = find_layout(sample, options, fields, roles, format)
    encode: _Encode = _encode
    if layout.is_pair and {roles.id, roles.user}.intersection(fields):
        encode = partial(_as_message, roles)
    yield from in_batches(_read_rows(chain(sample, lines), layout, encode), layout.names)


def _as_message(roles: Roles, row: dict[str, str]) -> bytes:
    """Complete a label and a text, for a classifier that also reads an id or a user."""
    name = digest(row.get(roles.text, "").encode())
    return _encode({roles.id: name, roles.user: None, **row})


def _read_rows(
    lines: Iterable[str], layout: Layout, encode: _Encode
) -> Iterator[tuple[int, bytes | str]]:
    names = layout.names
    folded_header = [name.casefold() for name in names] if layout.header else None
    for line, cells in _read_cells(lines, layout):
        if isinstance(cells, str):
            yield line, cells
        elif len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            yield line, f"has {len(cells)} cells, but there are {len(names)} columns"
        elif "".join(cells).strip() and not _repeats(folded_header, cells):
            try:
                yield line, encode(dict(zip(names, cells, strict=False)))
            except UnicodeEncodeError:
                yield line, "is not UTF-8; save the file as UTF-8, or pass --encoding"


def _repeats(header: list[str] | None, cells: list[str]) -> bool:
    """Exports that were joined end to end have their header again."""
    if header is None or cells[-1].casefold() != header[-1]:
        return False
    return [cell.lstrip("\ufeff").casefold() for cell in cells] == header


def _text_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    count = 0
    for lines in split_lines(blocks):
        if lines is None:  # it may open a quote, so nothing after it can be trusted
            raise InputError(f"line {count + 1}: {TOO_LONG}; shorten or remove it")
        count += len(lines)
        yield from (line.decode(errors="surrogateescape") + "\n" for line in lines)


def _take_sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > LONGEST_ROW:
            break
    return sample


def _read_cells(lines: Iterable[str], layout: Layout) -> Iterator[tuple[int, list[str] | str]]:
    """Give each row's first line, with its cells or the reason why it has none."""
    reader = csv.reader(
        islice(lines, layout.header, None),
        delimiter=layout.delimiter,
        quoting=csv.QUOTE_MINIMAL if layout.quotes else csv.QUOTE_NONE,
        skipinitialspace=layout.padded,
        strict=True,
    )
    while True:
        line = layout.header + reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            last = layout.header + reader.line_num
            lost = f", which runs on to line {last}" * (last > line)
            yield line, f"has a stray double quote{lost}; mend it, or pass --no-quotes"
        else:
            if layout.padded:
                cells = [cell.strip(" ") for cell in cells]
            yield line, list(map(with_decimal_point, cells)) if layout.decimal_comma else cells
