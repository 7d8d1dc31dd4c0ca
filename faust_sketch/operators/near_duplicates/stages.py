"""Source partitions turn messages into signatures. One matcher compares them, in one order."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.keys import SEPARATOR, join_keys
from faust_sketch.algorithms.matching.lsh import Search
from faust_sketch.algorithms.matching.minhash import SLOTS, sign
from faust_sketch.operators.base import (
    Effects,
    GatherProcessor,
    Gauge,
    Moment,
    Parts,
    SourceProcessor,
)
from faust_sketch.operators.expiry import PartitionClock, Reading, horizon, read_times
from faust_sketch.operators.near_duplicates.archive import Archive, Signed
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.remembering import Match, NearDuplicate, NearDuplicates

_encode = msgspec.json.Encoder().encode


class Shipment(msgspec.Struct):
    """A source partition's messages since its last checkpoint."""

    reading: Reading
    lots: list[Signed]


class _Ledger(msgspec.Struct):
    readings: dict[int, Reading] = {}
    oldest: int = 0
    evicted: int = 0


_SHIPMENT = Format("shipment of signatures", b"FSNS", 1, Shipment)
_LEDGER = Format("near-duplicates ledger", b"FSNL", 1, _Ledger)


class Signer(SourceProcessor):
    """Holds a partition's signatures until the next checkpoint."""

    def __init__(self, settings: NearDuplicates) -> None:
        self._settings = settings
        self._decoder = Decoder(settings.fields, settings.filter)
        self._clock = PartitionClock(settings)
        self._waiting: list[Signed] = []

    @property
    def nbytes(self) -> int:
        return sum(len(lot.signatures) for lot in self._waiting)

    def process(self, batch: Batch, effects: Effects) -> None:
        settings, columns = self._settings, self._decoder.read(batch)
        ids = columns.ids(settings.id)
        texts, *more = fields = [columns.texts(field) for field in settings.text]
        if more:
            texts = join_keys(fields, len(batch))
            texts.data[texts.data == SEPARATOR[0]] = ord(" ")
        times = read_times(settings, columns, batch.timestamps(), batch.now)
        effects.rejected = columns.rejected()

        rows = np.flatnonzero(columns.usable())
        self._clock.note(times[rows], batch.now)
        signatures, worded = sign(texts.take(rows), settings.words)
        rows = rows[worded]
        self._waiting.append(Signed.of(ids.take(rows).tolist(), signatures[worded], times[rows]))

    def tick(self, moment: Moment, effects: Effects) -> bool:
        if shipment := self.ship(moment):
            effects.forwards.append((0, _SHIPMENT.pack(shipment)))
        return shipment is not None

    def ship(self, moment: Moment) -> Shipment | None:
        """Give what has come since the last time, unless there is no news."""
        lots, self._waiting = self._waiting, []
        reading = self._clock.report(moment)
        return None if reading is None else Shipment(reading, lots)


class Matcher(GatherProcessor):
    """Reports each message that is like an earlier one, and remembers them all."""

    def __init__(self, name: str, settings: NearDuplicates) -> None:
        self._name, self._settings = name, settings
        self._search = Search(
            settings.threshold, settings.within_ms, settings.max_messages, settings.max_matches
        )
        self._archive = Archive(self._search)
        self._ledger = _Ledger()

    @property
    def nbytes(self) -> int:
        return self._archive.nbytes

    @property
    def evicted(self) -> int:
        """How many messages were forgotten early, to stay within `max_messages`."""
        return self._ledger.evicted

    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        shipment = _SHIPMENT.unpack(payload)
        self.match(shipment, effects)
        self._ledger.readings[sender] = shipment.reading
        self.forget_before(horizon(self._ledger.readings, self._settings))

    def match(self, shipment: Shipment, effects: Effects) -> None:
        """Report on some messages. Each joins the cluster of its best match."""
        for lot in shipment.lots:
            start, others, agreements = self._archive.add(lot, shipment.reading.newest)
            ids, clusters = self._archive.ids, self._archive.clusters
            matched = np.flatnonzero(agreements[:, 0])
            similarities = (agreements[matched] / SLOTS).round(3)
            columns = (start + matched).tolist(), others[matched].tolist(), similarities.tolist()
            for row, earlier, alike in zip(*columns, strict=True):
                clusters[row] = clusters[earlier[0]]
                matches = list(map(Match, map(ids.__getitem__, earlier), filter(None, alike)))
                result = NearDuplicate(ids[row], self._name, clusters[row], matches)
                effects.results.append((ids[row].encode(), _encode(result)))

    def forget_before(self, time: int) -> None:
        """Free the messages that have expired, and those over the limit."""
        self._ledger.evicted += self._archive.forget_before(time)

    def snapshot(self) -> Parts:
        self._ledger.oldest = self._archive.oldest
        return {"ledger": _LEDGER.pack(self._ledger), **self._archive.snapshot()}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._ledger = _LEDGER.unpack(parts["ledger"])
        self._archive = Archive(self._search, self._ledger.oldest)
        self._archive.restore({name: part for name, part in parts.items() if name != "ledger"})

    def gauges(self) -> Iterator[Gauge]:
        yield Gauge("near_duplicates_messages", "Messages remembered.", len(self._archive))
        yield Gauge(
            "near_duplicates_evicted", "Messages forgotten early for `max_messages`.", self.evicted
        )
