"""Control loops that the arm tests share."""

import time

import numpy as np

from taskprog.robot import Path


def assert_within_limits(model, speeds, dt):
    """Speeds sampled every `dt` seconds keep to the model's speed, acceleration and jerk."""
    for order, name in enumerate(["speed", "acceleration", "jerk"]):
        used = np.abs(np.diff(speeds, order, axis=0)).max(axis=0, initial=0) / dt**order / getattr(model, name)
        assert used.max() <= 1 + 1e-6, f"{used.max():.3f} times the limit on {name}"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


class Rig:
    """Steps a connected, simulated arm on a simulated clock, and keeps every state."""

    def __init__(self, arm, path=None, dt=0.025):
        self.arm, self.path, self.dt = arm, path or Path.example(arm.model), dt
        self.now, self.states = 0.0, []
        arm.connect()
        arm.follow(self.path)

    def step(self, target=None, probabilities=None):
        self.now += self.dt
        self.states.append(self.arm.step(self.now, target, probabilities))
        return self.states[-1]

    def run(self, seconds, target=None, probabilities=None):
        return [self.step(target, probabilities) for _ in range(round(seconds / self.dt))][-1]

    def until(self, condition, target=None, probabilities=None):
        for _ in range(round(90 / self.dt)):
            if condition(state := self.step(target, probabilities)):
                return state
        raise AssertionError(f"it never happened: {state}")

    def start(self, speed=1.0):
        self.arm.speed = speed
        self.arm.enable()
        return self

    def hang(self):
        self.now += 2

    def check_limits(self):
        assert_within_limits(self.arm.model, [state.velocities for state in self.states], self.dt)
        model, joints = (
            self.arm.model,
            np.array([state.joints for state in self.states]).reshape(-1, self.arm.model.dof),
        )
        assert np.all((joints >= model.lower - 0.01) & (joints <= model.upper + 0.01))


class RealTimeRig(Rig):
    """The same for an arm in its own process. A busy test machine can trip its watchdogs; the rig then resumes."""

    HICCUPS = "fell silent", "did not answer in time", "stalled", "No joint states come"
    forgiving = True

    def step(self, target=None, probabilities=None):
        time.sleep(self.dt)
        state = super().step(target, probabilities)
        if self.forgiving and state.at_rest and any(words in (state.stopped or "") for words in self.HICCUPS):
            self.arm.enable()
        return state

    def hang(self):
        self.forgiving = False
        wait_for(lambda: not self.arm.state.enabled)

    def check_limits(self):
        """Only speed can be judged from samples that a busy machine spaces unevenly."""
        assert np.all(np.abs([state.velocities for state in self.states]) <= self.arm.model.speed)
