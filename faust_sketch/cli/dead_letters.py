"""`faust-sketch dead-letters list` and `faust-sketch dead-letters resend`."""

import base64
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from faust_sketch.cli.options import broker_option, on_kafka, pipeline_argument
from faust_sketch.cli.terminal import printable, say
from faust_sketch.errors import InputError, SettingsError

if TYPE_CHECKING:
    from faust_sketch.runtime.dead_letters import Letter, Place
    from faust_sketch.runtime.topics import TopicNames

_CAVEAT = (
    "Any other consumer of these topics will see them a second time. An operator that is added or "
    "reset later will read both the original and the copy."
)

_operator_option = click.option("--operator", help="Only this operator's letters.")


@click.group("dead-letters")
def dead_letters() -> None:
    """See the late and rejected records, and send them again after a fix."""


@dead_letters.command("list")
@pipeline_argument
@broker_option
@_operator_option
@click.option("--json", "as_json", is_flag=True, help="JSON Lines, with each key and value.")
def list_(pipeline: Path, broker: str, operator: str | None, as_json: bool) -> None:
    """List each dead letter once, with its reason."""
    from faust_sketch.agents.kafka import Kafka
    from faust_sketch.agents.resending import sent_before
    from faust_sketch.agents.survey import require_rights, widths_of
    from faust_sketch.runtime.dead_letters import read_letters
    from faust_sketch.runtime.needs import Right

    names = _operators(pipeline, operator)[0]
    tally: Counter[str] = Counter()

    async def show(kafka: Kafka) -> None:
        await require_rights(kafka, [Right("Read", "topic", names.dead_letters)])
        found = await widths_of(kafka, [names.dead_letters, names.resent])
        if names.dead_letters not in found:
            return
        sent = await sent_before(kafka, names.resent) if names.resent in found else ()
        async for letter in read_letters(kafka, names.dead_letters):
            if operator in (None, letter.operator):
                was_sent = letter.name in sent
                tally.update([letter.outcome, *["resent"] * was_sent])
                click.echo(printable((_json if as_json else _text)(letter, was_sent)))

    on_kafka(broker, show)
    say(
        f"{tally['rejected']} rejected, of which {tally['resent']} sent again; {tally['late']} late"
    )


@dead_letters.command()
@pipeline_argument
@broker_option
@_operator_option
@click.option(
    "--corrected",
    type=click.File("rb"),
    help="Lines of `list --json` with their values put right. Only these are sent.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would be sent.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def resend(
    pipeline: Path,
    broker: str,
    operator: str | None,
    corrected: BinaryIO | None,
    dry_run: bool,
    yes: bool,
) -> None:
    """Send rejected records to their topic again, each at most once.

    A record is held back unless every operator on its topic rejected it and would take it now. The
    exit status is 1 if any is held back.
    """
    from faust_sketch.agents.resending import SENT_BEFORE, Resender

    operators = _operators(pipeline, operator)
    corrections = _read_corrections(corrected) if corrected else None

    plan = on_kafka(broker, lambda kafka: Resender(kafka, operators).plan(operator, corrections))
    for reason, count in plan.held.items():
        say(f"{count} held back: {reason} (such as {plan.examples[reason]})")
    for topic, count in Counter(each.letter.topic for each in plan.ready).items():
        say(f"{count} can be sent to {topic}")
    if plan.ready:
        say(_CAVEAT)
    sent = 0
    if plan.ready and not dry_run and (yes or click.confirm("Send?", abort=True, err=True)):
        sent = on_kafka(broker, lambda kafka: Resender(kafka, operators).send(plan))
    say(f"{sent} sent")
    if plan.held.keys() - {SENT_BEFORE}:
        sys.exit(1)


def _operators(path: Path, operator: str | None) -> list["TopicNames"]:
    from faust_sketch.runtime.topics import pipeline_topics
    from faust_sketch.schemas.pipeline import read_pipeline
    from faust_sketch.schemas.settings import suggest

    pipeline = read_pipeline(path)
    if operator not in (None, *pipeline.operators):
        raise SettingsError("--operator", f"is unknown; {suggest(operator, pipeline.operators)}")
    return pipeline_topics(pipeline)


def _text(letter: "Letter", was_sent: bool) -> str:
    return f"{letter.operator}: {letter.place}: {letter.reason}{' (sent again)' * was_sent}"


def _json(letter: "Letter", was_sent: bool) -> str:
    line = letter.facts | {"timestamp": letter.timestamp, "resent": was_sent}
    for name in ("key", "value") if letter.record else ():
        data = getattr(letter.record, name)
        try:
            line[name] = None if data is None else data.decode()
        except UnicodeDecodeError:
            line[f"{name}_base64"] = base64.b64encode(data).decode()
    return json.dumps(line, ensure_ascii=False)


def _read_corrections(file: BinaryIO) -> dict["Place", bytes]:
    import msgspec

    from faust_sketch.operators.base import LARGEST_OUTPUT
    from faust_sketch.runtime.dead_letters import Place

    class Line(msgspec.Struct):
        topic: str
        partition: int
        offset: int
        value: str | dict[str, msgspec.Raw] | None = None
        value_base64: bytes = b""

    corrections: dict[Place, bytes] = {}
    for number, text in enumerate(file, 1):
        if not (text := text.removeprefix(b"\xef\xbb\xbf").strip()):
            continue
        where = f"--corrected: line {number}"
        try:
            line = msgspec.json.decode(text, type=Line)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InputError(f"{where}: {error}; edit the lines of `list --json`") from None
        given = line.value or line.value_base64
        value = msgspec.json.encode(given) if isinstance(given, dict) else given
        value = value.encode() if isinstance(value, str) else value
        if len(value) > LARGEST_OUTPUT:
            raise InputError(f"{where}: the value is over {LARGEST_OUTPUT} bytes; shorten it")
        if corrections.setdefault(Place(line.topic, line.partition, line.offset), value) != value:
            raise InputError(f"{where}: an earlier line gives that record another value; keep one")
    return corrections
