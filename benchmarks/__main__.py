"""`make bench`."""

import click

from benchmarks import dedupe, latency, limits, throughput
from tests.clients import Client
from tests.cluster import any_broker

BENCHMARKS = {
    "throughput": throughput.run,
    "dedupe": dedupe.run,
    "latency": latency.run,
    "backlog": limits.backlog,
    "groups": limits.many_groups,
    "changelog": limits.changelog,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*BENCHMARKS, "all"]))
def main(names: tuple[str, ...]) -> None:
    """Run benchmarks on Apache Kafka: the named ones, or else throughput."""
    with any_broker() as broker:
        for name in BENCHMARKS if "all" in names else names or ["throughput"]:
            BENCHMARKS[name](Client(broker))


if __name__ == "__main__":
    main()
