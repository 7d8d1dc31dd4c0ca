"""`faust-sketch`, rigged by the variable RIG to freeze at a claim or to lack a safeguard."""

import faulthandler
import os
import signal

from faust_sketch.agents import upkeep
from faust_sketch.cli import main
from faust_sketch.runtime.changelog import Changelog
from faust_sketch.runtime.manifest import CLAIM
from faust_sketch.runtime.source_task import SourceTask


def freeze_at_first_claim(after):
    append = Changelog._append

    async def freezing_append(self, records):
        if records[0].key != CLAIM:
            return await append(self, records)
        Changelog._append = append
        end_offset = await append(self, records) if after else None
        os.kill(os.getpid(), signal.SIGSTOP)
        return end_offset or await append(self, records)

    Changelog._append = freezing_append


def resume_from_committed_offsets():
    """Do as a stock Faust table does: keep the state, but trust the group for the offset."""
    from confluent_kafka import Consumer, TopicPartition

    restore = SourceTask._restore

    def restore_without_offset(self, parts):
        restore(self, parts)
        group = {
            "bootstrap.servers": os.environ["BROKER"],
            "group.id": self.context.topics.pipeline,
        }
        (committed,) = Consumer(group).committed([TopicPartition(self.topic, self.partition)], 30)
        self.position.offset = max(committed.offset, 0)

    SourceTask._restore = restore_without_offset


if __name__ == "__main__":
    faulthandler.enable()
    rig = os.environ.get("RIG", "").split()
    if "freeze-before-claim" in rig or "freeze-after-claim" in rig:
        freeze_at_first_claim(after="freeze-after-claim" in rig)
    if "no-offset-check" in rig:
        resume_from_committed_offsets()
    if "rare-commits" in rig:
        upkeep._COMMIT_SECONDS = 3600
    main()
