"""The figures and the explorer, without a browser."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from screen import Screen

from taskprog import TaskprogError
from taskprog.intent import PatternClassifier, cut_windows, synthetic_dyads
from taskprog.views import IntentExplorer, plot_pattern_tree, plot_windows


@pytest.fixture(scope="module")
def windows():
    chosen = cut_windows(synthetic_dyads(8)).select(["giver_orientation", "receiver_gaze", "giver_gaze", "distance"])
    return replace(chosen, channels=(*chosen.channels[:3], "<b>$gap^$"))


@pytest.fixture(scope="module")
def model(windows):
    """Many classes, so that the tree is deep."""
    return PatternClassifier(windows.channels).fit(windows.X, windows.X[:, -1, 0] + windows.X[:, -1, 3])


@pytest.mark.parametrize("depth", [0, 2, 9])
def test_the_trees_boxes_do_not_overlap(model, depth):
    drawing = plot_pattern_tree(model, depth)
    FigureCanvasAgg(drawing).draw()
    texts = [text for text in drawing.axes[0].texts if text.get_text() not in ("yes", "no")]
    assert len(texts) == len(model.tree_.nodes) if depth == 9 else len(texts) < 2 ** (depth + 1)
    assert not any(one.get_window_extent().overlaps(other.get_window_extent()) for one, other in combinations(texts, 2))


def test_a_panel_for_each_channel(windows):
    drawing = plot_windows(windows, "random", count=7)
    assert [panel.images[0].get_array().shape for panel in drawing.axes] == [(7, 30, 4)] * 4
    with pytest.raises(TaskprogError, match="'take'"):
        plot_windows(windows, "take")


def test_the_explorer_narrows_to_mistakes_and_nodes(model, windows):
    y = windows.X[:, -1, 0] + windows.X[:, -1, 3]
    y[:5] = "something else"
    with IntentExplorer(model, windows, y) as explorer:
        assert "&lt;b&gt;" in explorer._tree.value and "<b>" not in explorer._tree.value
        explorer._sort.value = "the tree's mistakes"
        assert f"1 of {np.sum(model.tree_.predict(windows.X) != y)}:" in explorer._summary.value
        summaries = []
        for node in range(len(model.tree_.nodes)):
            explorer._node.value = node
            summaries.append(explorer._summary.value)
        assert {"No window" in summary for summary in summaries} == {True, False}
    with pytest.raises(TaskprogError, match="as y"):
        IntentExplorer(model, windows)


def test_the_verdict_comes_with_each_question_and_its_answer(model, windows):
    screen = Screen(IntentExplorer(model, windows, windows.X[:, -1, 0] + windows.X[:, -1, 3]))
    for number in (1, 40, 80):
        screen["Window"].value = number
        sentence = " ".join(screen.words.split("The tree says")[1].split())
        node = model.tree_.nodes[0]
        for answer, question in re.findall(r"(yes|no) to “(.*?)\?”", sentence):
            assert question == node.question
            node = model.tree_.nodes[getattr(node, answer)]
        assert node.pattern is None
        assert sentence.startswith(f"{node.verdict} because")
