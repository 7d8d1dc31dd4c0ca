import json
from pathlib import Path

import numpy as np
import pytest

from faust_sketch.algorithms.sketches.low_rank import CurSketch, SvdSketch
from faust_sketch.errors import InputError, SettingsError

FIXTURES = Path(__file__).parents[2] / "fixtures"
STORED_ROWS = np.arange(300 * 40).reshape(300, 40) ** 2 % 101 - 50.0
both = pytest.mark.parametrize("kind", [SvdSketch, CurSketch])


def signal_and_noise(seed, rows, fields, noise=0.3):
    random = np.random.default_rng(seed)
    signal = random.normal(size=(rows, 3)) * [3, 2, 1] @ random.normal(size=(3, fields))
    return signal + noise * random.normal(size=(rows, fields))


def filled(kind, matrix, first_id=0, **settings):
    sketch = kind(matrix.shape[1], **settings)
    ids = [range(first_id, first_id + len(matrix))] if kind is CurSketch else []
    sketch.update(matrix, *ids)
    return sketch


def merged(kind, matrix, **settings):
    total = kind(matrix.shape[1], **settings)
    for rows in np.split(np.arange(len(matrix)), [7, len(matrix) // 3]):
        total.merge(filled(kind, matrix[rows], rows[0], **settings))
    return total


def cur_product(matrix, report):
    columns = matrix[:, [int(each["field"]) for each in report["fields"]]]
    return columns @ report["u"] @ [each["vector"] for each in report["events"]]


@pytest.mark.parametrize(("fields", "size", "noise"), [(60, 6, 0.3), (60, 16, 3), (300, 16, 1)])
def test_singular_values_and_projection_are_within_the_bounds(fields, size, noise):
    matrix = signal_and_noise(0, 2000, fields, noise)
    report = merged(SvdSketch, matrix, size=size).report()
    exact = np.linalg.svd(matrix, compute_uv=False)
    tail = np.square(exact[3:]).sum()
    assert 0 < report["covariance_error"] <= tail / (size + 1 - 3)
    for component, value in zip(report["components"], exact[:3], strict=True):
        assert component["lower"] <= value <= component["upper"]
    vectors = np.array([each["vector"] for each in report["components"]])
    missed = np.square(matrix - matrix @ vectors.T @ vectors).sum()
    assert missed <= report["residual"] <= tail * (1 + 3 / (size + 1 - 3))
    assert (report["count"], report["energy"]) == (2000, pytest.approx(np.square(matrix).sum()))


def test_short_vectors_lose_nothing():
    matrix = signal_and_noise(1, 3000, 16)
    _, values, vectors = np.linalg.svd(matrix, full_matrices=False)
    components = merged(SvdSketch, matrix).report()["components"]
    assert [each["upper"] for each in components] == pytest.approx(values[:3])
    assert abs(np.array([each["vector"] for each in components]) @ vectors[:3].T) == pytest.approx(
        np.eye(3), abs=1e-9
    )


@pytest.mark.parametrize("size", [16, 64])
def test_the_mean_cur_error_is_within_the_bound_and_events_are_real(size):
    errors = []
    for seed in range(20):
        matrix = signal_and_noise(seed, 600, 50)
        report = merged(CurSketch, matrix, size=size).report()
        for event in report["events"]:
            assert event["vector"] == matrix[int(event["id"])].tolist()
        tail = np.square(np.linalg.svd(matrix, compute_uv=False)[3:]).sum()
        missed = np.square(matrix - cur_product(matrix, report)).sum()
        errors.append((missed - tail) / report["energy"])
    # Far inside the stated bound: with a gap after the third value only its last term is left.
    assert 0 < np.mean(errors) < 3 / size


def test_events_are_drawn_by_squared_length_even_if_they_repeat_exactly():
    heavy = 0
    for trial in range(400):
        total = CurSketch(1, rank=1, size=1)
        for name, value, count in (f"light-{trial}", 1, 900), ("heavy", 2, 75):
            part = CurSketch(1, rank=1, size=1)
            part.update([[value]] * count, [name] * count)
            total.merge(part)
        heavy += total.report()["events"][0]["id"] == "heavy"
    # Its share is a quarter; this is four standard errors each way.
    assert 65 < heavy < 135


@both
@pytest.mark.parametrize("value", [0, np.nan, 1e-200, 1e-49, 1e100])
def test_extreme_numbers_give_a_usable_report(kind, value):
    report = merged(kind, np.full((500, 20), value)).report()
    assert report["count"] == 500
    assert "null" not in json.dumps(report)


@pytest.mark.parametrize(
    ("kind", "fields", "size"), [(SvdSketch, 512, 16), (CurSketch, 64, 128), (CurSketch, 90, 91)]
)
def test_the_largest_report_is_under_half_a_record(kind, fields, size):
    matrix = np.random.default_rng(0).normal(size=(1000, fields)) * 1e-30
    assert len(json.dumps(filled(kind, matrix, rank=16, size=size).report())) < 450_000


@both
@pytest.mark.parametrize(
    "rows", [[1, 2], [[1, 2, 3]], [[1, 2], [3]], [["1", "2"]], [[1, np.inf]], 5]
)
def test_what_is_not_a_matrix_of_that_width_is_refused(kind, rows):
    with pytest.raises(InputError):
        kind(2).update(rows)


@pytest.mark.parametrize(
    "settings", [{"fields": 513}, {"fields": ["a", "a"]}, {"rank": 17}, {"size": 2}, {"size": 99}]
)
def test_bad_settings_are_named(settings):
    with pytest.raises(SettingsError, match=f"^{next(iter(settings))}: use "):
        CurSketch(**{"fields": 100} | settings)


@pytest.mark.parametrize(("kind", "name"), [(SvdSketch, "svd-v1.bin"), (CurSketch, "cur-v1.bin")])
def test_version_1_bytes_still_open_and_continue(kind, name):
    stored = kind.from_bytes((FIXTURES / name).read_bytes())
    fresh = filled(kind, STORED_ROWS, rank=2, size=4)
    for sketch in stored, fresh:
        sketch.merge(filled(kind, STORED_ROWS[::-1] / 2, rank=2, size=4))
    ours, theirs = stored.report(), fresh.report()
    key = "u" if kind is CurSketch else "residual"
    assert (ours["count"], ours.get("events")) == (600, theirs.get("events"))
    assert np.array(ours[key]) == pytest.approx(np.array(theirs[key]))
