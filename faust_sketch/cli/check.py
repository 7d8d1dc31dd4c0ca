"""`faust-sketch check`."""

import sys
from collections import Counter
from pathlib import Path

import click

from faust_sketch.cli.options import on_kafka, optional_broker_option, pipeline_argument
from faust_sketch.cli.terminal import printable

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@pipeline_argument
@optional_broker_option
def check(pipeline: Path, broker: str | None) -> None:
    """Find what would go wrong, before a worker starts. Nothing is created or written.

    With --broker it checks rights, topics and stored state, and tries the operators on recent
    records. The exit status is 1 if there is a problem.
    """
    from faust_sketch.agents.checks import check_cluster, check_memory
    from faust_sketch.agents.checks.findings import Finding
    from faust_sketch.agents.kafka import Kafka
    from faust_sketch.runtime.topics import pipeline_topics
    from faust_sketch.schemas.pipeline import read_pipeline

    operators = pipeline_topics(read_pipeline(pipeline))
    levels: Counter[str] = Counter()

    def show(finding: Finding) -> None:
        levels[finding.level] += 1
        level = click.style(f"{finding.level:8}", fg=_COLOURS[finding.level])
        click.echo(f"{level} {printable(finding.text)}")

    async def show_cluster(kafka: Kafka) -> None:
        async for finding in check_cluster(kafka, operators):
            show(finding)

    show(Finding("ok", f"{pipeline} is valid, with {len(operators)} operator(s)"))
    if broker:
        on_kafka(broker, show_cluster)
    else:
        for topics in operators:
            for finding in check_memory(topics.operator):
                show(finding)
        click.echo("Give --broker to check the cluster and the fields too.")
    click.echo(f"{levels['problem']} problem(s), {levels['warning']} warning(s)")
    if levels["problem"]:
        sys.exit(1)
