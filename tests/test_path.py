"""Arm models, paths and their files."""

import pathlib

import numpy as np
import pytest

from taskprog import TaskprogError
from taskprog.robot import ARM_MODELS, Path, SimulatedArm, Waypoint, arm_model

VERSION_1 = pathlib.Path(__file__).parent / "formats" / "path-v1.toml"
GEN3 = arm_model("gen3_7dof")
COLLECT, STAGE, HANDOVER = Path.example().waypoints


@pytest.mark.parametrize(
    ("name", "upright", "home", "tool"),
    [
        ("gen3_7dof", (0, -0.025, 1.187), (0.457, 0.001, 0.434), 0.12),
        ("gen3_6dof", (0, 0.001, 1.177), (0.454, 0.001, 0.423), 0.12),
        ("gen3_lite", (0.057, -0.010, 1.003), (0.439, 0.194, 0.449), 0),
    ],
)
def test_end_points_match_kinovas_geometry(name, upright, home, tool):
    model = arm_model(name)
    assert model.links(np.zeros(model.dof))[-1] == pytest.approx(np.add(upright, [0, 0, tool]), abs=1e-3)
    assert model.links(model.home)[-1] == pytest.approx(np.add(home, [tool, 0, 0]), abs=1e-3)


def test_only_endless_joints_take_the_short_way_round():
    turn = GEN3.difference(np.full(7, 2.0), np.full(7, -2.0))
    assert turn[:2] == pytest.approx([4 - 2 * np.pi, 4])


@pytest.mark.parametrize("name", ARM_MODELS)
def test_the_example_passes_through_its_stops(name):
    path = Path.example(name)
    poses = [path.pose(position) for position in (0.5, 0.75, 1, 0)]
    assert np.allclose(poses, [*(waypoint.joints for waypoint in path.waypoints), path.model.home])


@pytest.mark.parametrize("approach", [1, 2, 3, 4])
def test_a_path_can_be_timed(approach):
    path = Path.example().timed(12, 4).timed(8, approach)
    assert (path.duration, path.approach) == pytest.approx((8, approach))


@pytest.mark.parametrize(("total", "approach"), [(8, 0.2), (3, 2), (8, float("nan")), (float("inf"), 2)])
def test_an_impossible_timing_is_refused(total, approach):
    with pytest.raises(TaskprogError):
        Path.example().timed(total, approach)


def test_teaching_may_start_anywhere_and_capture_a_pose_twice():
    again = Waypoint(np.add(COLLECT.joints, 1e-4))
    path = Path(" Gen3_7DOF", [HANDOVER, again, Waypoint(COLLECT.joints, "Collect"), again, STAGE])
    assert path.duration == pytest.approx(Path.example().duration)


def test_the_arm_may_wait_where_it_collects():
    path = Path(GEN3, [COLLECT, Waypoint(COLLECT.joints, "stage"), HANDOVER])
    assert path._legs[1].duration < 0.2


def shoulder(angle, event=None):
    return Waypoint([0, angle, *GEN3.home[2:]], event)


@pytest.mark.parametrize(
    ("waypoints", "words"),
    [
        ([], "no events"),
        ([GEN3.home], "Wrap it as Waypoint"),
        ([STAGE, COLLECT, HANDOVER], "stage, collect, handover"),
        ([COLLECT, COLLECT, STAGE, HANDOVER], "one collect"),
        ([Waypoint(GEN3.home, "grab")], "Waypoint 1 has the event 'grab'"),
        ([COLLECT, shoulder(2.3, "stage"), HANDOVER], r"Waypoint 2 turns joint 2 to 2.300 rad \(131.8°\)"),
        ([shoulder(2.1), shoulder(2.235), Waypoint([1, 2.235, *GEN3.home[2:]], "collect"), STAGE, HANDOVER], "curve"),
        ([shoulder(np.nan)], "7 finite numbers"),
        ([Waypoint([0] * 6)], "7 finite numbers"),
        ([Waypoint(GEN3.home, None, 2.0)], "only with an event"),
        ([Waypoint(GEN3.home)] * 501, "the limit is 500"),
    ],
)
def test_a_bad_path_is_refused_with_its_cause(waypoints, words):
    with pytest.raises(TaskprogError, match=words):
        Path("gen3_7dof", waypoints)


def test_a_tasks_pose_is_checked_too():
    with pytest.raises(TaskprogError, match="handover pose of 'a' turns joint 2"):
        Path("gen3_7dof", [COLLECT, STAGE, HANDOVER], {"a": shoulder(3).joints})


def test_a_path_fits_one_model():
    with SimulatedArm("gen3_lite") as arm, pytest.raises(TaskprogError, match="for a gen3_7dof"):
        arm.follow(Path.example())


def test_version_1_opens():
    path = Path.load(VERSION_1)
    assert len(path.waypoints) == 4 and path.approach == pytest.approx(2) and path.handovers["stamp"][0] == -0.3


def test_task_names_stay_text_and_an_editor_may_add_a_bom(tmp_path):
    path = Path("gen3_7dof", [COLLECT, STAGE, HANDOVER], {'é."x"\n[a]': GEN3.home}, empty_grasp=0.9)
    file = tmp_path / "path.toml"
    path.save(file)
    file.write_text(file.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    assert Path.load(file) == path


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("version = 1", "version = 2", "version 2.*Upgrade"),
        ("taskprog-path", "other", "not a path"),
        ("gen3_7dof", "mico", "no arm model 'mico'"),
        ("event", "evnt", "Waypoint 2 has the unknown key 'evnt'"),
        ("model", "# model", "lacks the key 'model'"),
        ("0.63", "36", "Waypoint 2 turns joint 2"),
        ("0.63", "0,63", "7 finite numbers"),
        ("0.97", '"high"', "empty_grasp"),
        ("version = 1", "version", "not valid TOML"),
        ("version = 1", "#" * 1_000_001, "at most"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, words):
    file = tmp_path / "path.toml"
    file.write_text(VERSION_1.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(TaskprogError, match=f"path.toml.*{words}"):
        Path.load(file)
