"""The Kinova driver against a stand-in `kortex_api`, with a test for each fault that users have reported."""

import os
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from firmware import STANDINS, Firmware
from rigs import RealTimeRig, assert_within_limits, wait_for

from taskprog import TaskprogError
from taskprog.live.checkup import check_arm
from taskprog.robot import KinovaArm, Path, SimulatedArm, StopCause, Waypoint, arm_model
from taskprog.robot.drives.kortex import KortexDrive
from taskprog.robot.drives.kortex_session import Login, import_kortex
from taskprog.robot.planner import Demand
from taskprog.robot.route import Route
from taskprog.robot.servo import Servo

GEN3 = arm_model("gen3_7dof")


@pytest.fixture(autouse=True)
def standins(monkeypatch):
    monkeypatch.syspath_prepend(STANDINS)
    yield
    for name in [name for name in sys.modules if name.startswith("kortex_api")]:
        del sys.modules[name]


class Bench:
    """The real servo and driver, in this process and on a simulated clock."""

    def __init__(self):
        self.now = 0.0
        self.firmware = Firmware(clock=lambda: self.now)

    def open(self, model="gen3_7dof", username="admin", password="admin"):
        self.drive = KortexDrive(model, Login("127.0.0.1", self.firmware.port, username, password))
        self.drive.take_control()
        self.drive._session.options.timeout_ms, self.timeout_ms = (
            30_000,
            self.drive._session.options.timeout_ms,
        )  # the machine may be busy

    def start(self, path=None):
        self.open()
        self.servo = Servo(self.drive, self.now)
        path = path or Path.example()
        self.servo.follow(Route(self.drive.model, path.waypoints, path.handovers, path.empty_grasp))
        self.servo.enable()
        return self

    def until(self, condition, steps=lambda: 0.025):
        states = []
        while not states or not condition(states[-1]):
            assert len(states) < 2000, states[-1]
            self.now += steps()
            self.servo.tick(self.now)
            states.append(self.servo.report()[0])
            self.servo.demand(self.now, Demand(1.0, None, 1.0, states[-1].handovers))
        return states

    def comes_to_rest(self):
        self.now += 2
        return not self.firmware.truth().velocities.any()


@pytest.fixture
def bench():
    bench = Bench()
    with bench.firmware:
        yield bench
    if hasattr(bench, "drive"):
        bench.drive.close()


@pytest.fixture
def firmware():
    with Firmware() as firmware:
        yield firmware


def fast(state):
    return np.abs(state.velocities).max() > 0.1


def test_a_speed_holds_until_the_arms_own_short_timeout(bench):
    bench.start().until(fast)
    assert not bench.comes_to_rest()
    bench.firmware.honours_timeout = True
    assert bench.firmware.timeout <= 0.5 and bench.comes_to_rest()


def test_closing_sends_stop(bench):
    bench.start().until(fast)
    bench.drive.close()
    assert [request["name"] for request in bench.firmware.requests[-2:]] == ["Stop", "CloseSession"]
    assert bench.comes_to_rest()


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import collections; collections.MutableMapping", "too old"),
        ("raise TypeError('Descriptors cannot be created directly.')", "too new"),
        ("import google_protobuf_is_missing", "Cannot import"),
    ],
)
def test_import_errors_give_the_commands_that_work(tmp_path, monkeypatch, source, words):
    (tmp_path / "kortex_api.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(TaskprogError, match=f"{words}.*pip install --no-deps .*protobuf==3.20.3 deprecated"):
        import_kortex()


def test_feedback_that_freezes_stops_the_arm_within_a_short_timeout(bench):
    bench.start().until(fast)
    assert bench.timeout_ms <= 200
    bench.drive._session.options.timeout_ms = bench.timeout_ms
    bench.firmware.unanswered.add("RefreshFeedback")
    assert "did not answer in time" in bench.until(lambda s: s.stopped)[-1].stopped
    wait_for(bench.comes_to_rest)
    with pytest.raises(TaskprogError, match="did not answer"):
        bench.servo.enable()


@pytest.mark.parametrize("signed", [False, True])
def test_angles_in_either_convention_cross_both_seams(bench, signed):
    bench.firmware.signed_angles = signed
    collect, stage = (GEN3.home + np.radians([turn, 0, turn, 0, turn, 0, 0]) for turn in (-15, 10))
    collect[2], stage[2] = np.radians(165), np.radians(-170)
    path = Path("gen3_7dof", [Waypoint(collect, "collect"), Waypoint(stage, "stage"), Waypoint(GEN3.home, "handover")])
    states = bench.start(path).until(lambda s: s.at_handover)
    joints = np.degrees([state.joints for state in states])
    assert np.ptp(joints, axis=0) == pytest.approx([25, 0, 25, 0, 25, 0, 0], abs=0.5)
    assert joints[0, 3] == pytest.approx(-130)


def test_no_speeds_are_streamed_while_the_gripper_moves_and_each_move_is_one_command(bench):
    states = bench.start().until(lambda s: s.at_handover)
    assert bench.servo.release()
    states += bench.until(lambda s: s.handovers == 1)
    assert [call["gripper"]["finger"][0]["value"] for call in bench.firmware.calls("SendGripperCommand")] == [1, 0]
    assert max(state.gripper for state in states) == pytest.approx(0.6) and not bench.firmware.gripper_locked
    speeds = [
        [entry["value"] for entry in call["joint_speeds"]] for call in bench.firmware.calls("SendJointSpeedsCommand")
    ]
    assert_within_limits(GEN3, np.radians(speeds), 0.025)


def test_a_locked_gripper_times_out(bench):
    bench.firmware.gripper_locked = True
    state = bench.start().until(lambda s: s.stopped)[-1]
    assert "gripper did not close" in state.stopped and not state.holding
    assert len(bench.firmware.calls("SendGripperCommand")) == 1


@pytest.mark.parametrize("latency", [0.01, 0.05, 0.1])
def test_a_slow_uneven_loop_still_arrives_with_one_base_call_a_tick(bench, latency):
    bench.firmware.drive.latency = latency
    random = np.random.default_rng(0)
    bench.start()
    assert len(bench.firmware.calls("GetActuatorCount")) == 1
    bench.firmware.requests.clear()
    states = bench.until(lambda s: s.at_handover, lambda: random.uniform(0.05, 0.075))
    assert np.abs(GEN3.difference(states[-1].joints, GEN3.home)).max() < 0.01 and bench.now < 7
    assert len(bench.firmware.requests) - len(bench.firmware.calls("RefreshFeedback")) <= len(states)


def test_an_arm_left_in_low_level_mode_is_put_back(bench):
    bench.firmware.servoing_mode, bench.firmware.active_state = 3, 6
    assert bench.start().until(fast)[-1].stopped is None


def test_faults_are_explained_and_never_cleared(bench):
    bench.start().until(fast)
    bench.firmware.active_state = 4
    assert "fault banks read 0x40" in bench.until(lambda s: s.stopped)[-1].stopped and bench.comes_to_rest()
    with pytest.raises(TaskprogError, match="fault state"):
        bench.open()
    assert not bench.firmware.calls("ClearFaults")


def test_a_lost_link_is_reported_and_the_arms_timeout_halts_it(bench):
    bench.firmware.honours_timeout = True
    bench.start().until(fast)
    bench.firmware.hang_up()
    assert "link to the arm" in bench.until(lambda s: s.stopped)[-1].stopped and bench.comes_to_rest()
    bench.drive.close()


@pytest.mark.parametrize(
    ("login", "words"),
    [({"password": "x"}, "password"), ({"username": "x"}, "user name"), ({"model": "gen3_lite"}, "has 7 joints")],
)
def test_a_wrong_login_or_model_is_named(bench, login, words):
    with pytest.raises(TaskprogError, match=words):
        bench.open(**login)


@pytest.mark.parametrize("address", ["", " ", None])
def test_there_is_no_default_address(address):
    with pytest.raises(TaskprogError, match="Give its IP address"):
        KinovaArm(address)


def test_the_stand_in_rejects_what_the_real_client_does(bench):
    bench.open()
    api, base = import_kortex(), bench.drive._base
    with pytest.raises(TypeError):
        base.Stop(api.RouterClientSendOptions())
    with pytest.raises(AttributeError):
        api.JointSpeeds().joint_speeds.add().speed = 1.0
    with pytest.raises(api.KServerException):
        base.SendJointSpeedsCommand(api.JointSpeeds())
    bench.drive.close()
    with pytest.raises(OSError, match="not connected"):
        bench.drive._session._transport.disconnect()


def test_the_arms_own_acceleration_limits_are_kept(bench):
    bench.firmware.soft_accelerations = [1.0] * 4 + [10.0] * 3
    states = bench.start().until(lambda s: s.at_handover or s.stopped)
    assert states[-1].stopped is None
    assert bench.drive.model.acceleration == pytest.approx([1.0] * 4 + [2.5] * 3)
    sent = [[entry["value"] for entry in c["joint_speeds"]] for c in bench.firmware.calls("SendJointSpeedsCommand")]
    assert_within_limits(bench.drive.model, np.radians(sent), 0.025)


@pytest.mark.parametrize("refusal", [{"Stop": 19}, {"GetKinematicSoftLimits": 1}])
def test_a_harmless_refusal_does_not_prevent_a_lap(bench, refusal):
    bench.firmware.refusals = refusal
    assert bench.start().until(lambda s: s.at_handover or s.stopped)[-1].holding


def test_the_emergency_stop_is_named(bench):
    bench.start().until(fast)
    bench.firmware.refusals["SendJointSpeedsCommand"] = 25
    assert "emergency stop" in bench.until(lambda s: s.stopped)[-1].stopped


@pytest.mark.parametrize(
    ("setting", "value", "ready", "words"),
    [
        ("soft_accelerations", [1.0] * 7, True, "40% of full acceleration"),
        ("refusals", {"GetKinematicSoftLimits": 1}, True, "would not tell"),
        ("active_state", 3, False, "started up"),
        ("active_state", 4, False, "fault state"),
        ("active_state", 5, False, "maintenance"),
        ("active_state", 8, False, "another movement"),
        ("cuts_off", "RefreshFeedback", False, "cable"),
    ],
)
def test_the_doctor_calls_ready_only_an_arm_that_can_be_driven(bench, setting, value, ready, words):
    setattr(bench.firmware, setting, value)
    finding = check_arm("127.0.0.1", "gen3_7dof", bench.firmware.port, "admin", "admin")
    assert finding.ready == ready and words in finding.detail
    assert not bench.firmware.calls("Stop") and not bench.firmware.calls("SetServoingMode")


def test_the_clients_spinning_thread_is_a_daemon_and_ends_on_closing(bench):
    bench.start().until(fast)
    bench.firmware.cuts_off = "RefreshFeedback"
    bench.until(lambda s: s.stopped)
    spinner = bench.drive._session._transport.spinner
    assert spinner.daemon and spinner.is_alive()
    bench.drive.close()
    wait_for(lambda: not spinner.is_alive())


# From here on the servo has its own process, and time is real.


def at_rest(firmware):
    return lambda: not firmware.truth().velocities.any()


def test_an_error_on_connecting_reaches_the_caller(firmware):
    arm = KinovaArm("127.0.0.1", port=firmware.port, password="secret")
    with pytest.raises(TaskprogError, match="refused the password"):
        arm.connect()
    assert not arm.connected and "secret" not in repr(arm)


def test_running_a_cell_again_leaves_one_loop(firmware):
    first = RealTimeRig(KinovaArm("127.0.0.1", port=firmware.port)).start()
    first.until(fast, 1.0)
    firmware.soft_limit, evicted = 10.0, []
    first.arm.claim(lambda: evicted.append(True))
    with KinovaArm("127.0.0.1", port=firmware.port) as second:
        assert evicted and not first.arm.connected and first.arm._child.process.poll() is not None
        with pytest.raises(TaskprogError, match="not connected"):
            first.step(1.0)
        assert not second.state.enabled and second.speed == pytest.approx(10 / 50)
        wait_for(at_rest(firmware))


def test_if_the_servo_process_is_killed_stop_is_sent_over_a_new_connection(firmware):
    """The arm's own timeout is off, and no loop runs that could notice."""
    rig = RealTimeRig(KinovaArm("127.0.0.1", port=firmware.port)).start()
    with rig.arm as arm:
        rig.until(fast, 1.0)
        arm._child.process.kill()
        wait_for(lambda: len(firmware.calls("CloseSession")) == 1)
        assert [request["name"] for request in firmware.requests[-3:]] == ["CreateSession", "Stop", "CloseSession"]
        wait_for(at_rest(firmware))
        assert arm.state.cause == StopCause.FAULT and not arm.state.enabled
        with pytest.raises(TaskprogError, match="has ended"):
            arm.enable()
        arm.connect()
        assert arm.state.stopped is None and arm.path is rig.path

        firmware.refusals["Stop"] = 130
        arm._child.process.kill()
        wait_for(lambda: "press the emergency stop" in (arm.state.stopped or ""))
    assert arm._child._standby.process.poll() == 0


@pytest.mark.skipif(sys.platform == "win32", reason="suspends a process with a POSIX signal")
def test_if_the_servo_process_hangs_stop_is_sent_over_a_new_connection(firmware):
    rig = RealTimeRig(KinovaArm("127.0.0.1", port=firmware.port)).start()
    with rig.arm as arm:
        rig.until(fast, 1.0)
        rig.forgiving = False
        arm._child.process.send_signal(signal.SIGSTOP)
        try:
            assert rig.until(lambda s: s.stopped, 1.0).cause == StopCause.FAULT
            wait_for(at_rest(firmware))
        finally:
            arm._child.process.send_signal(signal.SIGCONT)
        assert not arm.settle().enabled


def test_lowered_limits_and_the_arms_own_reach_the_servo_process(firmware):
    firmware.soft_accelerations = [1.0] * 7
    model = replace(GEN3, speed=GEN3.speed / 4)
    rig = RealTimeRig(KinovaArm("127.0.0.1", model, port=firmware.port)).start()
    with rig.arm as arm, SimulatedArm(replace(model, acceleration=1.0, jerk=5.0)) as twin:
        twin.follow(rig.path)
        twin.speed = 1.0
        assert (
            arm.approach == pytest.approx(twin.approach)
            and arm.approach > rig.path.approach > 1.5 * Path.example().approach
        )
        rig.until(lambda s: s.position > 0.15, 1.0)
    sent = [entry["value"] for call in firmware.calls("SendJointSpeedsCommand") for entry in call["joint_speeds"]]
    assert 0.5 * 12.5 < np.abs(sent).max() <= 12.5


def test_a_reply_that_is_cut_off_does_not_hang_closing(firmware):
    with KinovaArm("127.0.0.1", port=firmware.port) as arm:
        firmware.cuts_off = "RefreshFeedback"
        wait_for(lambda: arm.state.stopped)
    assert arm._child.process.returncode == 0  # it ended by itself, and was not killed


SCRIPT = """
import pathlib, signal, sys, time
from taskprog.robot import KinovaArm

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits an ignored one
port, fault = int(sys.argv[1]), pathlib.Path(sys.argv[2])
arm = KinovaArm("127.0.0.1", port=port)
arm.connect()
while not fault.exists():
    if not arm.state.enabled and arm.state.at_rest:
        arm.enable()
    if arm.step(time.monotonic()).enabled:
        arm.move_to(arm.model.home + [3, 0, 0, 0, 0, 0, 0])
        while arm.step(time.monotonic()).enabled and not fault.exists():
            time.sleep(0.02)
if fault.name == "hang":
    sum(range(10**13))  # holds the interpreter's lock, so that no thread of this process runs
raise RuntimeError
"""


@pytest.mark.parametrize("fault", ["kill", "kill-group", "ctrl-c", "hang", "raise"])
def test_the_arm_stops_when_an_unguarded_script_fails(firmware, tmp_path, fault):
    """The arm's own timeout is off and its move would last 16 s, so only the servo process can stop it short."""
    if fault in ("kill-group", "ctrl-c") and sys.platform == "win32":
        pytest.skip("signals a POSIX process group")
    (tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    command = [sys.executable, tmp_path / "script.py", str(firmware.port), tmp_path / fault]
    environment = {**os.environ, "PYTHONPATH": str(STANDINS)}
    script = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL, start_new_session=True)
    try:
        wait_for(lambda: fast(firmware.truth()), 90)
        stops = len(firmware.calls("Stop"))
        if fault == "kill":
            script.kill()
        elif fault in ("kill-group", "ctrl-c"):
            os.killpg(script.pid, signal.SIGINT if fault == "ctrl-c" else signal.SIGKILL)
        else:
            (tmp_path / fault).touch()
        wait_for(lambda: len(firmware.calls("Stop")) > stops)
        wait_for(at_rest(firmware))
        assert firmware.truth().joints[0] < 2.5
    finally:
        script.kill()
        script.wait()
    wait_for(lambda: not firmware.sessions)
