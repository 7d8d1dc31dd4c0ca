"""Find a table's delimiter, header and quoting from its first lines."""

import csv
import re
import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress, count
from typing import NamedTuple

from faust_sketch.errors import InputError
from faust_sketch.runtime.files.numerals import has_decimal_commas
from faust_sketch.runtime.files.roles import Roles
from faust_sketch.runtime.files.rows import FileOptions, Format, name_columns

_DELIMITERS = "\t;,|"  # in order of preference: a comma is the likeliest to be part of a cell
_LINES_SEARCHED = 50
_DATA = re.compile(r"[-+]?\d[\d.,:/TZ +-]*|.{65,}")  # a number, a time or a sentence

Sample = dict[int, list[str]]  # cells by line, without the blank lines


class Layout(NamedTuple):
    """How a table is written."""

    delimiter: str
    quotes: bool
    padded: bool  # there are spaces beside the delimiters
    decimal_comma: bool
    header: int  # its line, or 0
    names: list[str]
    is_pair: bool  # a label and a text, which were named here


def find_layout(
    lines: Sequence[str],
    options: FileOptions,
    fields: Collection[str],
    roles: Roles,
    format: Format,
) -> Layout:
    """Work out what `options` leave open. Columns take the spelling that they have in `fields`."""
    spellings = {field.casefold() for field in fields}
    searched = lines[: (options.header or 0) + _LINES_SEARCHED]
    samples = {each: _split(searched, each) for each in options.delimiter or _DELIMITERS}
    is_pair = False
    for each, sample in samples.items():
        if not (options.header or options.columns) and (pair := _label_and_text(sample, roles)):
            options, samples, is_pair = replace(options, columns=pair), {each: sample}, True
    delimiter = max(samples, key=lambda each: _fit(samples[each], spellings, options))
    if format == "tsv" and _width(samples[delimiter]) == 1:
        delimiter = next(iter(samples))
    sample = samples[delimiter]

    header = options.header or (0 if options.columns else _find_header(sample, spellings))
    if header and header not in sample:
        raise InputError(f"line {header} is blank or past the end; correct --header")
    names = name_columns(options.columns or sample[header], fields)

    quotes = options.quotes
    if quotes is None:
        quotes = delimiter != "\t" or _quotes_enclose_cells(lines)
    beside = rf" {re.escape(delimiter)}|{re.escape(delimiter)} "
    padded = header > 0 and re.search(beside, lines[header - 1]) is not None
    decimal_comma = options.decimal_comma
    if decimal_comma is None:
        cells = (cell.strip('" \n') for line in lines for cell in line.split(";"))
        decimal_comma = delimiter == ";" and has_decimal_commas(cells)
    return Layout(delimiter, quotes, padded, decimal_comma, header, names, is_pair)


def _split(lines: Sequence[str], delimiter: str) -> Sample:
    rows = (next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines)
    cells = ([cell.strip() for cell in row] for row in rows)
    return {line: row for line, row in enumerate(cells, 1) if any(row)}


def _width(sample: Sample) -> int:
    return statistics.median_high(map(len, sample.values())) if sample else 0


def _named(row: list[str], spellings: Collection[str]) -> int:
    return len({cell.casefold() for cell in row}.intersection(spellings))


def _fit(sample: Sample, spellings: Collection[str], options: FileOptions) -> tuple[int, int]:
    """Rate a delimiter by the wanted names that it sets free, then by how evenly it splits."""
    width = len(options.columns) or _width(sample)
    named = (
        0 if options.columns else max((_named(r, spellings) for r in sample.values()), default=0)
    )
    return named, sum(len(row) == width > 1 for row in sample.values())


def _find_header(sample: Sample, spellings: Collection[str]) -> int:
    """Take the first line that names the most fields or, failing that, is as full as the rest."""
    if not sample:
        raise InputError(f"its first {_LINES_SEARCHED} lines are blank; pass --header LINE")
    # A data frame's index is a first column with no name.
    filled = {line: 1 + sum(map(bool, row[1:])) for line, row in sample.items()}
    reach = {line: max(compress(count(), row)) for line, row in sample.items()}
    usual = statistics.median_low(filled.values()), max(statistics.multimode(reach.values()))
    is_full = {line: filled[line] >= usual[0] and reach[line] >= usual[1] for line in sample}
    line = max(sample, key=lambda line: (_named(sample[line], spellings), is_full[line]))
    header, below = sample[line], [row for n, row in sample.items() if n > line]
    recurs = any(
        name and name == cell
        for row in below
        if row != header
        for name, cell in zip(header, row, strict=False)
    )
    is_doubtful = recurs or any(map(_DATA.fullmatch, header)) or (spellings and not below)
    if is_doubtful and not _named(header, spellings):
        raise InputError(
            f"line {line} looks like data, not column names; name the columns with "
            "--columns A,B,... or give the header's line with --header"
        )
    return line


def _label_and_text(sample: Sample, roles: Roles) -> list[str]:
    """Name two columns if one holds labels from the first line on, which leaves no header."""
    pairs = [row[:2] for row in sample.values() if len(row) > 1 and not any(row[2:])]
    first = next(iter(sample.values()), [])[:2]
    is_label = [cell.lower() in roles.labels for cell in first]
    if sorted(is_label) != [False, True] or _named(first, [roles.text.casefold()]):
        return []
    labelled = sum(row[is_label.index(True)].lower() in roles.labels for row in pairs)
    names = [roles.label if each else roles.text for each in is_label]
    return names if 2 * labelled > len(sample) else []


def _quotes_enclose_cells(lines: Sequence[str]) -> bool:
    """Tell a spreadsheet's tab-separated text from a log's, where a quote is just a character."""
    if not any(line.startswith('"') or '\t"' in line for line in lines):
        return False
    reader = csv.reader(lines, delimiter="\t", strict=True)
    try:
        return not any("\t" in cell and "\n" in cell for row in reader for cell in row)
    except csv.Error:
        return False
