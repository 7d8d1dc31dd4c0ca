import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from faust_sketch.algorithms.learning.features import VIEWS, extract
from faust_sketch.algorithms.texts import Texts

# Longer than the opening, whose runs of characters see where the spaces were.
LEAD = "this opening is the same in both texts " * 4


def views(*texts):
    """Give each view of each text as a dict of features."""
    dense = np.empty((len(texts), 0), np.float32)
    hashes, values, bounds = extract(Texts.of(texts), Texts.of([]), np.empty((0, 1)), dense)
    assert bounds[-1] < len(hashes)
    spans = map(slice, bounds[:-1], bounds[1:])
    return [dict(zip(hashes[span].tolist(), values[span].tolist(), strict=True)) for span in spans]


def features(text):
    return set(views(text)[0])


@pytest.mark.parametrize(
    "disguised",
    [
        "CHEAP VIAGRA CASH",
        "chéäp vïágra çash",
        "che\u0301ap via\u200bgra ca\u00adsh",
        "ch\u0435\u0430\u0440 v\u0456agr\u03b1 \u0441ash",
        "\uff43\uff48eap \U0001d42f\U0001d422agra \u24d2ash",
        "ch3ap vlagr4 ca5h",
        "che@p v!agra ca$h",
        "cheap v.i.a.g.r.a cash",
        "c h e a p  v i a g r a  cash",
        "cheap" + " \n\t" * 5000 + "viagra cash",
    ],
)
def test_a_disguise_keeps_every_word_and_pair(disguised):
    length = features(LEAD + "cheap viagra cash") - features(
        LEAD + "cheap viagra cash" + " zz" * 99
    )
    assert len(length) == 1
    assert features(LEAD + disguised) >= features(LEAD + "cheap viagra cash") - length


@pytest.mark.parametrize(
    ("one", "other"), [("70", "to"), ("ann@example.org", "annaexample.org"), ("a b", "b a")]
)
def test_different_words_stay_different(one, other):
    assert not features(LEAD + one) >= features(LEAD + other)


@pytest.mark.parametrize("phrase", ["免费赢取大奖", "รับเงินฟรี", "いますぐむりょう"])
def test_a_phrase_is_found_inside_text_without_spaces(phrase):
    inside = features(LEAD + "今天" + phrase + "会议") - features(LEAD + "今天会议")
    elsewhere = features(LEAD + "明日" + phrase + "報告")
    assert len(inside & elsewhere) >= len(phrase)


def test_only_a_long_text_has_a_second_view_and_it_ignores_the_front():
    ending = " ".join(f"word{number}é" for number in range(400))
    short, one, other = views("hello", "x y " * 9000 + ending, "é" * 7001 + " " + ending)[1::VIEWS]
    assert not short
    assert one == other != {}


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    st.lists(
        st.tuples(st.text(max_size=12) | st.text("a1 .@$", max_size=12), st.integers(0, 1500)),
        min_size=1,
        max_size=4,
    )
)
def test_features_fit_their_buffers_and_do_not_depend_on_neighbours(pieces):
    texts = [text * times for text, times in pieces]
    together = views(*texts)
    assert together == [view for text in texts for view in views(text)]
    assert all(0 < value <= 1 for view in together for value in view.values())


def test_a_text_keeps_its_features_after_thousands_of_others():
    """Row 0's stamp on the features that were seen comes round again in row 8,191."""
    first, *_, last = views("once more", *[""] * 8190, "once more")[::VIEWS]
    assert first == last


def test_hashes_are_pinned_since_stored_models_depend_on_them():
    assert sorted(features("é 7")) == [
        0,
        118778688,
        1377958512,
        1389902656,
        2354546128,
        2539006827,
        3563120748,
        3621771513,
        3680166458,
    ]
