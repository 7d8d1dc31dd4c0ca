"""Call out, in a running worker, a field that no record has."""

import logging
import time

from faust_sketch.metrics import Metrics
from faust_sketch.operators.base import Operator, SourceStage
from faust_sketch.runtime.files.census import Census
from faust_sketch.schemas.batch import Batch
from faust_sketch.schemas.classifier import Classifier

logger = logging.getLogger(__name__)

_SHARE_OF_TIME = 0.002
_PATIENCE_SECONDS = 5
_REMINDER_SECONDS = 600


def expected_fields(operator: Operator, stage: SourceStage) -> list[str]:
    """List the fields that some record of a stage's topic ought to have."""
    settings = operator.settings
    if stage.topic in operator.side_topics:
        return []
    if not isinstance(settings, Classifier):
        return [*settings.fields, *settings.filter.fields]
    # Mail need not have labels, and a label need not repeat its mail.
    is_labels = stage.topic == settings.labels
    fields = [field for field in settings.fields if (field == settings.label) == is_labels]
    return fields if is_labels else [*fields, *settings.filter.fields]


class FieldWatch:
    """Costs nothing once every field has been seen. Until then it skips batches to stay cheap."""

    def __init__(self, operator: Operator, stage: SourceStage, metrics: Metrics) -> None:
        self._name, self._topic, self._gauge = operator.name, stage.topic, metrics.absent
        self._census = Census(expected_fields(operator, stage))
        self._absent: set[str] = set()
        self._look_at = 0.0
        self._report_at = float("inf")

    def look_at(self, batch: Batch) -> None:
        """Take each fetch, empty ones too."""
        if not self._census.unseen:
            return
        now = time.monotonic()
        if len(batch) and now >= self._look_at:
            cpu = time.thread_time()
            self._census.look_at(batch)
            self._look_at = now + min(
                (time.thread_time() - cpu) / _SHARE_OF_TIME, _PATIENCE_SECONDS
            )
            if self._report_at == float("inf"):
                self._report_at = now + _PATIENCE_SECONDS
            for field in self._absent - self._census.unseen:
                self._absent.remove(field)
                self._gauge.labels(self._name, field).set(0)
                logger.info("%s: %s now has the field %r", self._name, self._topic, field)
        if now >= self._report_at:
            self._report_at = now + _REMINDER_SECONDS
            for field, complaint in self._census.absent("record").items():
                self._absent.add(field)
                self._gauge.labels(self._name, field).set(1)
                logger.warning(
                    "%s: of those sampled from %s, %s", self._name, self._topic, complaint
                )
