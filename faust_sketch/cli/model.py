"""`faust-sketch model export` and `faust-sketch model import`."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import click

from faust_sketch.cli.options import (
    broker_option,
    operator_option,
    pipeline_argument,
    set_up_logging,
)

if TYPE_CHECKING:
    from faust_sketch.agents.kafka import Kafka
    from faust_sketch.operators.classifier import ClassifierOperator

Outcome = TypeVar("Outcome")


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

    file.write(_on_classifier(pipeline, operator, broker, export_model))


@model.command("import")
@pipeline_argument
@click.argument("file", type=click.File("rb"))
@broker_option
@operator_option
def import_(pipeline: Path, file: BinaryIO, broker: str, operator: str | None) -> None:
    """Replace the model, to start a pipeline trained or to roll one back."""
    from functools import partial

    from faust_sketch.agents.models import import_model

    _on_classifier(pipeline, operator, broker, partial(import_model, model=file.read()))
    click.echo("Imported. Workers take it up within seconds, or when they start.", err=True)


def _on_classifier(
    path: Path,
    name: str | None,
    broker: str,
    action: Callable[["Kafka", str, "ClassifierOperator"], Awaitable[Outcome]],
) -> Outcome:
    import asyncio

    from faust_sketch.agents.worker import connect
    from faust_sketch.operators.classifier import ClassifierOperator
    from faust_sketch.schemas.pipeline import read_pipeline

    pipeline = read_pipeline(path)
    operator = ClassifierOperator(pipeline.name, *pipeline.classifier(name))

    async def connected() -> Outcome:
        async with connect(broker) as kafka:
            return await action(kafka, pipeline.name, operator)

    set_up_logging()
    return asyncio.run(connected())
