import ipywidgets as widgets
import numpy as np
import pytest
from screen import Screen

import taskprog as tp
from taskprog.datasets import kitchen, mailroom
from taskprog.modeling.compare import align
from taskprog.views import Inspector, PathPreview, Player
from taskprog.views.shelf import example_library
from taskprog.views.style import figure, task_colours


@pytest.fixture(scope="module")
def taught():
    return example_library()


@pytest.fixture
def library(taught):
    return taught.copy()


def test_settings_change_the_clustering_but_not_the_library_until_apply(library):
    screen = Screen(Inspector(library))
    before = screen["States"].scene
    screen["Clusters"].value = 6
    assert len(screen["States"].scene["marks"]) > len(before["marks"])
    assert library.clusters == 3
    screen.click("Discard")
    assert screen["States"].scene == before
    screen["Neighbours"].value = 40
    assert screen["States"].scene != before
    screen.click("Apply")
    assert (library.clusters, library.neighbours) == (3, 40)


def test_the_threshold_regroups_the_examples(library):
    screen = Screen(Inspector(library, panel="costs"))
    assert "Groups at this threshold: 3" in screen.words
    screen["Threshold"].value = 100
    assert "Groups at this threshold: 1" in screen.words
    assert screen.words.count("alike") == 6


def test_the_scrubber_ties_the_charts_to_the_pose(library):
    screen = Screen(Inspector(library))
    pose, value = screen["Pose"].scene, screen["States"].cursor
    screen.send(screen["Laplacian basis"], x=5.0)
    assert screen["Path"].cursor == screen["Mixed Rayleigh"].cursor == 5.0
    assert screen["Pose"].scene != pose
    assert screen["States"].cursor != value


def test_rename_merge_and_remove_reach_the_file_on_apply(library, tmp_path):
    file = tmp_path / "cell.taskprog"
    library.save(file)
    screen = Screen(Inspector(file))
    screen["new name"].value = "<i>$spam$</i>"
    screen.click("Rename")
    assert "<i>$spam$</i>" in screen.words
    assert "<i>" not in screen.markup
    screen["Duplicate"].value = "normal"
    screen.click("Merge into the task")
    screen["Task"].value = "priority"
    screen.click("Remove")
    assert len(tp.TaskLibrary.load(file)) == 3
    screen.click("Apply")
    assert {name: task.count for name, task in tp.TaskLibrary.load(file).tasks.items()} == {"<i>$spam$</i>": 4}


def test_apply_keeps_what_was_taught_elsewhere_meanwhile(library, tmp_path):
    file = tmp_path / "cell.taskprog"
    library.save(file)
    screen = Screen(Inspector(file))
    screen.click("Remove")
    library.learn(kitchen(tasks=["towel_wipe"]).cycles()[0], "wipe")
    library.save(file)
    screen.click("Apply")
    assert list(tp.TaskLibrary.load(file).tasks) == ["normal", "priority", "wipe"]


def test_a_name_that_is_taken_is_refused_in_words(library):
    screen = Screen(Inspector(library))
    screen["new name"].value = "normal"
    screen.click("Rename")
    assert "already a task named 'normal'" in screen.words
    assert screen["Apply"].disabled


def test_removing_every_task_can_be_discarded(library):
    screen = Screen(Inspector(library))
    screen.click("Remove", "Remove", "Remove")
    assert "The library is empty" in screen.words
    screen.click("Discard")
    assert screen["Task"].options == ("junk", "normal", "priority")


def test_an_example_that_lacks_a_hand_can_be_shown(library):
    cycle = mailroom(5, tasks=["junk"]).cycles()[0]
    lost = np.array(["Hand" in joint or "Wrist" in joint for joint in cycle.joints])[:, None]
    library.learn(tp.Recording(np.where(lost, np.nan, cycle.positions), cycle.times, cycle.joints), "junk")
    screen = Screen(Inspector(library))
    screen["Example"].value = "3"
    assert "tp-bad" not in screen.markup
    assert not any("Hand" in name for name in screen["Features, each from 0 to its peak"].scene["rows"])


@pytest.mark.parametrize("method", ["bayes", "rpknn"])
def test_an_alignment_matches_the_frames_of_a_slowed_copy(method):
    cycle, library = kitchen(tasks=["counter_handover"]).cycles()[0], tp.TaskLibrary(method)
    library.learn(cycle, "task")
    library.learn(tp.Recording(cycle.positions, 1.5 * cycle.times, cycle.joints), "task")
    quick, slow = library.tasks["task"].examples
    pairs = align(library, quick, slow)
    assert (np.diff(pairs, axis=0) >= 0).all()
    assert np.median(np.abs(1.5 * quick.times[pairs[:, 0]] - slow.times[pairs[:, 1]])) < 0.2


def test_the_player_draws_the_papers_four_traces_in_the_tasks_colours(library):
    screen = Screen(Player(mailroom(tasks=["junk"]), library, method="rpknn"))
    for title in ("Error per frame", "PID error metric", "Task probability", "Percent complete"):
        assert [m["colour"] for m in screen[title].scene["marks"][:3]] == list(task_colours(library.tasks).values())


@pytest.mark.parametrize("panel", [None, "features", "states", "rayleigh", "costs", "alignment"])
def test_every_panel_opens_and_closes_without_a_trace(library, panel):
    before = set(widgets.widgets.widget._instances)
    with Inspector(library, panel=panel) as inspector:
        assert "tp-bad" not in Screen(inspector).markup
    assert set(widgets.widgets.widget._instances) <= before


def test_an_unknown_panel_lists_the_choices():
    with pytest.raises(tp.TaskprogError, match="features, states"):
        Inspector(panel="basis")


def test_the_preview_shows_the_grasp_and_the_release():
    labels = [mark["label"] for mark in Screen(PathPreview())["Gripper speed"].scene["marks"]]
    assert labels[:2] == ["collecting", "releasing"]


def test_a_figure_draws_a_name_that_looks_like_a_broken_formula():
    drawing, axes = figure()
    axes.set(title=r"$\frac$", yscale="log")
    assert drawing._repr_png_().startswith(b"\x89PNG")
