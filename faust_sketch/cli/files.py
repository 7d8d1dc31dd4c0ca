"""What the commands that read files share: their options, and a progress bar."""

import functools
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

if TYPE_CHECKING:
    from faust_sketch.runtime.files import RowFile


def topic_and_file(argument: str) -> tuple[str | None, str]:
    """Split `[TOPIC=]FILE`."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", argument)
    # Folders of partitioned data have names such as day=1.
    return (named[1], named[2]) if named and not Path(argument).exists() else (None, argument)


def _check_encoding(_context: click.Context, _option: click.Parameter, name: str | None) -> Any:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter("write one such as utf-16, cp1252 or latin-1") from None
    return name


def _check_delimiter(_context: click.Context, _option: click.Parameter, text: str | None) -> Any:
    if text in ("tab", r"\t"):
        return "\t"
    if text is not None and (len(text) != 1 or text in '"\r\n'):
        raise click.BadParameter("write one character, or `tab`")
    return text


_OPTIONS: dict[str, dict[str, Any]] = {
    "--format": {
        "type": click.Choice(["jsonl", "json", "csv", "tsv", "parquet", "mbox", "eml"]),
        "help": "By default told from the file's name and first lines.",
    },
    "--encoding": {"metavar": "NAME", "callback": _check_encoding, "help": "If it is not UTF-8."},
    "--columns": {
        "metavar": "A,B,...",
        "callback": lambda _context, _option, names: names.split(",") if names else (),
        "help": "Names for a table that has no header.",
    },
    "--header": {
        "type": click.IntRange(1, 1000),
        "metavar": "LINE",
        "help": "The line of a table's column names, if it is not found.",
    },
    "--delimiter": {
        "metavar": "CHAR",
        "callback": _check_delimiter,
        "help": "If it is not a comma, tab, semicolon or bar.",
    },
    "--quotes/--no-quotes": {"default": None, "help": "Whether double quotes enclose cells."},
    "--decimal-comma/--decimal-point": {"default": None, "help": "How a table writes numbers."},
    "--label": {"metavar": "LABEL", "help": "For raw mail, if no folder's name gives it."},
    "--user": {"metavar": "NAME", "help": "Whose raw mail it is, if no folder's name says."},
}


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for reading a file. The command gets them as one `options: FileOptions`."""

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        from faust_sketch.runtime.files import FileOptions

        chosen = {name: arguments.pop(name) for name in FileOptions.__dataclass_fields__}
        command(**arguments, options=FileOptions(**chosen))

    for flag, settings in reversed(_OPTIONS.items()):
        click.option(flag, **settings)(gather)
    return gather


class ReadingProgress:
    """A bar on standard error while files are read, if that is a terminal."""

    def __init__(self, files: Sequence["RowFile"]) -> None:
        self._files = files
        self._bar = None
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(
                console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            sizes = [file.size for file in files]
            self._task = self._bar.add_task("Reading", total=sum(sizes) if all(sizes) else None)

    def __enter__(self) -> Self:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def update(self) -> None:
        """Show how far the files have been read."""
        if self._bar:
            self._bar.update(self._task, completed=sum(file.position for file in self._files))

    def close(self) -> None:
        """Take the bar away."""
        if self._bar:
            self._bar.stop()
            self._bar = None
