"""`faust-sketch replay`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from faust_sketch.cli.files import ReadingProgress, file_options
from faust_sketch.cli.options import pipeline_argument
from faust_sketch.cli.terminal import printable, say

if TYPE_CHECKING:
    from faust_sketch.runtime.files import FileOptions


@click.command()
@pipeline_argument
@click.argument("files", nargs=-1, required=True, metavar="[TOPIC=]FILE...")
@click.option(
    "--as-stream", is_flag=True, help="Apply `grace` as a worker would: rows can be late."
)
@file_options
def replay(pipeline: Path, files: tuple[str, ...], as_stream: bool, options: "FileOptions") -> None:
    """Run a pipeline over files, with no broker.

    FILE is JSON Lines, a JSON array, CSV or TSV, gzipped or not; - is standard input. Final
    results go to standard output as JSON Lines. The exit status is 1 if a row was rejected.
    """
    from faust_sketch.runtime.replay import FileRun
    from faust_sketch.schemas.pipeline import read_pipeline

    run = FileRun(read_pipeline(pipeline), map(_topic_and_file, files), as_stream, options)
    with ReadingProgress([file for _, file in run.files]) as progress:
        for results in run:
            progress.update()
            if results and sys.stdout.isatty():
                progress.close()
                click.echo("\n".join(printable(result.decode()) for result in results))
            elif results:
                click.echo(b"\n".join(results))
    problems = run.problems()
    say(*run.notes(), *problems)
    for name, tally in run.tallies.items():
        say(f"{name}: {tally.processed} processed, {tally.late} late, {tally.rejected} rejected")
    if problems:
        sys.exit(1)


def _topic_and_file(argument: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([\w.-]+)=(.+)", argument)
    # Folders of partitioned data have names such as day=1.
    return (named[1], named[2]) if named and not Path(argument).exists() else (None, argument)
