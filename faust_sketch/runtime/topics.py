"""The names of a pipeline's own topics."""

from dataclasses import dataclass

from faust_sketch.errors import SettingsError
from faust_sketch.operators.base import Operator, Stage
from faust_sketch.operators.build import build_operators
from faust_sketch.schemas.pipeline import Pipeline


@dataclass(frozen=True)
class TopicNames:
    """One operator's topics."""

    pipeline: str
    operator: Operator

    @property
    def dead_letters(self) -> str:
        """Late and rejected records of the whole pipeline."""
        return f"{self.pipeline}.dead-letters"

    @property
    def resent(self) -> str:
        """Which of the pipeline's dead letters have been sent again."""
        return f"{self.pipeline}.resent"

    @property
    def relay(self) -> str:
        """What source stages forward to the gather stage."""
        return f"{self.pipeline}.{self.operator.name}.relay"

    @property
    def receipts(self) -> str:
        """How far the output of a gather stage that passes records on has been committed."""
        return f"{self.pipeline}.{self.operator.name}.receipts"

    def changelog(self, stage: Stage) -> str:
        """A stage's checkpoints."""
        return f"{self.pipeline}.{self.operator.name}.{stage.name}.changelog"

    @property
    def state(self) -> list[str]:
        """All that holds the operator's state."""
        changelogs = [self.changelog(stage) for stage in self.operator.stages]
        if self.operator.gather and self.operator.gather.passes_on:
            return [*changelogs, self.relay, self.receipts]
        return [*changelogs, self.relay] if self.operator.gather else changelogs


def pipeline_topics(pipeline: Pipeline) -> list[TopicNames]:
    """Build a pipeline's operators, each with its topics."""
    operators = [TopicNames(pipeline.name, each) for each in build_operators(pipeline)]
    for topics in operators:
        if any(stage.topic == topics.dead_letters for stage in topics.operator.sources):
            raise SettingsError(
                topics.operator.name,
                f"reads {topics.dead_letters}, so what it rejects would come back for ever; "
                "move it to a pipeline with another name",
            )
    return operators
