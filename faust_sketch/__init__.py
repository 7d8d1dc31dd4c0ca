"""Windowed sketches and online per-user classifiers for Kafka, as a Faust plugin."""
