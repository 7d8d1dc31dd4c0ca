"""Keep a follower up to date from the changelog of a gather stage that another worker may own."""

from faust_sketch.operators.base import GatherStage, Parts
from faust_sketch.runtime.broker import Fetch
from faust_sketch.runtime.manifest import (
    Contents,
    Manifest,
    MissingChunkError,
    check_fingerprint,
    spell_fingerprint,
)
from faust_sketch.runtime.task import processor_parts


class Following:
    """Reads a changelog from its start and never stops. Fetch from `offset` and call `step`."""

    def __init__(self, stage: GatherStage) -> None:
        assert stage.follower is not None
        self._fingerprint = spell_fingerprint(stage.fingerprint)
        self._follower = stage.follower
        self.is_up_to_date = False
        self.start_over()

    def start_over(self, offset: int = 0) -> None:
        """Read the whole changelog again. The follower keeps what it has until then."""
        self.offset = offset
        self._contents = Contents()
        self._applied: Manifest | None = None

    def step(self, fetch: Fetch) -> None:
        """Take records, and move the follower on once there are no more."""
        self._contents.take(fetch.records())
        self.offset = fetch.next_offset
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
            self.start_over()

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
        self._applied = manifest
