"""Simulated cells that the tests of the live loop share."""

from functools import cache

import numpy as np

from taskprog import TaskLibrary
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.live import Cell
from taskprog.robot import Path, SimulatedArm
from taskprog.sensors import Frame, Replay, SimulatedClock

PATH = Path.example()


@cache
def letters(seed=1, repeats=4):
    """Junk letters of about 14 s each, seen at 10 Hz."""
    return mailroom(SyntheticPerson(seed, rate=10, dropout=0), tasks=["junk"], repeats=repeats)


def taught():
    library = TaskLibrary()
    library.learn(letters().cycles()[0], name="junk")
    return library


class Worker(Replay):
    """A person who waits for the robot, and a sensor that can lose them (`hidden`) or fall silent (`unplugged`)."""

    hidden = unplugged = False

    def __init__(self, recording=None):
        super().__init__(letters() if recording is None else recording, wait=True, loop=True)

    def _poll(self):
        frames = super()._poll()
        return [] if self.unplugged else [Frame(f.time, f.pose * np.nan) if self.hidden else f for f in frames]


def make_cell(library=None, *, source=None, arm=None, path=PATH, **options):
    arm = arm or SimulatedArm(path.model, joints=path.pose(0))
    options = {"speed": 1.0, "clock": SimulatedClock(), "rate": 10, **options}
    return Cell(source or Worker(), arm, path, library, **options)


def started(library=None, **options):
    cell = make_cell(library, **options).connect()
    cell.enable()
    cell.start()
    return cell


def step_for(cell, seconds):
    """The arm's state after each tick."""
    end, states = cell.clock() + seconds - 1e-6, []
    while cell.clock() < end:
        cell.step()
        states.append(cell.arm.state)
    return states


def step_until(cell, condition, seconds=300):
    end = cell.clock() + seconds
    while not condition():
        assert cell.clock() < end, f"it never happened: {cell.snapshot.state}, {cell.snapshot.message!r}"
        cell.step()


def in_first_cycle(library=None, **options):
    """A running cell whose person has just taken the first object."""
    cell = started(library, **options)
    if cell.triggers or cell.source.waiting is None:
        cell.next_object()
    step_until(cell, lambda: cell.arm.state.handovers == 1)
    return cell


def assert_stays_at_rest(cell, seconds=3):
    step_for(cell, 1.5)
    joints = cell.arm.state.joints
    assert all(state.at_rest and np.array_equal(state.joints, joints) for state in step_for(cell, seconds))
