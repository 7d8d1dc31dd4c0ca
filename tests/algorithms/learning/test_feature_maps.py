from functools import partial

import numpy as np
import pytest

from faust_sketch.algorithms.learning.feature_maps import FourierFeatures, TensorSketch
from faust_sketch.errors import InputError, SettingsError

TRIALS = 400
PAIR = np.random.default_rng(0).normal(0.3, 0.3, (2, 11))
X, Y = PAIR
MAPS = [partial(FourierFeatures, gamma=0.4), partial(TensorSketch, degree=3, gamma=0.5, coef0=2)]


def errors(make, components, exact):
    features = (make(components=components, seed=seed).transform(PAIR) for seed in range(TRIALS))
    return np.array([x @ y for x, y in features]) - exact


def is_unbiased(errors):
    return abs(errors.mean()) < 4 * errors.std() / np.sqrt(TRIALS)


@pytest.mark.parametrize("components", [16, 128, 1030])
def test_fourier_features_are_unbiased_and_have_the_variance_of_theory(components):
    exact = np.exp(-0.4 * np.sum((X - Y) ** 2))
    found = errors(MAPS[0], components, exact)
    assert is_unbiased(found)
    assert np.mean(found**2) == pytest.approx((1 - exact**2) ** 2 / components, rel=0.25)


@pytest.mark.parametrize(("degree", "coef0"), [(1, 0), (2, 0), (2, 1), (3, 2)])
def test_tensor_sketch_is_unbiased_and_its_variance_falls_with_the_components(degree, coef0):
    vectors = np.random.default_rng(1).normal(0.1, 0.1, (2, 200))
    exact = (0.5 * vectors @ vectors.T + coef0) ** degree
    variances = []
    for components in (32, 512):
        make = partial(TensorSketch, degree=degree, components=components, gamma=0.5, coef0=coef0)
        features = (make(seed=seed).transform(vectors) for seed in range(TRIALS))
        found = np.array([x @ y for x, y in features]) - exact[0, 1]
        assert is_unbiased(found)
        variances.append(np.mean(found**2))
        assert variances[-1] < (3**degree - 1) * exact[0, 0] * exact[1, 1] / components
    assert 8 < variances[0] / variances[1] < 32


@pytest.mark.parametrize("make", MAPS)
@pytest.mark.parametrize("components", [2, 334, 1024])
def test_a_row_maps_to_the_same_bits_whatever_came_before_or_beside_it(make, components):
    rows = np.random.default_rng(2).normal(size=(70, 19))
    one, other = make(components=components), make(components=components)
    together = one.transform(rows)
    assert np.array_equal(together, [one.transform(row) for row in rows])
    assert np.array_equal(together, other.transform(np.pad(rows, [(0, 0), (0, 50)])))
    assert np.array_equal(together[3:], other.transform(np.asfortranarray(rows[3:])))


def test_the_draws_that_stored_models_depend_on_are_pinned():
    found = [make(components=4).transform([1, -2]).tolist() for make in MAPS]
    assert found[0] == pytest.approx([0.6966, -0.6174, -0.1217, 0.3447], abs=1e-4)
    assert found[1] == pytest.approx([2.1213, 0.7071, -1.0607, 0.0], abs=1e-4)


@pytest.mark.parametrize("make", MAPS)
@pytest.mark.parametrize("vectors", [[np.nan], [1e300], [[1], [1, 2]], ["a"], 3, [[[1]]]])
def test_what_is_not_vectors_is_refused(make, vectors):
    with pytest.raises(InputError):
        make(components=8).transform(vectors)


def test_overflow_is_refused():
    with pytest.raises(InputError, match="lower gamma"):
        TensorSketch(degree=4, components=8).transform([1e14, 1])


@pytest.mark.parametrize("wrong", [{"components": 7}, {"gamma": 0}, {"gamma": "1"}, {"seed": -1}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(SettingsError, match=next(iter(wrong))):
        FourierFeatures(**{"gamma": 1, "components": 8} | wrong)
