"""`faust-sketch merge`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from faust_sketch.cli.terminal import printable, say
from faust_sketch.errors import InputError

if TYPE_CHECKING:
    from faust_sketch.schemas.aggregate import Result


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return None if text is None else [name for name in text.split(",") if name]


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option(
    "--window", metavar="DURATION", help='The new windows\' length, such as 1d, or "all".'
)
@click.option("--group-by", metavar="A,B,...", callback=_names, help="The group fields to keep.")
@click.option("--total", is_flag=True, help="Keep no group field.")
@click.option("--measures", metavar="A,B,...", callback=_names, help="Only these measures.")
@click.option(
    "--custom",
    multiple=True,
    metavar="MODULE:CLASS",
    help="The class of a measure of your own. May be repeated.",
)
def merge(
    files: tuple[str, ...],
    window: str | None,
    group_by: list[str] | None,
    total: bool,
    measures: list[str] | None,
    custom: tuple[str, ...],
) -> None:
    """Roll results up: hours into a day, groups into a total.

    FILE holds results of an aggregate that has `sketches = true`; - is standard input. Merged
    results go to standard output as JSON Lines, and can be merged again.
    """
    import msgspec

    from faust_sketch.operators.aggregate import rollup
    from faust_sketch.schemas.measures.custom import import_accumulator

    if total and group_by:
        raise click.UsageError("--total keeps no group field; leave out it or --group-by")
    merged = rollup.merge(
        _read_results(files),
        window=window,
        group_by=[] if total else group_by,
        measures=measures,
        custom=[import_accumulator(name, "--custom") for name in custom],
    )
    for line in map(msgspec.json.encode, merged):
        click.echo(printable(line.decode()) if sys.stdout.isatty() else line)
    say(f"{len(merged)} merged")


def _read_results(paths: tuple[str, ...]) -> Iterator["Result"]:
    from faust_sketch.operators.aggregate.carried import as_result
    from faust_sketch.runtime.files import RowFile

    for file in map(RowFile, paths):
        for rows in file:
            for line, reason in rows.unreadable.items():
                raise InputError(f"{file.name}, line {line}: {reason}")
            for line, value in zip(rows.lines, rows.values, strict=True):
                try:
                    yield as_result(value)
                except InputError as error:
                    raise InputError(f"{file.name}, line {line}: {error}") from None
