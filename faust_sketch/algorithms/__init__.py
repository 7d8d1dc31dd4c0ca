"""Hashing, sketches and learners: arrays in, arrays out."""
