"""The tables of docs/benchmarks.md, which are the only store of figures, and their chart."""

import re
from collections.abc import Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/benchmarks.md"

Row = dict[str, str]


def markdown(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([row.get(column, "") for column in columns] for row in rows)]
    header, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def read(page: Path, table: str) -> list[Row]:
    lines = [line for line in _block(page, table)[1].splitlines() if line.startswith("| ")]
    cells = [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
    return [dict(zip(cells[0], row, strict=True)) for row in cells[1:]]


def write(page: Path, table: str, rows: Sequence[Row], order: Sequence[str]) -> None:
    """Replace the rows that have these rows' names. Those of a name not in `order` are dropped."""
    replaced = {row["name"] for row in rows}
    merged = [*rows, *(row for row in read(page, table) if row["name"] not in replaced)]
    _fill(page, table, markdown([row for name in order for row in merged if row["name"] == name]))


def draw(page: Path, table: str) -> None:
    """Chart a table's CPU ratios against their targets, beside the page and linked from it."""
    from matplotlib.figure import Figure

    rows = read(page, table)[::-1]
    ratios, targets = ([float(row[column]) for row in rows] for column in ("CPU ratio", "target"))
    places = range(len(rows))
    figure = Figure(figsize=(10, 1.2 + 0.24 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for met, colour, label in ((True, "#2166ac", "target met"), (False, "#e08214", "short of it")):
        if chosen := [n for n in places if (ratios[n] >= targets[n]) == met]:
            axes.barh(chosen, [ratios[n] - 1 for n in chosen], 0.6, 1, color=colour, label=label)
    axes.plot(targets, places, "k|", markersize=13, markeredgewidth=2, label="target")
    figures = [f"{row['CPU ratio']}x" for row in rows]
    axes.secondary_yaxis("right").set_yticks(places, figures, fontsize=8)
    axes.set_yticks(places, [f"{row['work']} / {row['peer']}" for row in rows], fontsize=8)
    axes.set(xscale="log", xlabel="our items per CPU-second, over the peer's")
    axes.set(
        xlim=(min(*ratios, 1) / 1.3, max(*ratios, *targets) * 1.3), ylim=(-0.7, len(rows) - 0.3)
    )
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.axvline(1, color="grey", linewidth=1)
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    picture = page.with_suffix(".png")
    figure.savefig(picture, dpi=90)
    _fill(page, "chart", f"![Each CPU ratio and its target]({picture.name})")


def _block(page: Path, name: str) -> re.Match[str]:
    found = re.search(rf"<!-- {name} -->\n(.*?)<!-- /{name} -->", page.read_text(), re.DOTALL)
    if not found:
        raise SystemExit(f"{page} lacks the lines <!-- {name} --> and <!-- /{name} -->; add them")
    return found


def _fill(page: Path, name: str, text: str) -> None:
    block = _block(page, name)
    page.write_text(f"{block.string[: block.start(1)]}\n{text}\n\n{block.string[block.end(1) :]}")
