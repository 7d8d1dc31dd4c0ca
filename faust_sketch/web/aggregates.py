"""Queries about one aggregate, answered from its output topic."""

import asyncio
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from faust_sketch.errors import InputError
from faust_sketch.operators.aggregate.carried import sketch_of
from faust_sketch.operators.aggregate.rollup import merge
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.measures.custom import Custom
from faust_sketch.schemas.settings import suggest
from faust_sketch.schemas.times import NEVER, to_iso
from faust_sketch.web.answers import Parameters, Refusal, answer
from faust_sketch.web.results import Held, RecentResults
from faust_sketch.web.watch import Watch

Outcome = TypeVar("Outcome")

_RANGE = "from", "to", "group"
_MOST_WINDOWS = 1000
_MOST_RESULTS = 5000  # in an answer, or in a roll-up
_MOST_GROUPS = 500


class AggregateQueries:
    """Every answer has `cut`: a line for each limit that may have left something out."""

    def __init__(self, pipeline: str, name: str, settings: Aggregate, watch: Watch) -> None:
        self._name, self._settings, self._watch = name, settings, watch
        self._make_view = partial(RecentResults, settings.output, f"{pipeline}/{name}/")
        self._merging = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        """Route `GET /api/<operator>/...`."""
        handlers = self.windows, self.groups, self.rollup, self.frequency
        return [web.get(f"/api/{self._name}/{each.__name__}", each) for each in handlers]

    async def windows(self, request: web.Request) -> web.Response:
        """Give the `last` closed windows and the `open` ones that close next."""
        asked = Parameters(request, [*_RANGE, "last", "open"])
        last, opened = (asked.count(name, 60, _MOST_WINDOWS) for name in ("last", "open"))
        view, found = await self._select(asked)
        closed = sorted({held.start for held in found if held.summary.final}, reverse=True)[:last]
        coming = sorted({held.start for held in found if not held.summary.final})[:opened]
        starts = {True: set(closed), False: set(coming)}
        chosen = [held for held in found if held.start in starts[held.summary.final]]
        # With fewer windows than were asked for, the others may be among those out of reach.
        reach = asked.time("from", NEVER)
        cut = _out_of_reach(
            view, min(closed + coming, default=reach) if len(closed) == last else reach
        )
        if len(chosen) > _MOST_RESULTS:
            cut.append(f"only the newest {_MOST_RESULTS} results; ask for one group or window")
        return answer({"results": [held.summary for held in chosen[-_MOST_RESULTS:]], "cut": cut})

    async def groups(self, request: web.Request) -> web.Response:
        """Name the groups that have results, preferring those of the newest windows."""
        asked = Parameters(request, ["from", "to", "contains"])
        view, found = await self._select(asked)
        part = (asked.text("contains") or "").casefold()
        groups = {held.group: held.summary.group for held in reversed(found)}
        paths = [
            path
            for path, fields in groups.items()
            if part in " ".join(filter(None, fields.values())).casefold()
        ]
        cut = _out_of_reach(view, asked.time("from", NEVER))
        if len(paths) > _MOST_GROUPS:
            cut.append(f"only {_MOST_GROUPS} of {len(paths)} groups; narrow them with `contains`")
        listed = [{"path": path, "group": groups[path]} for path in sorted(paths[:_MOST_GROUPS])]
        return answer({"groups": listed, "cut": cut})

    async def rollup(self, request: web.Request) -> web.Response:
        """Merge a range of windows into one, or into longer ones."""
        asked = Parameters(request, [*_RANGE, "window", "group_by", "measures"])
        values, cut = await self._mergeable(asked)
        measures = self._settings.measures.values()
        results = await self._apart(
            lambda: merge(
                values,
                window=asked.text("window") or "all",
                group_by=asked.names("group_by"),
                measures=asked.names("measures"),
                custom=[each.accumulator for each in measures if isinstance(each, Custom)],
            )
        )
        for result in results:
            result.pop("sketches", None)
        return answer({"results": results, "merged": len(values), "cut": cut})

    async def frequency(self, request: web.Request) -> web.Response:
        """Estimate how often an item occurred in a range of windows."""
        asked = Parameters(request, [*_RANGE, "measure", "item"])
        measure = self._frequency_measure(asked.text("measure"))
        if not (item := asked.text("item")):
            raise InputError("item: missing; add item=VALUE")
        values, cut = await self._mergeable(asked)
        if not values:
            raise Refusal(404, "; ".join(["no result is in that range and group", *cut]))

        def estimate() -> dict[str, Any]:
            totals = merge(values, window="all", group_by=[], measures=[measure])
            span = {key: totals[0][key] for key in ("start", "end", "final")}
            if totals[0]["measures"][measure].get("partial"):
                cut.append(f"{measure} was added during this range; ask from a later time")
            return asdict(sketch_of(totals[0], measure).estimate(item)) | span

        found = await self._apart(estimate)
        return answer({"item": item, **found, "merged": len(values), "cut": cut})

    def _frequency_measure(self, name: str | None) -> str:
        names = [key for key, each in self._settings.measures.items() if each.op == "frequency"]
        if not names:
            remedy = 'add one such as { op = "frequency", field = "page" }'
            raise Refusal(409, f"{self._name} has no frequency measure; {remedy}")
        if name is None and len(names) == 1:
            return names[0]
        if name is None or name not in names:
            raise InputError(f"measure: must name a frequency measure; {suggest(name, names)}")
        return name

    async def _select(self, asked: Parameters) -> tuple[RecentResults, list[Held]]:
        start, end = asked.time("from", NEVER), asked.time("to", -NEVER)
        if end <= start:
            raise InputError("to: is not after `from`; swap them")
        view = await self._watch.view(self._name, self._make_view)
        return view, view.select(start, end, asked.text("group"))

    async def _mergeable(self, asked: Parameters) -> tuple[list[bytes], list[str]]:
        settings = self._settings
        if not settings.sketches:
            remedy = "set sketches = true on that aggregate and restart the workers"
            raise Refusal(409, f"the results of {self._name} carry no sketches; {remedy}")
        view, found = await self._select(asked)
        # Of hopping windows, those that lie end to end from the first one in the range.
        first = -(-asked.time("from", 0) // settings.step_ms) * settings.step_ms
        values = [held.value for held in found if (held.start - first) % settings.window_ms == 0]
        if len(values) > _MOST_RESULTS:
            raise InputError(
                f"that is {len(values)} results, over the limit of {_MOST_RESULTS}; narrow the "
                "range, name a group, or use faust-sketch merge"
            )
        return values, _out_of_reach(view, asked.time("from", NEVER))

    async def _apart(self, work: Callable[[], Outcome]) -> Outcome:
        """Merge in a thread, so that partitions go on being read, and one merge at a time."""
        if self._merging.locked():
            raise Refusal(429, f"another roll-up of {self._name} is under way; ask again")
        async with self._merging:
            return await asyncio.to_thread(work)


def _out_of_reach(view: RecentResults, start: int) -> list[str]:
    if view.whole_after == NEVER or start > view.whole_after:
        return []
    return [
        f"windows that start by {to_iso(view.whole_after)} may lack results, since only the end "
        "of the output topic is read; ask from a later time, or consume the topic"
    ]
