"""Arm models, paths and their files."""

import pathlib
import pickle
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from rigs import Rig, assert_within_limits

from taskprog import TaskprogError
from taskprog.live import Setup
from taskprog.robot import Path, SimulatedArm, Waypoint, arm_model
from taskprog.robot.kinematics import ARM_MODELS

VERSION_1 = pathlib.Path(__file__).parent / "formats" / "path-v1.toml"
VERSION_2 = VERSION_1.with_name("path-v2.toml")
GEN3 = arm_model("gen3_7dof")
GENTLE = replace(GEN3, speed=GEN3.speed / 2, acceleration=np.full(7, 0.5), jerk=np.full(7, 2.0))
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
    assert path._route.legs[1].duration < 0.2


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
        ("version = 1", "version = 3", "version 3.*Upgrade"),
        ("taskprog-path", "other", "not a path"),
        ("gen3_7dof", "mico", "no arm model 'mico'"),
        ("event", "evnt", "waypoints.1.evnt.*not permitted"),
        ("model", "# model", "model.*required"),
        ("0.63", "36", "Waypoint 2 turns joint 2"),
        ("0.63", "0,63", "7 finite numbers"),
        ("0.97", '"high"', "empty_grasp"),
        ("0.63", "inf", "waypoints.1.joints.1.*finite"),
        ("0.63", "true", "waypoints.1.joints.1.*number"),
        ("0.66", "1e300", "Waypoint 2 has an angle"),
        ("0.63", "1" + "0" * 400, "waypoints.1.joints.1"),
        ("0.63", "1" + "0" * 5000, "not valid TOML"),
        ("0.63", "[" * 5000 + "]" * 5000, "not valid TOML"),
        ("0.97", "0.97\nlimits.speed = [9.0]", "limit on speed"),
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


ODD = [
    "inf",
    "-inf",
    "nan",
    "1e308",
    "-1e308",
    "5e-324",
    "0",
    "-1",
    "0.002",
    "9" * 400,
    "0x" + "f" * 5000,
    "true",
    '""',
    '"x"',
]
ODD += ["[]", "{}", "[[1]]", "1979-05-27", "[" * 2000 + "]" * 2000, "{a=" * 2000 + "1" + "}" * 2000]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("sample", [VERSION_1, VERSION_2], ids=lambda file: file.name)
def test_a_mangled_file_is_refused_in_one_line_or_gives_a_sound_path(tmp_path, sample):
    text, rng, file, opened = sample.read_text(encoding="utf-8"), random.Random(0), tmp_path / "path.toml", 0
    values = [match.span() for match in re.finditer(r'-?\d[\d.]*(?=[,\n])|inf|"[^"]*"', text)]
    values += [match.span() for match in re.finditer(r"(?<== )\[[^]]*\]", text)]
    for _ in range(500):
        at = rng.randrange(len(text))
        start, stop = rng.choice(values) if rng.random() < 0.8 else (at, at + rng.randrange(40))
        file.write_text(text[:start] + rng.choice(ODD) + text[stop:], encoding="utf-8")
        try:
            path = Path.load(file)
        except TaskprogError as error:
            assert "\n" not in str(error) and len(str(error)) < 600
        else:
            opened += 1
            assert np.isfinite(path.duration) and Path.from_dict(path.to_dict()) == path
    assert 0 < opened < 250


def test_version_2_opens():
    model = Path.load(VERSION_2).model
    assert model.speed.tolist() == [0.4] * 7 and model.reach[:2].tolist() == [np.inf, 1.5]
    assert np.array_equal(model.jerk, GEN3.jerk)


def test_lowered_limits_go_wherever_the_path_goes(tmp_path):
    path = Path.example(GENTLE).timed(20, 4)
    path.save(tmp_path / "path.toml")
    Setup(path).save(tmp_path / "cell.toml")
    copies = (
        Path.load(tmp_path / "path.toml"),
        Setup.load(tmp_path / "cell.toml").path,
        pickle.loads(pickle.dumps(path)),
    )
    for copy in copies:
        assert copy == path != Path.example().timed(20, 4)
        assert all(
            np.array_equal(getattr(copy.model, k), getattr(GENTLE, k)) for k in ("speed", "acceleration", "jerk")
        )
    assert (path.to_dict()["version"], Path.example().to_dict()["version"]) == (2, 1)


@pytest.mark.parametrize(("arm", "taught"), [(GENTLE, GEN3), (GEN3, GENTLE)], ids=["the arm's", "the path's"])
def test_the_lower_limits_hold_on_the_lap_and_off_it(arm, taught):
    rig = Rig(SimulatedArm(arm), Path.example(taught)).start()
    promised = rig.arm.time_to(1.0)
    rig.until(lambda s: s.at_handover, 1.0)
    assert rig.now == pytest.approx(promised, abs=0.3)
    rig.step()
    rig.arm.move_to(GEN3.home + np.eye(7)[0])
    assert rig.run(6).joints[0] == pytest.approx(1, abs=0.01)
    assert_within_limits(GENTLE, [state.velocities for state in rig.states], rig.dt)


def test_a_lowered_reach_refuses_what_lies_beyond_it():
    narrow = replace(GEN3, reach=np.r_[0.5, GEN3.reach[1:]])
    with SimulatedArm(narrow) as arm:
        for beyond in lambda: arm.follow(Path.example()), lambda: arm.move_to(COLLECT.joints):
            with pytest.raises(TaskprogError, match="turns joint 1"):
                beyond()


@pytest.mark.parametrize("speed", [2 * GEN3.speed, 0, np.nan, [0.1, 0.1], "slow", 10**400])
def test_a_limit_that_is_raised_or_makes_no_sense_is_refused(speed):
    with pytest.raises(TaskprogError, match="limit on speed"):
        SimulatedArm(replace(GEN3, speed=speed))
