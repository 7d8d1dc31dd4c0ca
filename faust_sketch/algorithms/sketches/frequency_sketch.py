"""The `frequency` measure as a plain class."""

from collections.abc import Iterable
from typing import Any

from faust_sketch.algorithms.framing import Format
from faust_sketch.algorithms.sketches.frequency import FrequencyBank
from faust_sketch.algorithms.sketches.plain import Estimate
from faust_sketch.algorithms.sketches.single import ONLY_SLOT, Stored, WeightedSketch, as_texts


class FrequencySketch(WeightedSketch[FrequencyBank]):
    """Tells how often any value occurred, or its total weight. Values are compared as text.

    It is exact while that takes no more memory than the sketch would: up to 3,072 different
    values by default. Then it is a Count-Min sketch: an estimate is never too low, and with
    probability `confidence` at most `error` (default 0.001) times the total weight too high.

    With `signed`, weights may be negative and it is a Count Sketch: an estimate is unbiased, and
    with that probability within `error` (default 0.05) times the Euclidean norm of all totals.
    Merging loses nothing. An update takes constant time.

    >>> sent = FrequencySketch()
    >>> sent.update(["/", "/help", "/"], weights=[500, 80, 20])
    >>> sent.estimate("/")
    Estimate(value=520, lower=520, upper=520)

    Cormode and Muthukrishnan 2005, "An Improved Data Stream Summary: The Count-Min Sketch and its
    Applications"; Charikar, Chen and Farach-Colton 2002, "Finding Frequent Items in Data Streams".
    """

    _format = Format("frequency sketch", b"FSFR", 1, Stored)

    def __init__(
        self,
        error: float | None = None,
        confidence: float = 0.99,
        signed: bool = False,
        decimals: int | None = None,
    ) -> None:
        bank = FrequencyBank((), error, confidence, signed, decimals)
        settings = {"error": bank.error, "confidence": bank.confidence, "signed": bank.signed}
        super().__init__(bank, bank.units, **settings)

    def estimate(self, item: object) -> Estimate[Any]:
        """Give one value's count or total weight."""
        return self.estimates([item])[0]

    def estimates(self, items: Iterable[object]) -> list[Estimate[Any]]:
        """Give many for about the cost of one."""
        return list(map(Estimate, *self._bank.estimate(ONLY_SLOT, as_texts(items))))
