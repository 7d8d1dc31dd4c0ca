"""Pass on the first record with each key. Records are shuffled by key to Bloom filters."""

from functools import partial

from faust_sketch.errors import LimitError
from faust_sketch.operators.base import Effects, GatherStage, Moment, Operator, Replay, SourceStage
from faust_sketch.operators.dedupe.sieve import Sieve
from faust_sketch.operators.dedupe.source import Shuffler
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.remembering import Dedupe

_MOST_SIEVES = 16


class DedupeReplay(Replay):
    """Gives first sightings as results. Only as a stream does it forget keys."""

    def __init__(self, settings: Dedupe, as_stream: bool) -> None:
        self._settings, self._as_stream = settings, as_stream
        self._shuffler, self._sieve = Shuffler(settings), Sieve(settings)

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        self._shuffler.process(batch, effects)
        for shipment in self._shuffler.ship(Moment(batch.now, caught_up=False)):
            self._sieve.sift(0, shipment, effects)
            if self._as_stream:
                self._sieve.forget({0: shipment.reading})
        for destination, _, records in effects.passed:
            if destination == self._settings.output:
                # An item of a JSON array may span lines. A line break in JSON is only a space.
                lines = filter(None, records.values)
                effects.results += [(b"", line.replace(b"\n", b" ")) for line in lines]
        if self._sieve.nbytes > (limit := self._settings.max_state_mb) * 1_000_000:
            raise LimitError(f"the keys take over {limit} MB; raise max_state_mb")

    def notes(self) -> list[str]:
        ledger = self._sieve.ledger
        passed = ledger.first + ledger.keyless
        keyless = f" ({ledger.keyless} without a key)" * (ledger.keyless > 0)
        return [f"{passed} passed on{keyless}, {ledger.duplicate} duplicates"]


class DedupeOperator(Operator):
    """Dedupe's two stages."""

    settings: Dedupe

    def __init__(self, name: str, settings: Dedupe) -> None:
        self.name, self.settings = name, settings
        self.side_topics = {settings.duplicates_topic: {}}
        fingerprint = {
            **{key: getattr(settings, key) for key in ("topic", "key", "time", "time_unit")},
            "within": f"{settings.within_ms}ms",
            "where": settings.filter.spelling,
        }
        self.sources = [
            SourceStage(
                name="shuffle",
                fingerprint=fingerprint,
                checkpoint_seconds=0.5,
                topic=settings.topic,
                processor=partial(Shuffler, settings),
                start=settings.start,
                forwards=True,
                whole=True,
            )
        ]
        self.gather = GatherStage(
            name="sieve",
            fingerprint=fingerprint,
            checkpoint_seconds=10,
            urgent=True,
            processor=partial(Sieve, settings),
            max_partitions=_MOST_SIEVES,
            max_bytes=settings.max_state_mb * 1_000_000,
            passes_on=True,
        )

    def replay(self, as_stream: bool) -> DedupeReplay:
        return DedupeReplay(self.settings, as_stream)
