"""Show the board: redrawn in place on a terminal, and otherwise as plain lines."""

import asyncio
import itertools
from collections.abc import Sequence

import click
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table

from faust_sketch.cli.demo.board import MAIL_COLUMNS, WINDOW_COLUMNS, Board

_REFRESH_SECONDS = 0.5
_REFRESHES_BETWEEN_VERDICTS = 10
_WINDOWS_SHOWN = 6


async def show(board: Board) -> None:
    """Keep showing until cancelled, and leave the last state behind."""
    console = Console(markup=False, emoji=False, highlight=False)
    await (_draw(board, console) if console.is_interactive else _print(board))


async def _draw(board: Board, console: Console) -> None:
    def tables() -> Group:
        windows = board.windows(final=True) + board.windows(final=False)
        return Group(
            _table("Web traffic by site (UTC)", WINDOW_COLUMNS, windows[-_WINDOWS_SHOWN:]),
            _table(_mail_title(board), MAIL_COLUMNS, board.mailboxes()),
        )

    with Live(console=console, auto_refresh=False, get_renderable=tables) as live:
        while True:
            live.refresh()
            await asyncio.sleep(_REFRESH_SECONDS)


def _table(title: str, columns: Sequence[str], rows: list[list[str]]) -> Table:
    table = Table(*columns, title=title, box=box.SIMPLE_HEAD, title_justify="left", width=79)
    for column in table.columns[2:]:
        column.justify = "right"
    for row in rows:
        table.add_row(*row)
    return table


async def _print(board: Board) -> None:
    printed: list[list[str]] = []

    def print_closed_windows() -> None:
        nonlocal printed
        closed = board.windows(final=True)
        _print_rows(WINDOW_COLUMNS, [row for row in closed if row not in printed])
        printed = closed

    def print_verdicts() -> None:
        if board.scored:
            click.echo(_mail_title(board))
            _print_rows(MAIL_COLUMNS, board.mailboxes())

    try:
        for refresh in itertools.count(_REFRESHES_BETWEEN_VERDICTS // 2):
            await asyncio.sleep(_REFRESH_SECONDS)
            print_closed_windows()
            if refresh % _REFRESHES_BETWEEN_VERDICTS == 0:
                print_verdicts()
    except asyncio.CancelledError:
        print_closed_windows()
        _print_rows(WINDOW_COLUMNS, board.windows(final=False))
        print_verdicts()
        raise


def _print_rows(columns: Sequence[str], rows: list[list[str]]) -> None:
    for row in rows:
        click.echo(", ".join(map(" ".join, zip(columns, row, strict=True))))


def _mail_title(board: Board) -> str:
    return f"Recent mail called spam ({board.scored} scored, {board.model_version} labels learnt)"
