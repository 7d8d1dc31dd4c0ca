"""Windowed sketches and online per-user classifiers for Kafka, as a Faust plugin."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from faust_sketch.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without loading numba and Faust.
    if name.startswith("_") and name != "__all__":
        raise AttributeError(name)
    return getattr(importlib.import_module("faust_sketch.api"), name)
