"""The names that `faust_sketch` offers."""

import importlib
from typing import TYPE_CHECKING, Any

from faust_sketch.agents.plugin import attach
from faust_sketch.algorithms.freivalds import check_product
from faust_sketch.algorithms.learning.feature_maps import FourierFeatures, TensorSketch
from faust_sketch.algorithms.sketches.accumulators import Accumulator
from faust_sketch.algorithms.sketches.low_rank import CurSketch, SvdSketch
from faust_sketch.algorithms.sketches.plain import (
    DistinctSketch,
    Estimate,
    FrequentItem,
    QuantileSketch,
    TopKSketch,
)
from faust_sketch.errors import SketchError
from faust_sketch.operators.aggregate.carried import sketch_of
from faust_sketch.operators.aggregate.rollup import merge
from faust_sketch.runtime.replay import replay
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier, Kernel
from faust_sketch.schemas.measures import (
    Count,
    Custom,
    Distinct,
    Frequency,
    LowRank,
    Max,
    Mean,
    Min,
    Quantiles,
    Sum,
    TopK,
)
from faust_sketch.schemas.pipeline import read_pipeline
from faust_sketch.schemas.remembering import Dedupe, NearDuplicates
from faust_sketch.schemas.verify_product import VerifyProduct

if TYPE_CHECKING:
    from faust_sketch.algorithms.sketches.frequency_sketch import FrequencySketch
    from faust_sketch.operators.classifier import Model

# A worker compiles every kernel that has been imported, and only these two need theirs.
_ON_DEMAND = {
    "FrequencySketch": "faust_sketch.algorithms.sketches.frequency_sketch",
    "Model": "faust_sketch.operators.classifier",
}

__all__ = [
    "Accumulator",
    "Aggregate",
    "Classifier",
    "Count",
    "CurSketch",
    "Custom",
    "Dedupe",
    "Distinct",
    "DistinctSketch",
    "Estimate",
    "FourierFeatures",
    "Frequency",
    "FrequencySketch",
    "FrequentItem",
    "Kernel",
    "LowRank",
    "Max",
    "Mean",
    "Min",
    "Model",
    "NearDuplicates",
    "QuantileSketch",
    "Quantiles",
    "SketchError",
    "Sum",
    "SvdSketch",
    "TensorSketch",
    "TopK",
    "TopKSketch",
    "VerifyProduct",
    "attach",
    "check_product",
    "merge",
    "read_pipeline",
    "replay",
    "sketch_of",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module 'faust_sketch' has no attribute {name!r}")
    return getattr(importlib.import_module(_ON_DEMAND[name]), name)
