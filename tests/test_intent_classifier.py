"""What the classifier learns, how it behaves as a scikit-learn estimator, and its file."""

import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from taskprog import TaskprogError
from taskprog.intent import Pattern, PatternClassifier, PatternMiner, cut_windows, synthetic_dyads
from taskprog.intent.learners import LEARNERS
from taskprog.intent.ranking import RANKINGS

VERSION_1 = Path(__file__).parent / "formats" / "intent-v1.intent"


def ordered(count=60, words=("abc", "cba"), seed=0):
    """Sequences whose class shows only in the order of three letters in channel 1."""
    rng = np.random.default_rng(seed)
    X, y = rng.choice(list("wxyz"), (count, 16, 2)), np.arange(count) % len(words)
    for row, label in zip(X, y):
        letters = np.repeat(list(words[label]), rng.integers(1, 4, size=3))
        start = rng.integers(16 - len(letters) + 1)
        row[start : start + len(letters), 1] = letters
    return X, y


def fitted(windows, y=None):
    return PatternClassifier(windows.channels).fit(windows.X, windows.y if y is None else y, groups=windows.groups)


@pytest.fixture(scope="module")
def study():
    windows = cut_windows(synthetic_dyads(seed=11))
    return windows, fitted(windows)


def test_the_papers_cues_are_recovered_and_the_baselines_beaten(study):
    _, model = study
    turn = Pattern.of({"giver_orientation": "sideways"}, {"giver_orientation": "facing"})
    best = [p for p in model.patterns_[:10] if p.channels == ("giver_orientation", "receiver_gaze")]
    assert any(p.kind == "trigger" and tuple(e[:1] for e in p.elements) == turn.elements for p in best)
    asked = {channel for node in model.tree_.nodes if node.pattern for channel in node.pattern.channels}
    assert asked >= {"giver_orientation", "giver_gaze", "receiver_gaze", "giver_signal"}
    assert model.test_score_ > 0.85
    assert model.test_score_ > model.scores_.loc[["pca", "mutual_gaze", "distance", "majority"], "test"].max() + 0.08


@pytest.mark.parametrize(
    "cue",
    [
        Pattern.of({"distance": "far"}, {"distance": "mid"}, {"distance": "near"}, kind="trigger"),
        Pattern.of(
            {"receiver_orientation": "away", "giver_gaze": "other"},
            {"receiver_orientation": "facing", "giver_gaze": "other"},
        ),
    ],
)
def test_another_planted_rule_comes_first(cue):
    windows = cut_windows(synthetic_dyads(15, cues=[cue], seed=2))
    windows = windows.select([name for name in windows.channels if "signal" not in name])
    best = PatternMiner(windows.channels).fit(windows.X, windows.y).patterns_[0]
    for found, planted in zip(best.elements, cue.elements, strict=True):
        for (channel, codes), (name, [code]) in zip(found, planted, strict=True):
            assert channel == name and code in codes and len(codes) <= 2


def test_shuffled_labels_score_at_chance():
    windows, unseen = (cut_windows(synthetic_dyads(12, seed=seed)) for seed in (3, 4))
    rng = np.random.default_rng(0)
    model = fitted(windows, rng.permutation(len(windows)) % 2)
    assert abs(model.scores_.loc[list(LEARNERS), "evaluation"].mean() - 0.5) < 0.07
    assert abs(model.test_score_ - 0.5) < 0.17
    assert abs(model.score(unseen.X, rng.permutation(len(unseen)) % 2) - 0.5) < 0.09


def test_no_pair_leaks():
    """Each pair has its own mark and its own class, which only a leak could learn."""
    groups = np.arange(240) // 6
    X, y = np.tile(groups[:, None], 5), groups % 2
    assert PatternClassifier().fit(X, y).test_score_ == 1
    model = PatternClassifier().fit(X, y, groups=groups)
    assert model.scores_.loc[model.classifier_].max() < 0.7
    assert all(len(set(model.folds_[groups == group])) == 1 for group in range(40))


def test_the_test_fold_has_no_say_in_the_choice():
    X, y = ordered()
    model = PatternClassifier().fit(X, y)
    X[model.folds_ == 0] = "w"
    blinded = PatternClassifier().fit(X, y)
    assert blinded.scores_["evaluation"].equals(model.scores_["evaluation"])
    assert blinded.test_score_ == 0.5 < model.test_score_


def test_probabilities_are_calibrated_on_new_pairs(study):
    unseen = cut_windows(synthetic_dyads(10, seed=5))
    give = study[1].predict_proba(unseen.X)[:, 0]
    for side in (give > 0.5, give <= 0.5):
        assert give[side].mean() == pytest.approx((unseen.y[side] == "give").mean(), abs=0.08)


@pytest.mark.parametrize("name", ["blocks", "context"])
def test_real_sequences(shared, name):
    with np.load(shared / "data" / f"sequences_{name}.npz") as data:
        X, y = data["X"], data["y"]
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    pca = make_pipeline(PCA(20, random_state=0), DecisionTreeClassifier(random_state=0))
    floor = max(cross_val_score(pca, X.reshape(len(X), -1), y, cv=folds).mean(), 0.98)
    assert cross_val_score(PatternClassifier(), X, y, cv=folds).mean() >= floor


@pytest.mark.parametrize("ranking", RANKINGS)
def test_each_ranking_finds_an_order(ranking):
    pipeline = make_pipeline(PatternMiner(ranking=ranking), RidgeClassifier()).fit(*ordered())
    assert pipeline.score(*ordered(seed=1)) > 0.95
    assert pipeline[0].patterns_[0].channels == ("channel 1",)


def test_the_search_keeps_to_its_limits():
    X, y = ordered()
    patterns = PatternMiner(max_length=2, max_channels=1, kinds=["trigger"]).fit(X, y).patterns_
    assert {(len(p.elements), len(p.channels), p.kind) for p in patterns} == {(1, 1, "trigger"), (2, 1, "trigger")}
    assert {len(p.elements) for p in PatternMiner(target_accuracy=0.6).fit(X, y).patterns_} == {1}


def test_scikit_learns_tools():
    X, y = ordered()
    groups, model = np.arange(60) // 10, PatternClassifier(["noise", "word"], max_channels=1)
    scores = cross_val_score(
        make_pipeline(model), X, y, groups=groups, cv=GroupKFold(2), params={"patternclassifier__groups": groups}
    )
    assert scores.min() > 0.9
    assert GridSearchCV(model, {"max_length": [2]}, cv=2).fit(X, y).best_estimator_.max_length == 2
    assert not hasattr(clone(model.fit(X, y)), "patterns_")
    assert np.array_equal(clone(model).fit(X, y).predict_proba(X), pickle.loads(pickle.dumps(model)).predict_proba(X))
    frame = PatternMiner(["noise", "word"]).set_output(transform="pandas").fit_transform(X, y)
    assert "word" in frame.columns[0] and frame.to_numpy().max() == 1


@pytest.mark.parametrize(
    "recode",
    [
        lambda X: X.tolist(),
        lambda X: X[:, :, 1],
        lambda X: X.view(np.uint32).astype(np.int64) * -(10**15),
        lambda X: np.where(X == "w", np.nan, X.view(np.uint32)),
        lambda X: np.where(X == "w", None, X),
        lambda X: np.stack([X[:, :, 1] == letter for letter in "abc"], axis=2),
    ],
    ids=["lists", "one channel", "huge negative", "floats with gaps", "None", "booleans"],
)
def test_any_codes_and_many_classes(recode):
    words = ("abc", "acb", "bac", "bca", "cab", "cba")
    (X, y), (new, truth) = ordered(60, words), ordered(60, words, seed=1)
    assert PatternClassifier().fit(recode(X), np.take(words, y)).score(recode(new), np.take(words, truth)) > 0.9


def test_a_class_of_one_and_too_few_groups():
    X, y = ordered(41)
    X[-1], y[-1] = "q", 7
    assert PatternClassifier().fit(X, y).predict(X[-3:]).tolist() == [0, 1, 7]
    model = PatternClassifier().fit(X, y, groups=np.arange(41) > 20)
    assert np.isnan(model.test_score_) and model.score(X, y) == 1


@pytest.mark.filterwarnings("error")
def test_sequences_that_tell_nothing_give_the_commonest_class():
    model = PatternClassifier().fit(np.zeros((12, 5, 2), int), [0] * 4 + [1] * 8)
    assert model.predict(np.ones((1, 9, 2), int)).tolist() == [1]


def test_the_progress_bar(capsys):
    PatternClassifier(progress=True).fit(*ordered(12))
    assert "6/6" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, {"X": np.zeros(12)}, r"shape \(12,\)"),
        ({}, {"X": [[[1, 2]] * n for n in range(1, 13)]}, "padding"),
        ({}, {"X": np.full((12, 3), 0.5)}, "0.5"),
        ({}, {"X": np.full((12, 3), np.inf)}, "inf"),
        ({}, {"X": np.full((12, 3), np.nan)}, "missing"),
        ({}, {"X": np.arange(12000).reshape(12, -1)}, "limit"),
        ({}, {"y": [0, 1]}, "12 sequences"),
        ({}, {"y": [3] * 12}, "one class 3"),
        ({}, {"y": [0, None] * 6}, "sequence 1"),
        ({}, {"y": np.linspace(0, 1, 12)}, "fractions"),
        ({}, {"groups": [1]}, "groups"),
        ({"channels": ["one"]}, {}, "2 channels"),
        ({"channels": ["one", "one"]}, {}, "repeat"),
        ({"ranking": "best"}, {}, "'pearson'"),
        ({"classifier": "forest"}, {}, "'forest'"),
        ({"kinds": "trigger"}, {}, "list"),
        ({"max_length": 0}, {}, "max_length"),
        ({"target_accuracy": 80}, {}, "share"),
    ],
)
def test_bad_input_is_named(options, change, message):
    with pytest.raises(TaskprogError, match=message):
        PatternClassifier(**options).fit(**dict(zip("Xy", ordered(12))) | change)


def test_misuse_after_fit(study):
    windows, model = study
    with pytest.raises(TaskprogError, match="2 channels, not 13"):
        model.predict(windows.X[:, :, :2])
    with pytest.raises(TaskprogError, match="like those in fit"):
        model.predict(np.zeros((1, 30, 13), int))
    with pytest.raises(NotFittedError, match="Call fit"):
        PatternClassifier().predict(windows.X)


@pytest.mark.parametrize("classifier", ["svm_least_squares", "svm_linear", "knn_3", "tree_relief_5_40"])
def test_a_saved_model_answers_the_same(tmp_path, classifier):
    X, y = ordered(30)
    model = PatternClassifier(("nöise", "word"), classifier=classifier).fit(X, np.take(["up", "down"], y))
    model.save(tmp_path / "model")
    loaded, new = PatternClassifier.load(tmp_path / "model"), ordered(seed=1)[0]
    assert loaded.predict_proba(new) == pytest.approx(model.predict_proba(new), abs=1e-5)
    assert loaded.predict(new).tolist() == model.predict(new).tolist()
    assert (loaded.get_params(), loaded.patterns_, str(loaded.tree_)) == (
        model.get_params(),
        model.patterns_,
        str(model.tree_),
    )
    assert loaded.classifier_ == classifier and loaded.scores_.equals(model.scores_)


def test_a_version_1_file_opens():
    model = PatternClassifier.load(VERSION_1)
    assert model.predict([list("wabbcw"), list("ccbaww")]).tolist() == [0, 1]
    assert model.tree_.predict([list("wabbcw"), list("ccbaww")]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "Upgrade"), ({"format": "other"}, "no intent model"), ({"patterns": []}, "damaged")],
)
def test_newer_foreign_and_inconsistent_files_are_refused(tmp_path, change, message):
    with np.load(VERSION_1) as archive:
        header = json.dumps(json.loads(archive["header"].tobytes()) | change)
        np.savez(tmp_path / "model.npz", **{**archive, "header": np.frombuffer(header.encode(), np.uint8)})
    with pytest.raises(TaskprogError, match=message):
        PatternClassifier.load(tmp_path / "model.npz")


def test_a_garbled_file_is_refused_or_right(tmp_path):
    whole, rng, X = VERSION_1.read_bytes(), np.random.default_rng(0), ordered()[0][:, :, 1]
    expected, refused = PatternClassifier.load(VERSION_1).predict_proba(X), 0
    for at in [0, *rng.integers(len(whole), size=60)]:
        for content in (whole[:at], whole[:at] + rng.bytes(2) + whole[at + 2 :]):
            (tmp_path / "model").write_bytes(content)
            try:
                assert np.array_equal(PatternClassifier.load(tmp_path / "model").predict_proba(X), expected)
            except TaskprogError:
                refused += 1
    assert refused > 90


ODD_VALUES = [None, True, -1, 10**400, float("nan"), float("inf"), "", "a\r", [], [[]], {}, {"a": 1}]


def with_an_odd_value(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        key = list(value)[rng.integers(len(value))] if isinstance(value, dict) else rng.integers(len(value))
        value = value.copy()
        value[key] = with_an_odd_value(value[key], rng)
        return value
    return ODD_VALUES[rng.integers(len(ODD_VALUES))]


@pytest.mark.filterwarnings("error")
def test_a_file_with_an_odd_value_is_refused_or_answers(tmp_path):
    with np.load(VERSION_1) as archive:
        arrays = dict(archive)
    header, rng, X = json.loads(arrays["header"].tobytes()), np.random.default_rng(0), ordered()[0][:3, :, 1]
    texts = ["[" * 100_000, *(json.dumps(with_an_odd_value(header, rng)) for _ in range(150))]
    changes = [{"header": np.frombuffer(text.encode(), np.uint8)} for text in texts]
    for key, array in arrays.items():
        odd = array * np.nan, array.astype(str), array[None], 0 * array, 0 * array + 200, -1 * array.astype(int)
        changes += [{key: each} for each in odd]
    refused = 0
    for change in changes:
        np.savez(tmp_path / "model.npz", **arrays | change)
        try:
            model = PatternClassifier.load(tmp_path / "model.npz")
        except TaskprogError:
            refused += 1
        else:
            assert model.predict_proba(X).sum(axis=1) == pytest.approx(1) and str(model.tree_)
    assert refused > 0.7 * len(changes)


def test_a_file_that_declares_a_huge_array_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive, archive.open("header.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "|u1", "fortran_order": False, "shape": (10**13,)})
    with pytest.raises(TaskprogError, match="limit"):
        PatternClassifier.load(tmp_path / "model")


def test_data_frames_are_matched_by_column_name(tmp_path):
    y = np.arange(12) % 2
    tables = [pd.DataFrame({"lamp": [label] * 4, "door": [1 - label] * 4}) for label in y]
    model = PatternClassifier(max_length=1).fit(tables, y)
    assert model.channels_ == ("lamp", "door")
    assert model.score([table[["door", "lamp"]] for table in tables], y) == 1
    with pytest.raises(TaskprogError, match="no column 'door'"):
        model.predict([tables[0].rename(columns={"door": "gate"})])
    model.set_params(channels=tables[0].columns).fit(tables, y).save(tmp_path / "model.intent")
    assert PatternClassifier.load(tmp_path / "model.intent").score(tables, y) == 1
