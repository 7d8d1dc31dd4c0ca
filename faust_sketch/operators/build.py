"""Turn a pipeline's settings into operators."""

from faust_sketch.errors import SettingsError
from faust_sketch.operators.base import Operator
from faust_sketch.schemas.aggregate import Aggregate
from faust_sketch.schemas.classifier import Classifier
from faust_sketch.schemas.pipeline import Pipeline
from faust_sketch.schemas.remembering import Dedupe, NearDuplicates
from faust_sketch.schemas.settings import suggest
from faust_sketch.schemas.verify_product import VerifyProduct


def build_operator(pipeline: Pipeline, name: str) -> Operator:
    """Make one of a pipeline's operators."""
    # Imported on demand, since a worker compiles every kernel that has been imported.
    match settings := pipeline.operators.get(name):
        case Aggregate():
            from faust_sketch.operators.aggregate import AggregateOperator

            return AggregateOperator(pipeline.name, name, settings)
        case Classifier():
            from faust_sketch.operators.classifier import ClassifierOperator

            return ClassifierOperator(pipeline.name, name, settings)
        case Dedupe():
            from faust_sketch.operators.dedupe import DedupeOperator

            return DedupeOperator(name, settings)
        case NearDuplicates():
            from faust_sketch.operators.near_duplicates import NearDuplicatesOperator

            return NearDuplicatesOperator(name, settings)
        case VerifyProduct():
            from faust_sketch.operators.verify_product import VerifyProductOperator

            return VerifyProductOperator(name, settings)
    raise SettingsError(name, f"no such operator; {suggest(name, pipeline.operators)}")


def build_operators(pipeline: Pipeline) -> list[Operator]:
    """Make them all."""
    return [build_operator(pipeline, name) for name in pipeline.operators]
