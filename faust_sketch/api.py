"""The names that `faust_sketch` offers."""

from faust_sketch.agents.plugin import attach
from faust_sketch.algorithms.sketches import (
    DistinctSketch,
    Estimate,
    FrequentItem,
    QuantileSketch,
    TopKSketch,
)
from faust_sketch.errors import SketchError
from faust_sketch.operators.classifier import Model
from faust_sketch.runtime.replay import replay
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.measures import Count, Distinct, Max, Mean, Min, Quantiles, Sum, TopK
from faust_sketch.schemas.pipeline import read_pipeline

__all__ = [
    "Aggregate",
    "Classifier",
    "Count",
    "Distinct",
    "DistinctSketch",
    "Estimate",
    "FrequentItem",
    "Max",
    "Mean",
    "Min",
    "Model",
    "QuantileSketch",
    "Quantiles",
    "SketchError",
    "Sum",
    "TopK",
    "TopKSketch",
    "attach",
    "read_pipeline",
    "replay",
]
