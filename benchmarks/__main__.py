"""`make bench`."""

from pathlib import Path

import click

from benchmarks import (
    dedupe,
    growth,
    inputs,
    kafka_scoring,
    kernels,
    latency,
    limits,
    near_duplicates,
    page,
    replay,
    sketches,
    spam,
    start,
    windows,
)
from benchmarks.bench import Bench, NoDataError

# Each table of the page, and the benchmarks that give its rows.
TABLES = {
    "comparisons": {
        "aggregate": windows.aggregate,
        "bytewax": windows.bytewax,
        "quix": windows.quix,
        "faust": windows.faust,
        "groups": windows.groups,
        "hopping": windows.hopping,
        "wikipedia": windows.wikipedia,
        **sketches.BENCHMARKS,
        "scoring": spam.scoring,
        "training": spam.training,
        "kafka-scoring": kafka_scoring.run,
        "near-duplicates": near_duplicates.run,
        "dedupe": dedupe.run,
        "fourier": kernels.fourier,
        "tensor": kernels.tensor,
        "replay": replay.run,
    },
    "workers": {"two-workers": growth.two_workers},
    "delays": {"start": start.run, "latency": latency.run},
    "growth": {"tenfold": growth.tenfold},
    "inputs": {
        "bad-records": inputs.bad_records,
        "avro": inputs.avro,
        "csv": inputs.csv,
        "mail": inputs.mail,
    },
    "limits": {
        "backlog": limits.backlog,
        "million-groups": limits.many_groups,
        "changelog": limits.changelog,
    },
}
TABLE_OF = {name: table for table, benchmarks in TABLES.items() for name in benchmarks}
SETS = {
    **{table: list(benchmarks) for table, benchmarks in TABLES.items()},
    "sketches": list(sketches.BENCHMARKS),
    "also": [name for name, table in TABLE_OF.items() if table not in ("comparisons", "limits")],
    "all": list(TABLE_OF),
}


@click.command(epilog=f"Benchmarks: {', '.join(TABLE_OF)}.\n\nSets of them: {', '.join(SETS)}.")
@click.argument("names", nargs=-1, type=click.Choice([*TABLE_OF, *SETS]), metavar="[NAME]...")
@click.option("--data", type=click.Path(True, False, path_type=Path), help="The public data.")
@click.option("--scale", type=click.FloatRange(0.01), help="Multiply the inputs' sizes by this.")
@click.option("--runs", type=click.IntRange(1), help="Take the median of this many, not of 3.")
@click.option("--print", "only_print", is_flag=True, help="Leave the page as it is.")
def main(
    names: tuple[str, ...],
    data: Path | None,
    scale: float | None,
    runs: int | None,
    only_print: bool,
) -> None:
    """Run the named benchmarks, or else the comparisons, and rewrite their rows of the page.

    With --scale, --runs or --print, the rows are only printed.
    """
    chosen = [name for given in names or ["comparisons"] for name in SETS.get(given, [given])]
    with Bench(scale or 1, runs or 3, data) as bench:
        for name in dict.fromkeys(chosen):
            table = TABLE_OF[name]
            try:
                rows = [{"name": name, **row} for row in TABLES[table][name](bench)]
            except NoDataError as reason:
                click.echo(f"Skipped {name}: {reason}")
                continue
            click.echo(f"{page.markdown(rows)}\n")
            if not (scale or runs or only_print):
                page.write(page.PAGE, table, rows, list(TABLES[table]))
                if table == "comparisons":
                    page.draw(page.PAGE, table)


if __name__ == "__main__":
    main()
