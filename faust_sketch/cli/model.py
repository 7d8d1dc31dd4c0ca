"""`faust-sketch model export` and `faust-sketch model import`."""

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from faust_sketch.cli.options import broker_option, on_kafka, operator_option, pipeline_argument

if TYPE_CHECKING:
    from faust_sketch.operators.classifier import ClassifierOperator


@click.group()
def model() -> None:
    """Copy a classifier's model out of a pipeline, or into one."""


@model.command()
@pipeline_argument
@click.argument("file", type=click.File("wb", atomic=True))
@broker_option
@operator_option
def export(pipeline: Path, file: BinaryIO, broker: str, operator: str | None) -> None:
    """Save the model that the workers score with."""
    from faust_sketch.agents.models import export_model

    name, classifier = _classifier(pipeline, operator)
    # Apart from the write: touching `file` replaces it, even if the command then fails.
    saved = on_kafka(broker, lambda kafka: export_model(kafka, name, classifier))
    file.write(saved)


@model.command("import")
@pipeline_argument
@click.argument("file", type=click.File("rb"))
@broker_option
@operator_option
def import_(pipeline: Path, file: BinaryIO, broker: str, operator: str | None) -> None:
    """Replace the model, to start a pipeline trained or to roll one back."""
    from faust_sketch.agents.models import import_model

    name, classifier = _classifier(pipeline, operator)
    saved = file.read()
    on_kafka(broker, lambda kafka: import_model(kafka, name, classifier, saved))
    click.echo("Imported. Workers take it up within seconds, or when they start.", err=True)


def _classifier(path: Path, operator: str | None) -> tuple[str, "ClassifierOperator"]:
    """Give the pipeline's name, and the classifier that is meant."""
    from faust_sketch.operators.classifier import ClassifierOperator
    from faust_sketch.schemas.pipeline import read_pipeline

    pipeline = read_pipeline(path)
    return pipeline.name, ClassifierOperator(pipeline.name, *pipeline.classifier(operator))
