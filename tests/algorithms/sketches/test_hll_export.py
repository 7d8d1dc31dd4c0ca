import datasketches
import pytest

from faust_sketch.algorithms.sketches.plain import DistinctSketch


def theirs(users, precision):
    sketch = datasketches.hll_sketch(precision, datasketches.HLL_8)
    for user in users:
        sketch.update(user)
    return sketch


def exported(users, precision):
    sketch = DistinctSketch(precision)
    sketch.update(users)
    return datasketches.hll_sketch.deserialize(sketch.to_datasketches())


def union(precision, *sketches):
    total = datasketches.hll_union(precision)
    for sketch in sketches:
        total.update(sketch)
    return total


@pytest.mark.parametrize("precision", [8, 12, 14])
@pytest.mark.parametrize("size", [0, 1, 7, 8, 24, 25, 384, 385, 30_000])
def test_a_union_with_their_own_sketch_counts_shared_values_once(size, precision):
    users = [f"zoë-{n}" for n in range(size * 3 // 2)]
    ours, other = exported(users[:size], precision), theirs(users[size // 2 :], precision)
    assert ours.get_lower_bound(3) <= size <= ours.get_upper_bound(3)
    assert ours.is_empty() == (size == 0)
    together = union(precision, ours, other)
    assert together.get_lower_bound(3) <= len(users) <= together.get_upper_bound(3)


def test_the_registers_are_the_ones_that_they_would_have_built():
    users = [f"user-{n}" for n in range(20_000)]
    own = theirs(users, 12)
    assert exported(users, 12).serialize_compact()[40:] == own.serialize_compact()[40:]
    assert exported(users, 12).get_estimate() == pytest.approx(union(12, own, own).get_estimate())
