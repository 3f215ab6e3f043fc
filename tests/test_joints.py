import pytest

from taskprog.motion.joints import KINECT_JOINTS, canonical


@pytest.mark.parametrize("prefix", ["", "Joint_", "joints.", "JointType_", "K4ABT_JOINT_", "pose_world_landmark_"])
def test_a_prefix_hides_no_joint(prefix):
    assert tuple(canonical(prefix + joint) for joint in KINECT_JOINTS) == KINECT_JOINTS
    assert canonical(prefix + "Stylus") == prefix + "Stylus"


def test_coco_and_openpose_names_map_to_ours():
    parts = ["Eye", "Ear", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle", "Heel", "BigToe", "SmallToe"]
    for part in parts:
        for side in ("Left", "Right"):
            assert canonical(f"{side}_{part}".lower()) == canonical(side[0] + part) == part + side
    assert [canonical(name) for name in ("nose", "Neck", "MidHip")] == ["Nose", "Neck", "SpineBase"]
