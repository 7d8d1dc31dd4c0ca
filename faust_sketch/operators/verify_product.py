"""Audit claimed matrix products. Each record stands alone, so there is one stage and no state."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import msgspec

from faust_sketch.algorithms.freivalds import check_product
from faust_sketch.errors import InputError
from faust_sketch.operators.base import (
    Effects,
    Gauge,
    Operator,
    Replay,
    SourceProcessor,
    SourceStage,
)
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.columns import Decoder
from faust_sketch.schemas.verify_product import Verdict, VerifyProduct


class Auditor(SourceProcessor, Replay):
    """Gives a verdict on each claim."""

    def __init__(self, name: str, settings: VerifyProduct) -> None:
        self._name, self._settings = name, settings
        self._decoder = Decoder(settings.fields, settings.filter)
        self._verdicts: Counter[bool] = Counter()

    def process(self, batch: Batch, effects: Effects) -> None:
        settings, columns = self._settings, self._decoder.read(batch)
        ids = columns.ids(settings.id)
        claims = map(columns.values, (settings.a, settings.b, settings.c))
        usable = columns.usable()
        for row, (key, a, b, c) in enumerate(zip(ids.tobytes(), *claims, strict=True)):
            if not usable[row]:
                continue
            try:
                check = check_product(a, b, c, settings.precision)
            except InputError as error:
                columns.problems[row] = str(error)
            else:
                self._verdicts[check.verified] += 1
                verdict = Verdict(key.decode(), self._name, *check)
                effects.results.append((key, msgspec.json.encode(verdict)))
        effects.rejected = columns.rejected()

    def feed(self, topic: str, batch: Batch, effects: Effects) -> None:
        self.process(batch, effects)

    def notes(self) -> list[str]:
        return [f"{self._verdicts[True]} verified, {self._verdicts[False]} wrong"]

    def gauges(self) -> Iterator[Gauge]:
        for verdict, verified in (("verified", True), ("wrong", False)):
            count = self._verdicts[verified]
            yield Gauge("products", "Claims since assignment.", count, {"verdict": verdict})


class VerifyProductOperator(Operator):
    """The one stage of a product check."""

    settings: VerifyProduct

    def __init__(self, name: str, settings: VerifyProduct) -> None:
        self.name, self.settings = name, settings
        self.sources = [
            SourceStage(
                name="verify",
                fingerprint={"topic": settings.topic, "where": settings.filter.spelling},
                checkpoint_seconds=1,
                urgent=True,
                topic=settings.topic,
                processor=partial(Auditor, name, settings),
                start=settings.start,
            )
        ]

    def replay(self, as_stream: bool) -> Auditor:
        return Auditor(self.name, self.settings)
