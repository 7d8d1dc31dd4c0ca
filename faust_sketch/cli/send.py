"""`faust-sketch send`."""

import sys
from itertools import chain, islice
from typing import TYPE_CHECKING

import click

from faust_sketch.cli.files import ReadingProgress, file_options
from faust_sketch.cli.options import broker_option, on_kafka
from faust_sketch.cli.terminal import say
from faust_sketch.errors import InputError

if TYPE_CHECKING:
    from faust_sketch.runtime.files import FileOptions


@click.command()
@click.argument("topic")
@click.argument("file")
@broker_option
@click.option(
    "--partitions",
    type=click.IntRange(1, 10_000),
    metavar="N",
    help="For a topic that does not exist yet. By default the broker decides.",
)
@click.option("--key", metavar="FIELD", help="Key each record by this field.")
@file_options
def send(
    topic: str,
    file: str,
    broker: str,
    partitions: int | None,
    key: str | None,
    options: "FileOptions",
) -> None:
    """Send a file's rows to a topic, as JSON.

    FILE is read as by `replay`. Rows with no key go to the partitions in turn. The exit status is
    1 if a row was rejected.
    """
    import asyncio

    from faust_sketch.agents.kafka import Kafka
    from faust_sketch.agents.sender import Sender
    from faust_sketch.runtime.files import RowFile
    from faust_sketch.runtime.files.records import check_key, to_records
    from faust_sketch.runtime.tally import Tally
    from faust_sketch.schemas.settings import Field, Topic, convert

    convert("TOPIC", topic, Topic)
    convert("--key", key, Field | None)
    source, tally = RowFile(file, options, [key] if key else []), Tally()
    batches = iter(source)
    first = list(islice(batches, 1))  # a file that cannot be read leaves no topic behind
    if key and first:
        check_key(first[0], key)

    async def send_all(kafka: Kafka) -> None:
        sender = await Sender.open(kafka, topic, partitions)
        if partitions not in (None, sender.partitions):
            say(f"{topic} exists already, and keeps its {sender.partitions} partition(s)")
        with ReadingProgress([source]) as progress:
            for rows in chain(first, batches):
                keyed, unkeyed, rejected = to_records(rows, key)
                await asyncio.gather(kafka.publish(topic, keyed), sender.send(unkeyed))
                tally.processed += len(keyed) + len(unkeyed)
                tally.reject(source.name, rejected, rows.place)
                progress.update()

    try:
        on_kafka(broker, send_all)
    except InputError as error:
        raise InputError(f"{error} ({tally.processed} rows before it were sent)") from None
    say(*tally.first_rejected, f"{topic}: {tally.processed} sent, {tally.rejected} rejected")
    if tally.rejected:
        sys.exit(1)
