import pytest

from taskprog.motion.joints import KINECT_JOINTS, canonical


@pytest.mark.parametrize("prefix", ["", "Joint_", "joints.", "JointType_", "K4ABT_JOINT_", "pose_world_landmark_"])
def test_a_prefix_hides_no_joint(prefix):
    assert tuple(canonical(prefix + joint) for joint in KINECT_JOINTS) == KINECT_JOINTS
    assert canonical(prefix + "Stylus") == prefix + "Stylus"
