"""The soft match, the rankings and the tree's splits, each against a slow and obvious version."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mutual_info_score
from sklearn.tree import DecisionTreeClassifier

from taskprog import TaskprogError
from taskprog.intent import Pattern, soft_match
from taskprog.intent.matching import FULL, strength
from taskprog.intent.patterns import KINDS
from taskprog.intent.ranking import Relief, information_gain, pearson, positive_ratio
from taskprog.intent.trees import grow_tree

seeded = settings(derandomize=True, deadline=None, max_examples=60)
TURN = Pattern.of({"c": "a"}, {"c": "s"}, {"c": "f"})


def match(pattern, text, kind="compositional"):
    return soft_match(replace(pattern, kind=kind), [list(text)], ["c"])[0]


def slow_strength(fits):
    """Try every way to give the last steps to elements in order. `fits` is (steps, elements)."""
    steps, length = fits.shape
    best = 0
    for start in range(steps):
        for owners in product(range(length), repeat=steps - start):
            if list(owners) == sorted(owners):
                fitted = [k for t, k in enumerate(owners, start) if fits[t, k]]
                best = max(best, len(set(fitted)) / length - 0.1 * (len(owners) - len(fitted)))
    return best


@seeded
@given(
    st.lists(
        st.dictionaries(st.sampled_from("xy"), st.sets(st.integers(0, 2), min_size=1), min_size=1),
        min_size=1,
        max_size=3,
    ),
    st.lists(st.lists(st.sampled_from([0, 1, 2, None]), min_size=2, max_size=2), min_size=6, max_size=6),
)
def test_every_kind_agrees_with_trying_all_alignments(elements, window):
    fits = np.array([[all(step["xy".index(c)] in e[c] for c in e) for e in elements] for step in window])
    curve = np.array([slow_strength(fits[: t + 1]) for t in range(6)])
    expected = [curve[-1], curve.max(), curve.mean(), *curve.reshape(3, 2).mean(axis=1)]
    scores = [soft_match(Pattern.of(*elements, kind=kind), [window], ["x", "y"])[0] for kind in KINDS]
    assert scores == pytest.approx(expected, abs=0.51 / FULL)
    assert strength(Pattern.of(*elements), window, ["x", "y"]) == pytest.approx(curve)


@seeded
@given(st.lists(st.integers(1, 40), min_size=3, max_size=3), st.integers(0, 20))
def test_the_exact_pattern_scores_one_at_any_durations(lengths, lead):
    text = "x" * lead + "".join(code * length for code, length in zip("asf", lengths))
    assert match(TURN, text) == match(TURN, text, "trigger") == 1


@pytest.mark.parametrize("kind", ["compositional", "trigger"])
def test_one_miscoded_step_costs_a_tenth_at_most(kind):
    text = "aaassssfff"
    assert min(match(TURN, text[:i] + code + text[i + 1 :], kind) for i in range(10) for code in "asfx") == 0.9


def test_absent_reversed_and_early_patterns_score_low():
    assert all(match(TURN, "xyzzy", kind) == 0 for kind in KINDS)
    assert match(TURN, "ffssaa") == pytest.approx(1 / 3)
    assert match(TURN, "asf" + "x" * 10, "trigger") == 0


def test_a_window_scores_the_same_alone_and_among_thousands():
    X = np.random.default_rng(0).choice(list("asfx"), (2100, 12))
    together = soft_match(TURN, X, ["c"])
    assert [soft_match(TURN, X[[i]], ["c"])[0] for i in range(0, 2100, 99)] == together[::99].tolist()


def test_words():
    both = Pattern.of({"distance": "far", "giver_hand": "empty"}, {"distance": "near", "giver_hand": "full"})
    assert str(both).endswith("the distance goes from far to near, as the giver's hand goes from empty to full")
    answer = Pattern.of({"giver_gaze": "partner"}, {"receiver_gaze": "partner"})
    assert str(answer) == "at some point, the giver looks at the receiver, then the receiver looks at the giver"
    staggered = Pattern.of({"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 2, "b": 2})
    assert str(staggered).endswith("a is 1 and b is 1, then a is 1 and b is 2, then a is 2 and b is 2")
    own = Pattern.of({"{tool}": [1, 2, 3]}, kind="late")
    assert own.words({"{tool}": [0, 1, 2, 3]}) == "late on, {tool} is not 0"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Pattern.of(), "0 elements"),
        (lambda: Pattern.of({"c": []}), "empty element"),
        (lambda: Pattern.of({"c": 1}, kind="often"), "'often'"),
        (lambda: soft_match(TURN, [[1, 2]]), "needs the channel 'c'"),
    ],
)
def test_bad_patterns_are_refused(make, message):
    with pytest.raises(TaskprogError, match=message):
        make()


@pytest.fixture
def scored():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=90)
    return (rng.integers(FULL - 40, size=(8, 90)) + rng.integers(20, size=(8, 1)) * y).astype(np.uint8), y


def test_information_gain_correlation_and_ratio(scored):
    scores, y = scored
    for k, (f, row) in product(range(3), enumerate(scores[:3])):
        gain = max(mutual_info_score(y == k, row >= level) for level in set(row)) / np.log(2)
        assert information_gain(scores, y)[f, k] == pytest.approx(gain)
        assert pearson(scores, y)[f, k] == pytest.approx(abs(np.corrcoef(row, y == k)[0, 1]))
        share, matches = (y == k).mean(), row / FULL
        ratio = (matches[y == k].sum() + 5 * share) / (matches.sum() + 5)
        assert positive_ratio(scores, y)[f, k] == pytest.approx(ratio - share)


def test_relief_agrees_with_skrebate():
    skrebate = pytest.importorskip("skrebate")
    rng = np.random.default_rng(3)
    scores = rng.integers(FULL + 1, size=(30, 40)).astype(np.uint8)
    scores[:, 0], scores[:, 1] = np.tile([0, FULL], 15), np.tile([FULL, 0], 15)  # skrebate scales by the range
    y = (scores[0] > 60).astype(np.int64)
    theirs = skrebate.ReliefF(n_neighbors=5).fit(scores.T.astype(float), y).feature_importances_
    assert Relief(scores, y, rng, k=5, m=40)(scores, y).sum(axis=1) == pytest.approx(theirs, abs=0.004)


@pytest.mark.parametrize(("ours", "theirs"), [("information_gain", "entropy"), ("gini", "gini")])
def test_the_first_split_is_scikit_learns(scored, ours, theirs):
    scores, y = np.tile(scored[0], 20), np.tile(scored[1], 20)
    tree = grow_tree(scores, y, 3, np.ones(8), np.random.default_rng(0), ours)
    stump = DecisionTreeClassifier(criterion=theirs, max_depth=1).fit(scores.T, y).tree_
    assert (tree.features[0], tree.thresholds[0]) == (stump.feature[0], np.ceil(stump.threshold[0]))


def test_gain_ratio_prefers_the_lopsided_pure_split():
    y = np.repeat([1, 0], 500)
    even, pure = y ^ (np.arange(1000) % 5 == 0), np.arange(1000) < 220
    scores = (np.array([even, pure]) * FULL).astype(np.uint8)
    roots = [grow_tree(scores, y, 2, np.ones(2), None, name).features[0] for name in ("information_gain", "gain_ratio")]
    assert roots == [0, 1]
