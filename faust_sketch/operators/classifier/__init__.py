"""An online classifier with one model for everyone and a personal correction for each user."""

from faust_sketch.operators.classifier.model import Model, Verdict
from faust_sketch.operators.classifier.operator import ClassifierOperator, ClassifierReplay

__all__ = ["ClassifierOperator", "ClassifierReplay", "Model", "Verdict"]
