"""`faust-sketch topics`."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from faust_sketch.cli.options import on_kafka, optional_broker_option, pipeline_argument

if TYPE_CHECKING:
    from faust_sketch.runtime.needs import Right, TopicNeed


@click.command()
@pipeline_argument
@optional_broker_option
@click.option(
    "--partitions",
    multiple=True,
    metavar="[TOPIC=]N",
    help="How many partitions the input topics have. With --broker they are looked up.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "shell"]),
    default="text",
    help="`shell` is a script for Kafka's own tools.",
)
@click.option("--resend", is_flag=True, help="Add what the `dead-letters` commands need.")
def topics(
    pipeline: Path, broker: str | None, partitions: tuple[str, ...], form: str, resend: bool
) -> None:
    """Print the topics, settings and ACLs that a pipeline needs, to make them beforehand."""
    from faust_sketch.runtime import needs
    from faust_sketch.runtime.topics import pipeline_topics
    from faust_sketch.schemas.pipeline import read_pipeline

    operators = pipeline_topics(read_pipeline(pipeline))
    inputs = needs.inputs(operators)
    # A stage may read one of these, and then its changelog has to match.
    widths = {topic: 1 for each in operators for topic in each.operator.side_topics}
    if broker:
        from faust_sketch.agents.survey import widths_of

        names = [*inputs, *widths, *(each.relay for each in operators)]
        widths |= on_kafka(broker, lambda kafka: widths_of(kafka, names))
    for given in sorted(partitions, key=lambda text: "=" in text):
        match = re.fullmatch(r"(?:(.+)=)?([1-9]\d{0,4})", given)
        if not match or match[1] not in (None, *inputs):
            raise click.UsageError(f"--partitions takes N, or TOPIC=N for {', '.join(inputs)}")
        widths |= dict.fromkeys([match[1]] if match[1] else inputs, int(match[2]))
    if form != "text" and (unknown := [topic for topic in inputs if topic not in widths]):
        raise click.UsageError(f"give the partition count of {unknown[0]} with --partitions")

    listed, rights = needs.topic_needs(operators, widths), needs.worker_rights(operators)
    rights += needs.optional_rights(operators)
    if resend:
        listed.append(needs.resent_need(operators[0]))
        rights = list(dict.fromkeys(rights + needs.resend_rights(operators)))
    click.echo("\n".join({"text": _text, "json": _json, "shell": _shell}[form](listed, rights)))


def _text(needs: list["TopicNeed"], rights: list["Right"]) -> Iterator[str]:
    from faust_sketch.runtime.needs import LEAST_MESSAGE_BYTES

    yield f"Topics. All but the inputs need a max.message.bytes of {LEAST_MESSAGE_BYTES} or more."
    for need in needs:
        width = need.partitions or (f"as {need.follows}" if need.follows else "any")
        yield f"  {need.name} ({need.role}), partitions: {width}"
        for key, value in need.config.items():
            yield f"      {key}={value}{' (required)' * (key in need.essential)}"
    yield "\nACLs"
    for (resource, name, prefixed), operations in _by_resource(rights).items():
        yield f"  {resource} {name}{' (prefix)' * prefixed}: {', '.join(operations)}"


def _json(needs: list["TopicNeed"], rights: list["Right"]) -> Iterator[str]:
    keys = "name", "role", "partitions", "config"
    listed = [{key: getattr(need, key) for key in keys} for need in needs]
    yield json.dumps({"topics": listed, "acls": [right._asdict() for right in rights]}, indent=2)


def _shell(needs: list["TopicNeed"], rights: list["Right"]) -> Iterator[str]:
    yield "# sh SCRIPT User:NAME --bootstrap-server HOST:PORT [--command-config FILE]"
    yield "set -eu\nprincipal=$1\nshift"
    for need in needs:
        words = ["--create", "--if-not-exists", "--topic", need.name]
        words += ["--partitions", str(need.partitions)] if need.partitions else []
        words += [word for pair in need.config.items() for word in ("--config", "=".join(pair))]
        yield f'kafka-topics.sh "$@" {shlex.join(words)}'
    for (resource, name, prefixed), operations in _by_resource(rights).items():
        words = [f"--{resource}", name, *["--resource-pattern-type", "prefixed"] * prefixed]
        words += [word for operation in operations for word in ("--operation", operation)]
        yield f'kafka-acls.sh "$@" --add --allow-principal "$principal" {shlex.join(words)}'


def _by_resource(rights: list["Right"]) -> dict[tuple[str, str, bool], list[str]]:
    grouped: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for right in rights:
        grouped[right.resource, right.name, right.prefixed].append(right.operation)
    return grouped
