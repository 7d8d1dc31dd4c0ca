"""How much memory an operator's state will take, as far as that is known beforehand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from faust_sketch.operators.base import Operator, SourceProcessor
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.remembering import Dedupe, NearDuplicates
from faust_sketch.schemas.times import parse_duration

_MESSAGE_BYTES = 1320  # in the index of near-duplicates, with its room to grow


class Estimate(NamedTuple):
    """Bytes, and the words that follow them."""

    nbytes: int
    basis: str


def expected_memory(operator: Operator, sampled: Sequence[SourceProcessor] = ()) -> Estimate | None:
    """Go by the settings, or for an aggregate by processors that were given a sample."""
    # Kernels are imported on demand, as when operators are built.
    match settings := operator.settings:
        case Classifier():
            from faust_sketch.operators.classifier.engine import Engine

            basis = "for the model on every worker, and as much again on the learner's"
            return Estimate(Engine(settings).nbytes, basis)
        case Dedupe():
            from faust_sketch.algorithms.matching.bloom import BloomFilter

            # One filter fills while the one before it expires.
            keys = 100_000
            bits = BloomFilter.sized(keys, settings.false_positive_rate / 6).bits
            basis = f"over all workers, for the expected {settings.expected:,} keys"
            return Estimate(2 * bits.nbytes * settings.expected // keys, basis)
        case NearDuplicates():
            basis = f"on one worker, once it holds max_messages = {settings.max_messages:,}"
            return Estimate(_MESSAGE_BYTES * settings.max_messages, basis)
        case Aggregate():
            return _open_windows(settings, sampled)
    return None


def megabytes(nbytes: int) -> str:
    """Spell a size."""
    return f"{nbytes / 1e6:,.0f} MB" if nbytes >= 1_000_000 else "under 1 MB"


def _open_windows(settings: Aggregate, sampled: Sequence[SourceProcessor]) -> Estimate | None:
    from faust_sketch.algorithms.hashing import hash_texts
    from faust_sketch.operators.aggregate.source import Sketcher

    lots = [each.cells for each in sampled if isinstance(each, Sketcher) and len(each.cells)]
    if not lots:
        return None
    keys = [hash_texts(cells.index.keys(np.arange(len(cells))))[0] for cells in lots]
    groups = len(np.unique(np.concatenate(keys)))
    panes = (settings.window_ms + parse_duration(settings.grace)) // settings.step_ms + 1
    per_cell = sum(cells.nbytes for cells in lots) // sum(map(len, lots))
    basis = f"for the sample's {groups:,} group(s), growing with groups and distinct values"
    return Estimate(per_cell * groups * panes, basis)
