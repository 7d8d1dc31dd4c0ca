"""Windowed measures. Each source partition builds partial sketches; a merge stage joins them."""

from functools import partial

from faust_sketch.operators.aggregate.merge import Merger
from faust_sketch.operators.aggregate.replay import AggregateReplay
from faust_sketch.operators.aggregate.source import Sketcher
from faust_sketch.operators.base import GatherStage, Operator, SourceStage
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.envelope import is_in_envelope

_MOST_MERGE_PARTITIONS = 16


class AggregateOperator(Operator):
    """An aggregate's two stages."""

    settings: Aggregate

    def __init__(self, pipeline: str, name: str, settings: Aggregate) -> None:
        self.name = name
        self.settings = settings
        self._merger = partial(Merger, pipeline, name, settings)
        fingerprint = {
            "topic": settings.topic,
            "time": settings.time,
            "time_unit": settings.time_unit,
            "timezone": settings.timezone,
            "group_by": settings.group_by,
            "window": f"{settings.window_ms}ms",
            "step": f"{settings.step_ms}ms",
            "where": settings.filter.spelling,
            **{f"measures.{key}": value.fingerprint() for key, value in settings.measures.items()},
        }
        self.sources = [
            SourceStage(
                name="sketch",
                fingerprint=fingerprint,
                checkpoint_seconds=1,
                topic=settings.topic,
                processor=partial(Sketcher, settings),
                start=settings.start,
                forwards=True,
                whole=settings.time is None or any(map(is_in_envelope, settings.fields)),
            )
        ]
        self.gather = GatherStage(
            name="merge",
            fingerprint=fingerprint,
            checkpoint_seconds=10,
            urgent=True,
            processor=self._merger,
            max_partitions=_MOST_MERGE_PARTITIONS if settings.group_by else 1,
            max_bytes=settings.max_state_mb * 1_000_000,
        )

    def replay(self, as_stream: bool) -> AggregateReplay:
        return AggregateReplay(self.settings, self._merger(), as_stream)
