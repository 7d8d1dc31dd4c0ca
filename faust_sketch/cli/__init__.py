"""The `faust-sketch` command. Commands import the heavy libraries only when they run."""

import os
from typing import Any

import click

from faust_sketch.cli.check import check
from faust_sketch.cli.dead_letters import dead_letters
from faust_sketch.cli.demo import demo, traffic
from faust_sketch.cli.evaluate import evaluate
from faust_sketch.cli.merge import merge
from faust_sketch.cli.model import model
from faust_sketch.cli.replay import replay
from faust_sketch.cli.reset import reset
from faust_sketch.cli.run import run
from faust_sketch.cli.send import send
from faust_sketch.cli.terminal import printable
from faust_sketch.cli.topics import topics
from faust_sketch.errors import SketchError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SketchError as error:
            raise click.ClickException(printable(" ".join(str(error).splitlines()))) from None


@click.group(
    cls=_Commands,
    commands=[
        demo,
        traffic,
        run,
        replay,
        evaluate,
        merge,
        send,
        model,
        reset,
        check,
        topics,
        dead_letters,
    ],
)
@click.version_option(package_name="faust-sketch")
def main() -> None:
    """Windowed sketches and online per-user classifiers for Kafka topics."""
    # Its threads spin as numpy is imported, and no matrix here is large enough to share out.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Once glibc has freed a block this large, it reuses smaller ones instead of mapping each anew.
    bytes(30_000_000)
