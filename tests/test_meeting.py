"""Calibrating, reaching for the hand and slowing near the person, in a simulated cell."""

import numpy as np
import pytest
from cells import PATH, letters, make_cell, step_for, step_until, taught
from rigs import assert_within_limits

from taskprog import TaskprogError
from taskprog.live import RobotPlace, Setup
from taskprog.pacing import Reaching, Slowing
from taskprog.pacing.separation import distance
from taskprog.robot import SimulatedArm
from taskprog.sensors import Frame, Replay, Source

TRUE = RobotPlace((0.4, -0.3, 1.8), 2.0, (0.1, -0.05), residual=0.005)
MODEL, TIP = PATH.model, PATH.model.links(PATH.pose(1))[-1]


class Stander(Source):
    """Stands at `body` with the right hand at `hand`, both in the arm's frame. None hides the hand."""

    def __init__(self, body=(2.5, 0, 0.4), hand=None):
        super().__init__(["Head", "Neck", "SpineBase", "HandLeft", "HandRight"])
        self.body, self.hand, self._rng = np.array(body, dtype=float), hand, np.random.default_rng(0)

    @property
    def points(self):
        trunk = self.body + np.array([[0, 0, 0.5], [0, 0, 0.3], [0, 0, -0.2], [0.2, 0.3, -0.2]])
        return np.vstack([trunk, np.full(3, np.nan) if self.hand is None else self.hand])

    def _poll(self):
        return [Frame(self.clock(), TRUE.to_camera(self.points) + self._rng.normal(0, 0.002, (5, 3)))]


def hand_over(person, **options):
    """The cell, and the arm's states until it lets go of the first object."""
    cell = make_cell(source=person, robot_place=TRUE, rate=40, **options).connect()
    cell.enable()
    cell.start()
    cell.next_object()
    states = []
    step_until(cell, lambda: states.append(cell.arm.state) or cell.arm.state.phase == "releasing")
    assert_within_limits(MODEL, [state.velocities for state in states], 1 / 40)
    return cell, states


def test_a_few_touches_find_the_robots_place(tmp_path):
    person = Stander()
    with make_cell(source=person) as cell:
        assert cell.robot_place.residual is None
        for turn, lift in (0, 0), (0.7, 0.3), (-0.6, 0.2), (0.1, -0.5), (0.4, 0.6):
            cell.arm.place(MODEL.home + np.r_[turn, lift, np.zeros(5)])
            person.hand = MODEL.links(cell.arm.state.joints)[-1]
            step_for(cell, 0.1)
            if turn == 0.7:
                with pytest.raises(TaskprogError, match="needs 4 touches"):
                    cell.calibrate()
            step_for(cell, 0.6)
            cell.touch()
        place = cell.calibrate()
        assert 0 < place.residual < 0.01 and np.allclose(place.to_camera([0, 0, 0]), TRUE.position, atol=0.015)
        cell.reaching, cell.slowing = Reaching.around(PATH, 0.2), Slowing()
        Setup.of(cell).save(tmp_path / "cell.toml")
    again = Setup.load(tmp_path / "cell.toml")
    assert (again.robot_place, again.reaching, again.slowing) == (place, cell.reaching, cell.slowing)


@pytest.mark.parametrize(
    ("offset", "stretch"), [((0.25, 0.1, 0), 0.169), ((0.29, 0, 0), 0.19), (None, 0), ((0.9, 0, 0), 0)]
)
def test_the_arm_stops_short_of_an_offered_hand_inside_its_region(offset, stretch):
    region = Reaching.around(PATH, 0.2)
    cell, states = hand_over(Stander(hand=offset and TIP + offset), reaching=region)
    tools = np.array([MODEL.tool(state.joints) for state in states if state.position >= 1])
    assert np.linalg.norm(tools[-1, :3, 3] - TIP) == pytest.approx(stretch, abs=0.015)
    assert np.allclose(tools[:, :3, :3], MODEL.tool(PATH.pose(1))[:3, :3], atol=0.03)
    assert region.outside(tools[:, :3, 3]).max() < 0.005
    cell.close()


def test_the_arm_creeps_beside_a_person_and_not_far_from_one():
    slowing, seconds = Slowing(), {}
    for x in (3.5, 0.9):
        person = Stander((x, 0, 0.4))
        cell, states = hand_over(person, slowing=slowing)
        links = np.array([MODEL.links(state.joints) for state in states])
        speeds, seconds[x] = 40 * np.linalg.norm(np.diff(links, axis=0), axis=2).max(axis=1), len(states) / 40
        close = distance(links[1:], person.points[:4]) < 0.45
        assert close.any() == (x < 1) and speeds[close].max(initial=0) <= 1.05 * slowing.creep < speeds.max() + (x < 1)
        cell.close()
    assert seconds[0.9] > 1.5 * seconds[3.5]


def test_pacing_allows_for_the_slowing():
    waits = {}
    for slowing in (None, Slowing()):
        with make_cell(taught(), robot_place=RobotPlace(residual=0.01), slowing=slowing, learning=False) as cell:
            (handover,) = cell.run(handovers=1)
        waits[slowing] = handover.ready - handover.approached, handover.crossing
    assert waits[Slowing()][1] > waits[None][1] + 0.3 and waits[Slowing()][0] > waits[None][0]


@pytest.mark.parametrize("option", [{"slowing": Slowing()}, {"reaching": Reaching.around(PATH, 0.2)}])
def test_both_are_refused_without_a_calibration_or_a_place_in_the_room(option):
    with pytest.raises(TaskprogError, match="needs a calibration"):
        make_cell(**option)
    webcam = Stander()
    webcam.located = False
    with pytest.raises(TaskprogError, match="where the person is in the room"):
        make_cell(source=webcam, robot_place=TRUE, **option)
    real = SimulatedArm()
    real.simulated = False
    with pytest.raises(TaskprogError, match="live source"):
        make_cell(source=Replay(letters()), arm=real, clock=None, robot_place=TRUE, **option)
