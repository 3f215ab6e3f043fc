"""Arms from URDF files, with Pinocchio as the reference."""

import importlib.util
import re
import sys
from pathlib import Path as File

import numpy as np
import pytest
from devices import need
from rigs import Rig

from taskprog import TaskprogError
from taskprog.robot import EXAMPLE_URDF, ArmModel, Path, SimulatedArm, Waypoint
from taskprog.robot.urdf import MICO_URDF

ARMS = File(sys.prefix, "arms")
TEXT = EXAMPLE_URDF.read_text()


@pytest.mark.parametrize(
    ("file", "tip", "dof"),
    [(ARMS / "ur5_robot.urdf", "tool0", 6), (ARMS / "panda.urdf", "panda_hand_tcp", 7), (MICO_URDF, "end_effector", 6)],
    ids=["ur5", "panda", "mico"],
)
def test_kinematics_and_jacobians_agree_with_pinocchio(file, tip, dof):
    need(file.exists() and importlib.util.find_spec("pinocchio"), "Pinocchio and its example arms")
    import pinocchio

    model, theirs = ArmModel.from_urdf(file), pinocchio.buildModelFromUrdf(str(file))
    data, frame = theirs.createData(), theirs.getFrameId(tip)
    assert model.dof == dof
    for pose in np.random.default_rng(0).uniform(np.maximum(model.lower, -6), np.minimum(model.upper, 6), (20, dof)):
        q = pinocchio.integrate(theirs, pinocchio.neutral(theirs), np.pad(pose, (0, theirs.nv - dof)))
        jacobian = pinocchio.computeFrameJacobian(theirs, data, q, frame, pinocchio.LOCAL_WORLD_ALIGNED)
        pinocchio.framesForwardKinematics(theirs, data, q)
        assert np.allclose(model.tool(pose), data.oMf[frame].homogeneous, atol=1e-8)
        assert np.allclose(model.jacobian(pose), jacobian[:, :dof], atol=1e-8)


def test_a_joint_of_two_turns_goes_the_long_way_and_is_not_wrapped():
    model, first = ArmModel.from_urdf(EXAMPLE_URDF), np.eye(6)[0]
    stops = zip((2.5, -2.5, -2.4), ("collect", "stage", "handover"))
    path = Path(model, [Waypoint(angle * first, event) for angle, event in stops])
    rig = Rig(SimulatedArm(model, joints=path.pose(0)), path).start()
    rig.until(lambda state: state.at_handover, 1.0)
    angles = np.array([state.joints[0] for state in rig.states])
    assert np.abs(angles).max() < 2.6 and np.abs(angles).min() < 0.05
    rig.check_limits()


def test_a_jog_stops_at_the_ends_of_an_uneven_range():
    model = ArmModel.from_urdf(EXAMPLE_URDF)
    rig = Rig(SimulatedArm(model)).start()
    for sign, end in (1, 0.9), (-1, -1.6):
        for _ in range(300):
            rig.arm.jog(sign * np.eye(6)[2])
            rig.step()
        assert rig.arm.state.joints[2] == pytest.approx(end, abs=0.01)


def test_the_model_travels_in_a_path_file(tmp_path):
    path = Path.example(ArmModel.from_urdf(EXAMPLE_URDF, speed=0.4, acceleration=0.7))
    path.save(tmp_path / "path.toml")
    again = Path.load(tmp_path / "path.toml")
    assert again == path and again.model.speed.max() == 0.4 and again.model.upper[2] == pytest.approx(0.9)
    assert Path.load(File(__file__).parent / "formats" / "path-v2-urdf.toml") == path
    with SimulatedArm("gen3_6dof") as arm, pytest.raises(TaskprogError, match="path is for a example6"):
        arm.follow(again)


def test_what_the_file_leaves_out_is_cautious(tmp_path):
    (file := tmp_path / "arm.urdf").write_text(TEXT.replace('velocity="1.5"', ""))
    model = ArmModel.from_urdf(file)
    assert (
        model.speed.tolist() == [1, 1, 1, 0.5, 0.5, 0.5] and set(model.acceleration) == {1} and not model.senses_force
    )


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("</robot>", "", "not valid XML"),
        ('xyz="0 0 0.08"', 'xyz="0 0 ${height}"', "xacro"),
        ('xyz="0 0 0.08"', 'xyz="0 0,08"', "3 plain numbers"),
        ('type="revolute"', 'type="floating"', "cannot be driven"),
        ('lower="-1.6" upper="0.9"', "", "needs a range"),
        ('<parent link="base"/>', '<parent link="tcp"/>', "one tree"),
    ],
)
def test_a_bad_file_is_named(tmp_path, old, new, words):
    (file := tmp_path / "arm.urdf").write_text(TEXT.replace(old, new, 1))
    with pytest.raises(TaskprogError, match=f"arm.urdf.*{words}"):
        ArmModel.from_urdf(file)


def with_links(tmp_path, **places):
    last = re.findall(r'<child link="(\w+)"', TEXT)[5]
    fixed = '<joint name="to_{0}" type="fixed"><parent link="{1}"/><child link="{0}"/><origin xyz="{2}"/></joint>'
    body = re.sub(r'<joint [^>]*type="fixed".*?</joint>', "", TEXT, flags=re.S)
    added = "".join(fixed.format(name, last, place) for name, place in places.items())
    (tmp_path / "arm.urdf").write_text(body.replace("</robot>", added + "</robot>"))
    return tmp_path / "arm.urdf"


def test_the_tool_is_the_real_tip_beyond_the_end_effector(tmp_path):
    file = with_links(tmp_path, end_effector_link="0 0 0.1", tool_frame="0 0 0.25", tool_camera="0.3 0 0")
    model, named = ArmModel.from_urdf(file), ArmModel.from_urdf(file, tip="tool_frame")
    assert np.allclose(model.tool(model.home), named.tool(model.home))


def test_of_two_tools_the_user_is_asked(tmp_path):
    with pytest.raises(TaskprogError, match="could be 'left_tcp' or 'right_tcp'"):
        ArmModel.from_urdf(with_links(tmp_path, left_tcp="0.1 0 0.2", right_tcp="-0.1 0 0.1"))
