"""Seeded random sequences of commands, faults and frames, against what the cell promises of its arm."""

import math
from contextlib import suppress

import numpy as np
from cells import PATH, letters, make_cell
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from taskprog import TaskprogError
from taskprog.pacing import AuxiliaryJob, Pull, ReadyPose
from taskprog.robot import StopCause
from taskprog.sensors import PushSource

RATE = 10
BRAKING = 1.5  # seconds within which a stopped or held arm is at rest
READY = ReadyPose.teach(letters())
WORKING = letters().cycles()[0].positions[60]
LIVING = {"working": WORKING, "ready": READY.pose}
LIFELESS = {
    "nobody": None,
    "frozen": READY.pose,
    "zeros": 0 * WORKING,
    "huge": 1e200 * WORKING,
    "foot": np.where(np.array(READY.joints)[:, None] == "FootLeft", WORKING, np.nan),
}
TRIGGERS = [[], [READY], [Pull()], [READY, Pull()]]


class CellMachine(RuleBasedStateMachine):
    """`allowed` is the test's own record of whether the arm has been enabled since it was last stopped."""

    @initialize(
        triggers=st.sampled_from(TRIGGERS),
        policy=st.sampled_from(["jit", "linear", "proactive", "reactive"]),
        max_absence=st.sampled_from([3, 8, math.inf]),
        job=st.booleans(),
        objects=st.sampled_from([math.inf, 0, 1]),
        head_start=st.sampled_from([0, 1, 3, 5, 8, 12]),
    )
    def build(self, job, objects, head_start, **options):
        self.source, self.rng = PushSource(READY.joints), np.random.default_rng(0)
        auxiliary = AuxiliaryJob([PATH.pose(0), PATH.pose(0.1)]) if job else None
        self.cell = make_cell(source=self.source, auxiliary=auxiliary, learning=False, **options).connect()
        self.arm, self.arm.objects = self.cell.arm, objects
        self.allowed = self.running = self.asked = False
        self.showing, self.stamp_error = "ready", 0.0
        self.stopped_at = self.ran_at = self.lived_at = -math.inf
        self.resume()
        self.command("next_object")
        self.wait(head_start)

    def teardown(self):
        if hasattr(self, "cell"):
            self.arm.fail(None)
            self.wait(2)
            self.cell.close()

    def note_stop(self):
        if self.allowed:
            self.allowed, self.stopped_at = False, self.cell.clock()
        self.running = self.asked = False

    @rule(name=st.sampled_from(["enable", "start", "pause", "ready", "next_object", "discard_last_cycle"]))
    def command(self, name):
        with suppress(TaskprogError):
            getattr(self.cell, name)()
            self.allowed |= name == "enable"
            self.running = name == "start" or (self.running and name != "pause")
            self.asked |= name == "next_object"
            assert self.allowed or name != "start"

    @precondition(lambda self: self.cell.snapshot.state != "running")
    @rule()
    def resume(self):
        self.command("enable")
        self.command("start")

    @rule(how=st.sampled_from(["cell", "arm", "reconnect", "exception"]), then_start=st.booleans())
    def stop(self, how, then_start):
        if how == "exception":
            self.cell.on_frame = lambda pose, time: 1 / 0
            self.source.push(None)
            with suppress(ZeroDivisionError):
                self.cell.step()
                self.cell.stop()  # the frame came too soon after the last to be read
            self.cell.on_frame = None
        elif how == "reconnect":
            self.arm.fail(None)
            if self.arm.state.phase in ("collecting", "releasing", "detour"):
                self.stop("cell", then_start=False)
                self.wait(0.5)  # a real gripper finishes its stroke while the link is made again
            self.cell.close()
            self.cell.connect()
        else:
            getattr(self, how).stop()
        self.note_stop()
        if then_start:
            self.command("start")

    @rule(fault=st.sampled_from(["link", "feedback", "drop", "hang", "empty", "refill"]))
    def fault(self, fault):
        if fault == "drop":
            self.arm.drop()
        elif fault == "hang":
            self.cell.clock.sleep(0.7)
        elif fault in ("empty", "refill"):
            self.arm.objects = 0 if fault == "empty" else math.inf
        else:
            self.arm.fail(fault)
            self.wait(1, readable=False)
            self.arm.fail(None)
        self.wait(0.2, readable=False)

    @rule(speed=st.sampled_from([0.3, 1.0]), policy=st.sampled_from(["jit", "proactive"]))
    def set(self, speed, policy):
        self.cell.speed, self.cell.policy = speed, policy

    @rule(error=st.sampled_from([0.5, -0.5, 1e6]))
    def step_the_stamps(self, error):
        self.stamp_error += error

    @rule()
    def pull(self):
        self.arm.pull(12)
        self.asked |= (felt := any(isinstance(trigger, Pull) for trigger in self.cell.triggers))
        self.wait(0.5)
        self.arm.pull(0)
        self.asked |= felt  # letting go of it is a change of force too

    @rule(showing=st.sampled_from([*LIVING, *LIVING, *LIFELESS, "silent"]), seconds=st.sampled_from([0.2, 1, 2.5, 5]))
    def show(self, showing, seconds):
        self.showing = showing
        self.wait(seconds)

    @rule(
        lead=st.sampled_from([0.3, 1, 3.5]),
        trouble=st.sampled_from(["pause", "cell", "arm", "frozen", *LIFELESS]),
        after=st.sampled_from([2, 6]),
    )
    def break_into_a_request(self, lead, trouble, after):
        """Single steps seldom add up to trouble that comes while the arm is on its way, so this does it all."""
        self.arm.objects = math.inf
        self.show("working", 0.2)
        self.resume()
        self.command("next_object")
        self.wait(lead)
        if trouble in LIFELESS:
            self.show(trouble, 2.5)
        elif trouble == "pause":
            self.command("pause")
        else:
            self.stop(trouble, then_start=True)
        self.show("working", 0.2)
        self.resume()
        self.wait(after)

    @precondition(lambda self: self.cell.snapshot.state == "paused")
    @rule(how=st.sampled_from(["arm", "cell"]))
    def stop_while_paused(self, how):
        """The pause may be that of an empty grasp, which `start` alone ends."""
        self.arm.objects = math.inf
        self.stop(how, then_start=True)
        self.wait(0.5)

    @rule(seconds=st.sampled_from([0.1, 0.5, 2, 4]))
    def wait(self, seconds, readable=True):
        for _ in range(round(seconds * RATE)):
            before, stamp = self.arm.state, self.cell.clock() + self.stamp_error
            if self.showing in LIVING:
                self.source.push(LIVING[self.showing] + self.rng.normal(0, 0.002, WORKING.shape), stamp)
                self.lived_at = self.cell.clock()
            elif self.showing in LIFELESS:
                self.source.push(LIFELESS[self.showing], stamp)
            self.cell.step()
            self.check(before, self.arm.state, readable)

    def check(self, before, state, readable):
        now, model = self.cell.clock(), self.arm.model
        assert self.allowed or not state.enabled
        if state.cause and state.cause > StopCause.EMPTY_GRASP:
            self.note_stop()
            assert self.cell.snapshot.state != "running" or before.enabled
        if self.running:
            self.ran_at = now
        if not self.running or state.handovers > before.handovers:
            self.asked = False
        if readable and state.velocities.any():
            assert self.allowed or now - self.stopped_at < BRAKING, "it moves without having been enabled"
            assert now - self.ran_at < BRAKING, "it moves without having been started"
            assert now - self.lived_at < BRAKING + 0.5, "it moves for nobody"
        assert (np.abs(state.velocities) <= model.speed).all() and (np.abs(state.joints) <= model.reach).all()
        if readable:
            change = np.abs(state.velocities - before.velocities)
            assert (change <= model.acceleration * max(state.time - before.time, 1 / RATE) * 1.01).all()
        if state.phase == "releasing" and before.phase != "releasing":
            assert self.running and state.at_rest and np.abs(state.joints - PATH.pose(1)).max() < 0.02
            assert self.asked or (READY in self.cell.triggers and now - self.lived_at < 1.2), "nobody wanted it"
        if state.holding and before.holding and state.gripper < before.gripper:
            assert state.at_rest or not readable, "the gripper opens on the way"
            assert np.abs(state.joints - PATH.pose(1)).max() < 0.02


TestCell = CellMachine.TestCase
TestCell.settings = settings(
    max_examples=50,
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
