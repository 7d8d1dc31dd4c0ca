"""An online classifier with one model for everyone and a personal correction for each user."""

from faust_sketch.operators.classifier.operator import ClassifierOperator

__all__ = ["ClassifierOperator"]
