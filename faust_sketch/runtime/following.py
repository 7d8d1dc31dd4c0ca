"""Keep a follower up to date from the changelog of a gather stage that another worker may own."""

from faust_sketch.errors import StateError
from faust_sketch.operators.base import GatherStage, Parts
from faust_sketch.runtime.broker import BrokerReader, Fetch
from faust_sketch.runtime.manifest import (
    Contents,
    Manifest,
    MissingChunkError,
    check_fingerprint,
    spell_fingerprint,
)
from faust_sketch.runtime.task import processor_parts

_WAIT = 0.5


class Following:
    """Reads a changelog from its start, and on for as long as `read_on` is called."""

    def __init__(self, stage: GatherStage, broker: BrokerReader, changelog: str) -> None:
        assert stage.follower is not None
        self._fingerprint = spell_fingerprint(stage.fingerprint)
        self._follower = stage.follower
        self._broker = broker
        self._changelog = changelog
        self.is_up_to_date = False
        self.relay_offset = 0  # how far the gather stage had read, in the state last followed
        self._start_over()

    @property
    def has_state(self) -> bool:
        """Whether the follower has taken in a checkpoint."""
        return self._applied is not None

    async def read_on(self) -> None:
        """Fetch once, and move the follower on if there is nothing more."""
        broker, changelog = self._broker, self._changelog
        fetch = await broker.fetch_one(changelog, 0, self._offset, _WAIT * self.is_up_to_date)
        if fetch is not None:
            self._take(fetch)
        elif (earliest := await broker.offset(changelog, 0, "earliest")) > self._offset:
            self._start_over(earliest)
        elif await broker.offset(changelog, 0, "latest") < self._offset:
            raise StateError("its newest records are gone")

    def _start_over(self, offset: int = 0) -> None:
        """Read the whole changelog again. The follower keeps what it has until then."""
        self._offset = offset
        self._contents = Contents()
        self._applied: Manifest | None = None

    def _take(self, fetch: Fetch) -> None:
        self._contents.take(fetch.records())
        self._offset = fetch.next_offset
        # Before the end, compaction may have removed chunks of the newest manifest so far.
        if fetch.next_offset < fetch.end_offset or (self.is_up_to_date and not len(fetch)):
            return
        manifest = self._contents.newest()
        try:
            if manifest is not None and not (self._applied and self._applied.id == manifest.id):
                self._apply(manifest)
            self.is_up_to_date = True
        except MissingChunkError:
            if self._applied is None:
                raise
            self._start_over()

    def _apply(self, manifest: Manifest) -> None:
        check_fingerprint(manifest.fingerprint, self._fingerprint)
        known = {}
        # A new owner may have restored another checkpoint than the one that was followed last.
        if (last := self._applied) and (
            manifest.epoch == last.epoch or manifest.restored_from == last.id
        ):
            known = processor_parts(last.parts)
        parts: Parts = {
            name: None if known.get(name) == chunks else self._contents.take_part(chunks)
            for name, chunks in processor_parts(manifest.parts).items()
        }
        self._follower.follow(parts)
        self._applied, self.relay_offset = manifest, manifest.position.offset
