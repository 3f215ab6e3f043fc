"""Stand-ins for three of kinova-ros's messages, with the same fields."""

from genpy.dynamic import generate_dynamic


def _message(name, fields, **parts):
    text = fields + "".join(f"\n{'=' * 80}\nMSG: {part.replace('__', '/')}\n{own}" for part, own in parts.items())
    return generate_dynamic(f"kinova_msgs/{name}", text)[f"kinova_msgs/{name}"]


JointVelocity = _message("JointVelocity", "\n".join(f"float32 joint{n}" for n in range(1, 8)))
SetFingersPositionActionGoal = _message(
    "SetFingersPositionActionGoal",
    "std_msgs/Header header\nactionlib_msgs/GoalID goal_id\nSetFingersPositionGoal goal",
    std_msgs__Header="uint32 seq\ntime stamp\nstring frame_id",
    actionlib_msgs__GoalID="time stamp\nstring id",
    kinova_msgs__SetFingersPositionGoal="FingerPosition fingers",
    kinova_msgs__FingerPosition="float32 finger1\nfloat32 finger2\nfloat32 finger3",
)
SetFingersPositionActionResult = _message(
    "SetFingersPositionActionResult",
    "std_msgs/Header header\nactionlib_msgs/GoalStatus status\nSetFingersPositionResult result",
    std_msgs__Header="uint32 seq\ntime stamp\nstring frame_id",
    actionlib_msgs__GoalStatus="GoalID goal_id\nuint8 status\nstring text",
    actionlib_msgs__GoalID="time stamp\nstring id",
    kinova_msgs__SetFingersPositionResult="FingerPosition fingers",
    kinova_msgs__FingerPosition="float32 finger1\nfloat32 finger2\nfloat32 finger3",
)
assert JointVelocity._md5sum == "bf16c4e5154848a0767d1aaab0a4796b"
