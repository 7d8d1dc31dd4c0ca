"""`faust-sketch replay`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from faust_sketch.cli.files import ReadingProgress, file_options, topic_and_file
from faust_sketch.cli.options import operator_option, pipeline_argument
from faust_sketch.cli.terminal import printable, say

if TYPE_CHECKING:
    from faust_sketch.runtime.files import FileOptions


@click.command()
@pipeline_argument
@click.argument("files", nargs=-1, required=True, metavar="[TOPIC=]FILE...")
@click.option(
    "--as-stream", is_flag=True, help="Apply `grace` as a worker would: rows can be late."
)
@click.option("--load-model", type=click.File("rb"), help="Start the classifier from this model.")
@click.option("--save-model", type=click.File("wb", atomic=True), help="Save its model afterwards.")
@operator_option
@file_options
def replay(
    pipeline: Path,
    files: tuple[str, ...],
    as_stream: bool,
    load_model: BinaryIO | None,
    save_model: BinaryIO | None,
    operator: str | None,
    options: "FileOptions",
) -> None:
    """Run a pipeline over files, with no broker.

    FILE is JSON Lines, a JSON array, CSV, TSV, Parquet or mbox, gzipped or not, or a folder of
    mail; - is standard input. Final results go to standard output as JSON Lines. The exit status
    is 1 if a row was rejected.
    """
    from faust_sketch.runtime.replay import FileRun
    from faust_sketch.schemas.pipeline import read_pipeline

    settings = read_pipeline(pipeline)
    run = FileRun(settings, map(topic_and_file, files), as_stream, options)
    if load_model or save_model:
        name, _ = settings.classifier(operator)
        if name not in run.replays:
            raise click.UsageError(f"no file was given for {name}, whose model is asked for")
        classifier: Any = run.replays[name]
    if load_model:
        classifier.start_from(load_model.read())
    with ReadingProgress([file for _, file in run.files]) as progress:
        for results in run:
            progress.update()
            if results and sys.stdout.isatty():
                progress.close()
                click.echo("\n".join(printable(result.decode()) for result in results))
            elif results:
                click.echo(b"\n".join(results))
    if save_model:
        save_model.write(classifier.model.to_bytes())
    problems = run.problems()
    say(*run.notes(), *problems)
    for name, tally in run.tallies.items():
        say(f"{name}: {tally.processed} processed, {tally.late} late, {tally.rejected} rejected")
    if problems:
        sys.exit(1)
