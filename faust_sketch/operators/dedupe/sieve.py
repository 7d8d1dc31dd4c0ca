"""The gather stage: part first sightings from suspected duplicates."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from faust_sketch.algorithms.framing import Format
from faust_sketch.operators.base import Effects, GatherProcessor, Gauge, Parts
from faust_sketch.operators.dedupe.filters import FilterHeader, Filters
from faust_sketch.operators.dedupe.source import NO_KEY, SHIPMENT, Shipment
from faust_sketch.operators.expiry import Reading, horizon
from faust_sketch.schemas.remembering import Dedupe


class Ledger(msgspec.Struct):
    """The state apart from the keys."""

    readings: dict[int, Reading] = {}
    filters: list[FilterHeader] = []
    first: int = 0
    duplicate: int = 0
    keyless: int = 0


_LEDGER = Format("dedupe ledger", b"FSDL", 1, Ledger)


class Sieve(GatherProcessor):
    """Knows a share of the keys."""

    def __init__(self, settings: Dedupe) -> None:
        self._settings = settings
        self._filters = Filters(settings.false_positive_rate)
        self.ledger = Ledger()

    @property
    def nbytes(self) -> int:
        return self._filters.nbytes

    def receive(self, sender: int, payload: bytes, effects: Effects) -> None:
        shipment = SHIPMENT.unpack(payload)
        self.sift(sender, shipment, effects)
        self.ledger.readings[sender] = shipment.reading
        self.forget(self.ledger.readings)

    def sift(self, sender: int, shipment: Shipment, effects: Effects) -> None:
        """Pass each record on to one topic or the other, in the partition that it came from."""
        settings, ledger = self._settings, self.ledger
        expected = settings.expected // shipment.targets
        for lot in shipment.lots:
            hashes, periods = np.frombuffer(lot.hashes, "<u8"), np.frombuffer(lot.periods, "<i8")
            keyed, seen = hashes != NO_KEY, np.zeros(len(hashes), np.bool_)
            seen[keyed] = self._filters.sift(
                hashes[keyed], periods[keyed], shipment.reading.newest, expected
            )
            for topic, mask in ((settings.output, ~seen), (settings.duplicates_topic, seen)):
                if len(rows := np.flatnonzero(mask)):
                    effects.passed.append((topic, sender, lot.records.take(rows)))
            ledger.first += int((keyed & ~seen).sum())
            ledger.duplicate += int(seen.sum())
            ledger.keyless += int((~keyed).sum())

    def forget(self, readings: dict[int, Reading]) -> None:
        """Free the keys that every partition has left behind."""
        self._filters.forget_before(horizon(readings, self._settings))

    def snapshot(self) -> Parts:
        keys = self._filters.snapshot()
        self.ledger.filters = self._filters.headers
        return {"ledger": _LEDGER.pack(self.ledger), **keys}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self.ledger = _LEDGER.unpack(parts["ledger"])
        self._filters.restore(self.ledger.filters, parts)

    def gauges(self) -> Iterator[Gauge]:
        for verdict in ("first", "duplicate", "keyless"):
            count = getattr(self.ledger, verdict)
            yield Gauge("dedupe_records", "Records since the start.", count, {"verdict": verdict})
        yield Gauge("dedupe_keys", "Keys in the Bloom filters.", self._filters.keys)
        yield Gauge("dedupe_filters", "Bloom filters in use.", len(self._filters.headers))
