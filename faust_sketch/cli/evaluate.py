"""`faust-sketch evaluate`."""

import importlib.util
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from faust_sketch.cli.files import ReadingProgress, file_options, topic_and_file
from faust_sketch.cli.options import operator_option, pipeline_argument
from faust_sketch.cli.terminal import say
from faust_sketch.errors import InputError

if TYPE_CHECKING:
    from faust_sketch.operators.classifier.evaluation import Report
    from faust_sketch.runtime.files import FileOptions, Rows

_LINES = {
    "log_loss": ("log loss", ".4f"),
    "auc": ("AUC", ".5f"),
    "accuracy": ("accuracy", ".2%"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
    "false_positive_rate": ("good mail flagged", ".2%"),
    "missed_at_one_percent": ("spam missed at 1% false positives", ".2%"),
}


def _check_plot(_context: click.Context, _option: click.Parameter, path: Path | None) -> object:
    if path and path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.BadParameter("name a .png, .svg or .pdf file")
    if path and not path.parent.is_dir():
        raise click.BadParameter("its folder does not exist")
    if path and not importlib.util.find_spec("matplotlib"):
        raise click.BadParameter("needs matplotlib; run pip install 'faust-sketch[plot]'")
    return path


@click.command()
@pipeline_argument
@click.argument("file", metavar="[TOPIC=]FILE")
@operator_option
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_check_plot,
    help="Draw ROC and learning curves into this .png, .svg or .pdf file.",
)
@file_options
def evaluate(
    pipeline: Path, file: str, operator: str | None, plot: Path | None, options: "FileOptions"
) -> None:
    """Report how well a classifier does on a labelled file.

    Each row is scored before it is learnt from. FILE is read as by `replay`. Of several
    classifiers, TOPIC or --operator picks one. The exit status is 1 if a row was rejected.
    """
    from faust_sketch.operators.classifier import evaluation
    from faust_sketch.runtime.files import RowFile
    from faust_sketch.runtime.files.census import Census
    from faust_sketch.runtime.tally import Tally
    from faust_sketch.schemas.pipeline import read_pipeline

    topic, file = topic_and_file(file)
    name, settings = read_pipeline(pipeline).classifier(operator, topic)
    fields = [*settings.fields, *settings.filter.fields]
    source, census, tally = RowFile(file, options, fields, settings), Census(fields), Tally()

    def on_read(rows: "Rows", rejected: dict[int, str]) -> None:
        census.look_at(rows)
        tally.reject(source.name, rows.rejected(rejected), rows.place)
        progress.update()

    with ReadingProgress([source]) as progress:
        report = evaluation.evaluate(settings, source, on_read)
    problems = [*census.absent().values(), *tally.first_rejected]
    labelled = report.results["global"].quality.labels
    if labelled:
        click.echo(_table(report))
    say(*problems)
    say(f"{name}: {labelled} labelled, {report.unlabelled} unlabelled, {tally.rejected} rejected")
    if not labelled:
        remedy = "; keep mail in folders named spam and ham" * source.is_mail
        raise InputError(f"{source.name}: no usable row has a label in {settings.label!r}{remedy}")
    if plot:
        _draw(report, plot)
    if problems:
        sys.exit(1)


def _table(report: "Report") -> str:
    rows = [["", *report.results]]
    for measure, (title, style) in _LINES.items():
        values = [getattr(result.quality, measure) for result in report.results.values()]
        if not all(map(math.isnan, values)):
            rows.append([title, *("-" if math.isnan(x) else f"{x:{style}}" for x in values)])
    width = max(len(row[0]) for row in rows)
    return "\n".join(row[0].ljust(width) + "".join(c.rjust(14) for c in row[1:]) for row in rows)


def _draw(report: "Report", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4), layout="constrained")
    roc, learning = figure.add_subplot(121), figure.add_subplot(122)
    for name, result in report.results.items():
        roc.plot(100 * result.false_positive_rates, 100 * result.true_positive_rates, label=name)
        learning.plot(result.labels_seen, result.log_losses, label=name)
    roc.set_xscale("symlog", linthresh=0.01)  # a filter is run at the left edge
    roc.set(title="ROC", xlabel="good mail flagged (%)", ylabel="spam caught (%)", xlim=(0, 100))
    learning.set(title="Learning", xlabel="labels", ylabel="log loss", xscale="log", yscale="log")
    for axes in (roc, learning):
        axes.grid(alpha=0.3)
        axes.legend()
    if not len(report.results["global"].false_positive_rates):  # classes have no ROC curve
        roc.remove()
        learning.set_subplotspec(figure.add_gridspec(1, 1)[0])
    try:
        figure.savefig(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
