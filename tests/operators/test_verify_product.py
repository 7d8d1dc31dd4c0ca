"""The check draws its own random vectors. It errs with probability 2^-64, so these are stable."""

import json

import numpy as np
import pytest

from faust_sketch import VerifyProduct, check_product, replay
from faust_sketch.errors import InputError, SettingsError
from faust_sketch.operators.base import Effects
from faust_sketch.operators.verify_product import VerifyProductOperator
from tests.cluster import ROOT
from tests.two_stages import batch_of


@pytest.mark.parametrize("scale", [1, 2**31, 10**40])
@pytest.mark.parametrize("error", [1, 2**64])
def test_integers_are_checked_exactly_at_any_size(scale, error):
    chance = np.random.default_rng(1)
    a, b = (chance.integers(-99, 99, shape).astype(object) * scale for shape in [(7, 9), (9, 5)])
    c = a @ b
    assert check_product(a, b, c) == (True, True)
    c[3, 1:3] += [error, -error]  # the row keeps its sum
    assert check_product(a, b, c) == (False, True)


def test_a_claim_in_floats_gains_no_tolerance_for_integer_factors():
    claims = 6.0, 6.000000000000001, np.inf
    assert [check_product([[2]], [[3]], [[c]]).verified for c in claims] == [True, False, False]


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e15])
def test_honest_floats_pass_despite_cancellation_and_underflow(precision, scale):
    chance = np.random.default_rng(2)
    half = chance.normal(size=(20, 150)) * scale * 10.0 ** chance.integers(-3, 3, 150)
    a, b = np.hstack([half, -half]), np.tile(chance.normal(size=(150, 30)) * scale, (2, 1))
    left, right = a.astype(precision), b.astype(precision)
    one_by_one = sum(np.outer(column, row) for column, row in zip(left.T, right, strict=True))
    for c in (left @ right, one_by_one):
        assert check_product(a, b, c, precision) == (True, False)


def test_factors_in_single_precision_are_checked_as_such():
    a, b = np.random.default_rng(3).normal(size=(2, 50, 50)).astype(np.float32)
    assert check_product(a, b, a @ b).verified
    assert not check_product(a, b, a @ b + 0.1).verified
    assert not check_product(a, b, a @ b, "float64").verified
    with pytest.raises(SettingsError, match="precision"):
        check_product(a, b, a @ b, "single")


def test_a_small_error_or_a_lower_precision_is_caught():
    a, b = np.random.default_rng(3).normal(size=(2, 50, 50))
    single = a.astype(np.float32) @ b.astype(np.float32)
    assert not check_product(a, b, single).verified
    for wrong in (1e-8, 1e308, np.nan):
        c = a @ b
        c[7, 7] += wrong
        assert not check_product(a, b, c).verified


@pytest.mark.parametrize(
    "a", [None, [], [[]], [1], [[1], [1, 2]], [["1"]], [[True]], [[1, 2]], [[1e308]], [[np.inf]]]
)
def test_what_cannot_be_checked_is_refused(a):
    with pytest.raises(InputError):
        check_product(a, [[1e10]], [[1]])


def test_each_record_gets_a_verdict_or_a_reason():
    settings = VerifyProduct(topic="in", output="out", id="id")
    claim = {"id": 1, "a": [[2]], "b": [[3]], "c": [[6]]}
    given = [claim, claim | {"c": [[6, 0]]}, claim | {"id": None}, claim | {"b": "3"}, b"{"]
    effects = Effects()
    VerifyProductOperator("audit", settings).replay(False).feed("in", batch_of(given), effects)
    assert [json.loads(value)["verified"] for _, value in effects.results] == [True, False]
    assert sorted(effects.rejected) == [2, 3, 4]


def test_the_example_replays():
    example = ROOT / "examples/verify_product"
    results = replay(example.with_suffix(".toml"), example.with_suffix(".jsonl"))
    assert [result["verified"] for result in results] == [True, False, True]
