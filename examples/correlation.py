"""A measure of your own: how closely two fields move together. correlation.toml names it."""

import numpy as np

from faust_sketch import Accumulator


class Correlation(Accumulator):
    """Pearson's r, from the sums of the products of 1, x and y."""

    def __init__(self, least_count=3):
        self.least_count = least_count
        self.sums = np.zeros((3, 3))

    def update(self, values):
        rows = np.array([(1, x, y) for x, y in values], float)
        if not (abs(rows) < 1e50).all():
            raise ValueError("a number is too large to square")
        self.sums += rows.T @ rows

    def merge(self, other):
        self.sums += other.sums

    def to_bytes(self):
        return self.sums.astype("<f8").tobytes()

    def restore(self, data):
        self.sums = np.frombuffer(data, "<f8").reshape(3, 3).copy()

    def report(self):
        (count, x, y), (_, xx, xy), (_, _, yy) = self.sums
        spread = (count * xx - x * x) * (count * yy - y * y)
        known = count >= self.least_count and spread > 0
        return {"value": (count * xy - x * y) / spread**0.5 if known else None}
