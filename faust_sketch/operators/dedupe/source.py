"""The source stage: send each record, whole, to the partition that knows its key."""

import msgspec
import numpy as np

from faust_sketch.algorithms.arrays import Int64s, Uint64s
from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.hashing import hash_texts
from faust_sketch.algorithms.keys import join_keys
from faust_sketch.operators.base import LARGEST_OUTPUT, Effects, Moment, SourceProcessor
from faust_sketch.operators.expiry import PartitionClock, Reading, read_times
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.parcel import Parcel
from faust_sketch.schemas.remembering import Dedupe

NO_KEY = 0  # in place of a hash

_OVERHEAD = 150  # bytes of memory that a waiting record takes beside its content


class Lot(msgspec.Struct):
    """Records of one batch, with the hash of each one's key and its time in units of `within`."""

    records: Parcel
    hashes: bytes
    periods: bytes


class Shipment(msgspec.Struct):
    """What a source partition has for a gather partition since its last checkpoint."""

    reading: Reading
    targets: int
    lots: list[Lot]


SHIPMENT = Format("shipment of records", b"FSDS", 1, Shipment)


class Shuffler(SourceProcessor):
    """Holds a partition's records until the next checkpoint."""

    def __init__(self, settings: Dedupe) -> None:
        self._settings = settings
        self._decoder = Decoder(settings.fields, settings.filter)
        self._clock = PartitionClock(settings)
        self._waiting: list[tuple[Parcel, Uint64s, Int64s]] = []
        self._waiting_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._waiting_bytes

    def process(self, batch: Batch, effects: Effects) -> None:
        settings, records = self._settings, batch.whole()
        columns = self._decoder.read(batch)
        fields = [columns.texts(field) for field in settings.key]
        times = read_times(settings, columns, records.times(), batch.now)
        sizes = records.sizes()
        for row in np.flatnonzero(sizes > LARGEST_OUTPUT).tolist():
            columns.problems.setdefault(
                row, f"is over {LARGEST_OUTPUT} bytes, too large to pass on"
            )
        effects.rejected = columns.rejected()

        hashes = hash_texts(fields[0] if len(fields) == 1 else join_keys(fields, len(batch)))[0]
        hashes[sum(field.lengths for field in fields) == 0] = NO_KEY
        rows = np.flatnonzero(columns.usable())
        self._clock.note(times[rows], batch.now)
        self._waiting.append((records.take(rows), hashes[rows], times[rows] // settings.within_ms))
        self._waiting_bytes += int(sizes[rows].sum()) + _OVERHEAD * len(rows)

    def tick(self, moment: Moment, effects: Effects) -> bool:
        effects.forwards = list(enumerate(map(SHIPMENT.pack, self.ship(moment))))
        return bool(effects.forwards)

    def ship(self, moment: Moment) -> list[Shipment]:
        """Give a shipment for every gather partition, or none if there is no news."""
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if (reading := self._clock.report(moment)) is None:
            return []
        shipments = [Shipment(reading, moment.targets, []) for _ in range(moment.targets)]
        for records, hashes, periods in waiting:
            targets = hashes % moment.targets
            for target, shipment in enumerate(shipments):
                if len(rows := np.flatnonzero(targets == target)):
                    keys = hashes[rows].tobytes(), periods[rows].tobytes()
                    shipment.lots.append(Lot(records.take(rows), *keys))
        return shipments
