"""Operators: synchronous, free of I/O, and the same in a worker, a replay and a test."""
