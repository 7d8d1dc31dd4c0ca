"""`faust-sketch reset`."""

from pathlib import Path

import click

from faust_sketch.cli.options import broker_option, on_kafka, pipeline_argument


@click.command()
@pipeline_argument
@click.argument("operator")
@broker_option
@click.option("--yes", is_flag=True, help="Do not ask.")
def reset(pipeline: Path, operator: str, broker: str, yes: bool) -> None:
    """Delete one operator's state, so that it begins again from its `start`."""
    from faust_sketch.agents.admin import Admin
    from faust_sketch.operators.build import build_operator
    from faust_sketch.runtime.topics import TopicNames
    from faust_sketch.schemas.pipeline import read_pipeline

    settings = read_pipeline(pipeline)
    topics = TopicNames(settings.name, build_operator(settings, operator))

    if not yes:
        click.confirm(f"Delete {', '.join(topics.state)}?", abort=True, err=True)
    on_kafka(broker, lambda kafka: Admin(kafka).reset(topics))
    click.echo(f"{operator} has no state now.", err=True)
