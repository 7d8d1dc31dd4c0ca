"""Find the messages of one campaign, across mailboxes and partitions, with MinHash and LSH."""

from functools import partial

from faust_sketch.operators.base import Effects, GatherStage, Moment, Operator, Replay, SourceStage
from faust_sketch.operators.expiry import horizon
from faust_sketch.operators.near_duplicates.stages import Matcher, Signer
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.remembering import NearDuplicates
from faust_sketch.schemas.times import NEVER


class NearDuplicatesReplay(Replay):
    """Earlier means higher up in the file. Only as a stream do messages expire."""

    def __init__(self, name: str, settings: NearDuplicates, as_stream: bool) -> None:
        self._settings, self._as_stream = settings, as_stream
        self._signer, self._matcher = Signer(settings), Matcher(name, settings)

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        self._signer.process(batch, effects)
        if shipment := self._signer.ship(Moment(batch.now, caught_up=False)):
            self._matcher.match(shipment, effects)
            expired = horizon({0: shipment.reading}, self._settings)
            self._matcher.forget_before(expired if self._as_stream else NEVER)

    def notes(self) -> list[str]:
        if evicted := self._matcher.evicted:
            return [f"forgot the first {evicted} messages on the way; raise max_messages"]
        return []


class NearDuplicatesOperator(Operator):
    """The two stages of near-duplicates."""

    settings: NearDuplicates

    def __init__(self, name: str, settings: NearDuplicates) -> None:
        self.name, self.settings = name, settings
        fixed = "topic", "text", "words", "time", "time_unit"
        fingerprint = {key: getattr(settings, key) for key in fixed}
        fingerprint["where"] = settings.filter.spelling
        self.sources = [
            SourceStage(
                name="sign",
                fingerprint=fingerprint,
                checkpoint_seconds=0.5,
                topic=settings.topic,
                processor=partial(Signer, settings),
                start=settings.start,
                forwards=True,
                whole=True,
            )
        ]
        self.gather = GatherStage(
            name="match",
            fingerprint=fingerprint,
            checkpoint_seconds=10,
            urgent=True,
            processor=partial(Matcher, name, settings),
            max_partitions=1,
        )

    def replay(self, as_stream: bool) -> NearDuplicatesReplay:
        return NearDuplicatesReplay(self.name, self.settings, as_stream)
