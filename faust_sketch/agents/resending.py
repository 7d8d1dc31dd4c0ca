"""Send rejected records to their topic again, where nothing in the pipeline counts them twice.

Every operator on a topic reads a copy. So one is sent only if each of them rejected the original,
in the state that it still has, and would take the copy. A note in the `resent` topic is written
in the same transaction, which keeps a second run from sending it again.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from faust_sketch.agents.admin import Admin
from faust_sketch.agents.batches import as_fetch
from faust_sketch.agents.kafka import Kafka
from faust_sketch.agents.survey import require_rights, settings_of, widths_of
from faust_sketch.errors import BrokerError, InputError
from faust_sketch.operators.base import SourceStage
from faust_sketch.runtime.broker import Record
from faust_sketch.runtime.changelog import Changelog, FencedError
from faust_sketch.runtime.dead_letters import Letter, Place, read_all, read_letters
from faust_sketch.runtime.needs import resend_rights, resent_need, topic_needs
from faust_sketch.runtime.task import explaining, processor_parts
from faust_sketch.runtime.topics import TopicNames
from faust_sketch.runtime.trial import try_out
from faust_sketch.schemas.parcel import Parcel

SENT_BEFORE = "sent before"

_MOST_HELD_BYTES = 256_000_000
_BYTES_BESIDE = 1000  # of memory, for each record
_RECORDS_PER_TRANSACTION = 500
_BYTES_PER_TRANSACTION = 4_000_000


@dataclass
class Candidate:
    """A record that some operators could not use."""

    letter: Letter
    record: Record  # to send
    verdicts: set[tuple[str, int | None]] = field(default_factory=set)  # operators and origins
    obstacle: str | None = None


@dataclass
class Plan:
    """What can be sent, and how many records are held back for each reason."""

    ready: list[Candidate] = field(default_factory=list)
    held: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    def hold(self, letter: Letter, reason: str, detail: str = "") -> None:
        """Leave a record where it is."""
        self.held[reason] += 1
        example = f"{letter.place}: {detail}" if detail else str(letter.place)
        self.examples.setdefault(reason, example)


class Resender:
    """Plans without writing anything, and then sends."""

    def __init__(self, kafka: Kafka, operators: list[TopicNames]) -> None:
        self._kafka, self._operators = kafka, operators
        self._names = operators[0]
        self._widths: dict[str, int] = {}

    async def plan(self, operator: str | None, corrections: Mapping[Place, bytes] | None) -> Plan:
        """Consider one operator's letters or all; with `corrections`, those records alone."""
        await require_rights(self._kafka, resend_rights(self._operators))
        names = [self._names.resent, *(need.name for need in topic_needs(self._operators, {}))]
        self._widths = await widths_of(self._kafka, names)
        plan, by_partition = Plan(), defaultdict(list)
        for each in await self._candidates(corrections):
            if operator is None or any(name == operator for name, _ in each.verdicts):
                by_partition[each.letter.place[:2]].append(each)
        for (topic, partition), candidates in by_partition.items():
            candidates.sort(key=lambda each: each.letter.offset)
            plan.ready += await self._screen(plan, topic, partition, candidates)
        return plan

    async def send(self, plan: Plan) -> int:
        """Send what is ready and has not been sent in the meantime. Return how many."""
        resent, count = self._names.resent, 0
        await Admin(self._kafka).provide(resent_need(self._names))
        try:
            # First, so that no other run can commit after the read.
            transactions = await self._kafka.transactions(resent)
            sent = await sent_before(self._kafka, resent)
            for lot in _lots([each for each in plan.ready if each.letter.name not in sent]):
                await transactions.write(*lot[0].letter.place[:2], _parcel(lot))
                keys = [each.letter.name for each in lot]
                notes = Parcel([b"sent"] * len(lot), np.full(len(lot), -1).tobytes(), keys)
                await transactions.write(resent, 0, notes)
                await transactions.commit()
                count += len(lot)
        except FencedError:
            raise BrokerError(
                f"another run took over after {count} record(s); run it again"
            ) from None
        return count

    async def _candidates(self, corrections: Mapping[Place, bytes] | None) -> list[Candidate]:
        names, size = self._names, 0
        if names.dead_letters not in self._widths:
            return []
        sent = await sent_before(self._kafka, names.resent) if names.resent in self._widths else ()
        found: dict[bytes, Candidate] = {}
        async for letter in read_letters(self._kafka, names.dead_letters, by_origin=True):
            if corrections is not None and letter.place not in corrections:
                continue
            if (name := letter.name) not in found:
                record, obstacle = letter.record or Record(None, None), None
                if name in sent:
                    obstacle = SENT_BEFORE
                elif letter.outcome == "late":
                    obstacle = "late, and would only be late again"
                elif letter.record is None:
                    obstacle = "too large to be in the dead letters"
                elif (size := size + record.size + _BYTES_BESIDE) > _MOST_HELD_BYTES:
                    obstacle = "more than one run can hold; run it again, or use --corrected"
                if corrections is not None:
                    record = record._replace(value=corrections[letter.place])
                if obstacle:  # its bytes need not be kept
                    letter, record = replace(letter, record=None), Record(None, None)
                found[name] = Candidate(letter, record, obstacle=obstacle)
            found[name].verdicts.add((letter.operator, letter.origin))
        if unknown := set(corrections or ()) - {each.letter.place for each in found.values()}:
            raise InputError(f"{min(unknown)} is not in the dead letters; remove its correction")
        return list(found.values())

    async def _screen(
        self, plan: Plan, topic: str, partition: int, candidates: list[Candidate]
    ) -> list[Candidate]:
        readers = [
            (topics, stage)
            for topics in self._operators
            for stage in topics.operator.sources
            if stage.topic == topic and partition < self._widths.get(topic, 0)
        ]
        obstacle = await self._obstacle(topic, [topics for topics, _ in readers])
        for each in candidates:
            if reason := each.obstacle or obstacle:
                plan.hold(each.letter, reason)
        candidates = [each for each in candidates if not (each.obstacle or obstacle)]
        for topics, stage in readers:
            if candidates:
                candidates = await self._try(plan, topics, stage, candidates)
        return candidates

    async def _obstacle(self, topic: str, readers: list[TopicNames]) -> str | None:
        """Say why no copy may be written to a topic, if so."""
        if not readers:
            return "no longer read by this pipeline"
        config = await settings_of(self._kafka, topic)
        if "compact" in config.get("cleanup.policy", ""):
            return f"{topic} is compacted, so a copy could replace a newer record with its key"
        if config.get("message.timestamp.type") == "LogAppendTime" and any(
            getattr(each.operator.settings, "time", "") is None for each in readers
        ):
            return f"{topic} would stamp a copy with the present, which is not its time"
        return None

    async def _try(
        self, plan: Plan, topics: TopicNames, stage: SourceStage, candidates: list[Candidate]
    ) -> list[Candidate]:
        """Keep the records of one partition that this stage has not counted, and would take."""
        name, changelog = topics.operator.name, topics.changelog(stage)
        partition = candidates[0].letter.partition
        processor, origin = stage.processor(), -1
        if partition < self._widths.get(changelog, 0):
            with explaining(name, changelog, partition):
                stored = await Changelog(
                    self._kafka, changelog, partition, stage.fingerprint
                ).peek()
                if stored:
                    processor.restore(processor_parts(stored[1]))
                    processor.watermark, origin = stored[0].watermark, stored[0].origin
        uncounted, taken = [], []
        for each in candidates:
            if (name, origin) in each.verdicts:
                uncounted.append(each)
            elif any(name == operator for operator, _ in each.verdicts):
                plan.hold(each.letter, f"{name} has been reset since, and reads them by itself")
            else:
                plan.hold(each.letter, f"not rejected by {name}, which might count them twice")
        for lot in _lots(uncounted):
            while lot:  # a fetch may be cut short
                fetch = as_fetch(stage.topic, partition, _parcel(lot), time.time_ns() // 1_000_000)
                settings = topics.operator.settings
                effects = await try_out(self._kafka, settings, processor, fetch, self._widths)
                for row, each in enumerate(lot[: len(fetch)]):
                    if row in effects.rejected:
                        plan.hold(each.letter, f"still rejected by {name}", effects.rejected[row])
                    elif row in effects.late:
                        plan.hold(each.letter, f"would now be late for {name}")
                    else:
                        taken.append(each)
                lot = lot[len(fetch) :]
        return taken


async def sent_before(kafka: Kafka, topic: str) -> set[bytes | None]:
    """Give the names of the records that were sent again."""
    return {note.key async for note in read_all(kafka, topic)}


def _lots(candidates: list[Candidate]) -> Iterator[list[Candidate]]:
    """Split into small runs of one partition."""
    lot: list[Candidate] = []
    size = 0
    for each in candidates:
        is_full = len(lot) == _RECORDS_PER_TRANSACTION or size > _BYTES_PER_TRANSACTION
        if lot and (is_full or each.letter.place[:2] != lot[0].letter.place[:2]):
            yield lot
            lot, size = [], 0
        lot.append(each)
        size += each.record.size
    if lot:
        yield lot


def _parcel(lot: list[Candidate]) -> Parcel:
    """Keep the first timestamps, so that each record falls in the window that it was meant for."""
    return Parcel(
        [each.record.value for each in lot],
        np.array([each.letter.timestamp for each in lot], "<i8").tobytes(),
        [each.record.key for each in lot],
        [list(each.record.headers) for each in lot],
    )
