"""The monitor, and the gate and the callback in a simulated cell."""

import numpy as np
import pytest

from taskprog import Recording, TaskprogError
from taskprog.datasets import mailroom
from taskprog.intent import AttentionGate, GiveWatcher, IntentMonitor, PatternClassifier, cut_windows, synthetic_dyads
from taskprog.live import RobotPlace, simulated_cell
from taskprog.sensors import SimulatedClock

SHOULDERS, ROBOT = ["ShoulderLeft", "ShoulderRight"], RobotPlace().position
FACING, SIDEWAYS, NOBODY = [[-0.2, 0, 2], [0.2, 0, 2]], [[0, 0, 1.8], [0, 0, 2.2]], np.full((2, 3), np.nan)


def trained(*channels):
    windows = cut_windows(synthetic_dyads(15)).select(channels)
    return PatternClassifier(channels).fit(windows.X, windows.y, groups=windows.groups)


@pytest.fixture(scope="module")
def model():
    return trained("giver_orientation", "distance")


def play(hook, *script, rate=30):
    """A hook's answers to (pose, seconds) parts."""
    poses = [pose for pose, seconds in script for _ in range(round(seconds * rate))]
    return np.array([hook(pose, 1000 + i / rate) for i, pose in enumerate(poses)])


def test_the_monitor_gives_what_the_model_says_of_the_last_window(model):
    table, monitor = synthetic_dyads(1, seed=4)[0].table.iloc[:80], IntentMonitor(model)
    stream = [monitor.update(step) for step in table.to_dict("records")]
    codes = table[list(model.channels_)].to_numpy()
    windows = [codes[end - 30 : end] for end in range(30, 81)]
    assert stream[29:] == pytest.approx(model.predict_proba(windows)[:, 0], abs=1e-3)
    monitor.reset()
    assert monitor.update(table.iloc[0]) == stream[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: IntentMonitor(model, "take"), "no class 'take'"),
        (lambda model: IntentMonitor(PatternClassifier()), "not fitted"),
        (lambda model: IntentMonitor(model).update({"distance": "near"}), "needs giver_orientation"),
        (lambda model: IntentMonitor(model).update({"giver_orientation": None, "distance": "close"}), "'close'"),
        (lambda model: GiveWatcher(model, SHOULDERS, ROBOT, print, threshold=50), "threshold is 50"),
        (lambda model: AttentionGate(SHOULDERS, ROBOT, within=60), "radians"),
        (lambda model: AttentionGate(SHOULDERS, ROBOT)(np.zeros((25, 3)), 0), "2 joints"),
    ],
)
def test_misuse_is_named(model, call, message):
    with pytest.raises(TaskprogError, match=message):
        call(model)


def test_the_gate_ignores_a_turn_past_and_shuts_on_nobody():
    gate = AttentionGate(SHOULDERS, (0, 0, 0))
    assert not play(gate, (SIDEWAYS, 1), (FACING, 0.2), (SIDEWAYS, 1), (NOBODY, 1)).any()
    answers = play(gate, (FACING, 1), (SIDEWAYS, 0.5), (FACING, 0.5), (NOBODY, 2))
    assert np.flatnonzero(np.diff(answers)) / 30 == pytest.approx([0.3, 3], abs=0.1)


@pytest.mark.parametrize("rate", [7, 30, 120])
def test_the_watcher_calls_once_a_turn_at_any_frame_rate(model, rate):
    calls = []
    watcher = GiveWatcher(model, SHOULDERS, (0, 0, 0), lambda time, _: calls.append(time - 1000))
    play(watcher, (NOBODY, 1), (SIDEWAYS, 4), (FACING, 1), (SIDEWAYS, 4), (FACING, 5), rate=rate)
    assert calls == pytest.approx([5.4, 10.4], abs=0.45)


def test_the_watcher_takes_other_channels_from_extra():
    model, calls = trained("giver_orientation", "giver_hand"), []
    with pytest.raises(TaskprogError, match="needs giver_hand"):
        GiveWatcher(model, SHOULDERS, ROBOT, print)
    for hand in ("empty", "full"):
        extra = {"giver_hand": hand}.copy
        watcher = GiveWatcher(model, SHOULDERS, (0, 0, 0), lambda *_, hand=hand: calls.append(hand), extra=extra)
        play(watcher, (SIDEWAYS, 4), (FACING, 1))
    assert calls == ["full"]


@pytest.fixture(scope="module")
def worker():
    """A synthetic person who works turned from the robot, and turns back in the cycle's last two seconds."""
    cycle = mailroom(tasks=["normal"]).cycles()[0]
    angle = np.interp(
        cycle.times[-1] - cycle.times, [1, 2, cycle.duration - 2, cycle.duration - 1], [-0.5, 0.8, 0.8, -0.5]
    )
    floor = (cycle.positions[..., 0] + 1j * (cycle.positions[..., 2] - 2.2)) * np.exp(1j * angle)[:, None]
    positions = np.stack([floor.real, cycle.positions[..., 1], floor.imag + 2.2], axis=2)
    return Recording(positions, cycle.times, cycle.joints, cycle.spans)


def run(worker, **hooks):
    options = {"policy": "proactive", "clock": SimulatedClock(), "rate": 10, "learning": False}
    with simulated_cell(None, worker, **options, **hooks) as cell:
        return cell.run(seconds=70, handovers=2)


def test_the_gate_holds_the_approach_until_the_person_turns(worker):
    free, gated = run(worker), run(worker, gate=AttentionGate(worker.joints, ROBOT))
    assert len(free) == len(gated) == 2
    assert all(handover.arrived < handover.ready - 8 for handover in free)
    assert all(-1.5 < handover.arrived - handover.ready < 4 for handover in gated)


def test_the_arm_never_comes_to_someone_who_does_not_attend(worker):
    assert run(worker, gate=AttentionGate(worker.joints, (0, 0, 9))) == ()


def test_the_callback_fires_in_the_cell_as_the_person_turns(model, worker):
    calls = []
    handovers = run(worker, on_frame=GiveWatcher(model, worker.joints, ROBOT, lambda time, _: calls.append(time)))
    assert calls == pytest.approx([handover.ready - 1.2 for handover in handovers], abs=0.7)
