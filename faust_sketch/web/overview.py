"""Queries about the pipeline as a whole: its operators, its lag and its dead letters."""

import asyncio
from collections import Counter
from functools import partial
from typing import Any

from aiohttp import web

from faust_sketch.runtime.topics import TopicNames
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.times import to_iso
from faust_sketch.web.answers import Parameters, answer
from faust_sketch.web.newest import NewestLetters
from faust_sketch.web.watch import Cluster, Watch


class Overview:
    """Asks Kafka, so every worker gives the same answers."""

    def __init__(self, operators: list[TopicNames], watch: Watch) -> None:
        self._operators, self._watch = operators, watch

    def routes(self) -> list[web.RouteDef]:
        """Route `GET /api/...`."""
        handlers = self.pipeline, self.lag, self.rejects
        return [web.get(f"/api/{each.__name__}", each) for each in handlers]

    async def pipeline(self, _: web.Request) -> web.Response:
        """Describe the operators."""
        operators = list(map(_describe, self._operators))
        return answer({"name": self._operators[0].pipeline, "operators": operators})

    async def lag(self, _: web.Request) -> web.Response:
        """Count the offsets of each input topic that are in no checkpoint yet."""
        topics = {stage.topic for each in self._operators for stage in each.operator.sources}
        async with self._watch.cluster() as cluster:
            lags = await asyncio.gather(*(_lag(cluster, topic) for topic in sorted(topics)))
        return answer({"topics": lags})

    async def rejects(self, request: web.Request) -> web.Response:
        """Count the newest dead letters, and give the reasons of the `last` ones."""
        last = Parameters(request, ["last"]).count("last", 20, NewestLetters.most)
        topic = self._operators[0].dead_letters
        view = await self._watch.view("/rejects", partial(NewestLetters, topic))
        letters = view.by_time()[::-1]
        counts = Counter((letter.operator, letter.outcome) for _, letter in letters)
        return answer(
            {
                "counts": [
                    {"operator": operator, "outcome": outcome, "count": count}
                    for (operator, outcome), count in sorted(counts.items())
                ],
                "latest": [{"time": to_iso(at), **each.facts} for at, each in letters[:last]],
                "cut": [f"only the newest {len(letters)} are counted; consume {topic} for all"]
                * view.is_cut,
            }
        )


def _describe(topics: TopicNames) -> dict[str, Any]:
    # Chosen one by one, so that no later setting is shown by accident.
    settings = topics.operator.settings
    facts = {"name": topics.operator.name, "topic": settings.topic, "output": settings.output}
    if isinstance(settings, Aggregate):
        measures = settings.measures.items()
        return facts | {
            "kind": "aggregate",
            "window": settings.window,
            "step_ms": settings.step_ms,
            "group_by": settings.group_by,
            "sketches": settings.sketches,
            "measures": {name: {"op": each.op, "field": each.field} for name, each in measures},
        }
    if isinstance(settings, Classifier):
        return facts | {
            "kind": "classifier",
            "labels": settings.labels,
            "classes": settings.class_names,
            "user": settings.user,
            "text": [*settings.text, *filter(None, [settings.email])],
            "inputs": settings.inputs,
        }
    return facts | {"kind": "other"}


async def _lag(cluster: Cluster, topic: str) -> dict[str, Any]:
    width = await cluster.partitions(topic)
    committed = await cluster.committed(topic, width)
    ends = await asyncio.gather(*(cluster.offset(topic, each, "latest") for each in range(width)))
    partitions: list[dict[str, Any]] = []
    for partition, end in enumerate(ends):
        done = committed.get(partition)
        lag = None if done is None else max(end - done, 0)
        partitions.append({"partition": partition, "committed": done, "end": end, "lag": lag})
    lags = [each["lag"] for each in partitions]
    return {"topic": topic, "lag": None if None in lags else sum(lags), "partitions": partitions}
