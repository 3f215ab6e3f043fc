"""A cockpit on an open page, whose cell is on a simulated clock and moves only when the test says so."""

from functools import cache

import numpy as np
from screen import Screen, parts, wait_for

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen
from taskprog.robot import Path, SimulatedArm
from taskprog.sensors import Replay, SimulatedClock
from taskprog.views import Cockpit
from taskprog.views.cockpit.path_editor import Jog


@cache
def shift():
    """Short cycles of one task."""
    return kitchen(SyntheticPerson(1, rate=10, dropout=0), tasks=["counter_handover"], repeats=12)


def taught(file=None, **options):
    library = tp.TaskLibrary()
    library.learn(shift().cycles()[-1], name="serve", **options)
    if file:
        library.save(file)
    return library


def devices():
    """The arguments that put a cockpit or a model on a simulated clock."""
    source, arm = Replay(shift(), wait=True, loop=True), SimulatedArm(joints=Path.example().pose(0))
    return {"source": source, "arm": arm, "clock": SimulatedClock(), "rate": 10, "speed": 1.0}


class Bench(Screen):
    def __init__(self, library=None, patience=10, **options):
        parts = options if hasattr(library, "snapshot") else devices() | options
        super().__init__(Cockpit(library, patience=patience, **parts))
        self.view._page._rate = 10  # Frames compete with the test for the interpreter.
        self.open_page()

    def __enter__(self):
        self.click("Connect")
        self.see("gen3_7dof: connected")
        return self

    def __exit__(self, *_):
        self.view.close()

    @property
    def cell(self):
        return self.view.cell

    @property
    def jog(self):
        return next(part for part in parts(self.view.widget) if isinstance(part, Jog))

    @property
    def listed(self):
        return list(self.view._editor._list.options)

    def advance(self, seconds):
        for _ in range(round(10 * seconds)):
            self.cell.step()

    def until(self, condition):
        """Advance until the condition holds of the cell's snapshot."""
        wait_for(lambda: any(self.cell.step() or condition(self.cell.snapshot) for _ in range(50)))

    def hand_over(self, count=1):
        count += len(self.cell.snapshot.handovers)
        self.until(lambda now: len(now.handovers) == count)

    def set_moving(self):
        self.click("Enable", "Start")
        self.until(lambda _: np.abs(self.cell.arm.state.velocities).max() > 0.1)

    def assert_stopped(self):
        wait_for(lambda: self.cell.snapshot.state == "stopped")
        self.advance(2)
        assert self.cell.arm.state.at_rest
        assert not self.cell.arm.state.enabled

    def capture_collect(self, degrees):
        self.send(self.jog, joint=0, degrees=degrees)
        self.click("Capture collect")
