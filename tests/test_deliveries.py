"""Several parts in one cycle: their timing, skipped steps, early requests, empty bins, announcements and files."""

import json
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from cells import PATH, Worker, in_first_cycle, make_cell, started, step_for, step_until, taught

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly
from taskprog.live import Delivery, Setup, read_handovers
from taskprog.live.deliveries import Schedule
from taskprog.pacing import Trigger
from taskprog.robot import STAGING, Path, SimulatedArm, Waypoint
from taskprog.sensors import Replay
from taskprog.tracking.estimate import Estimate


def turned(pick, handover):
    """The example path, with the base turned by so many radians at the bin and at the handover."""
    turns = zip(PATH.waypoints, (pick, 0, handover))
    return Path(PATH.model, [Waypoint(np.add(w.joints, [turn, *[0] * 6]), w.event) for w, turn in turns])


HOUSING = Delivery("housing")
GEAR = Delivery("gear", "small gear", turned(0.3, -0.15))
GREASE = Delivery("grease", "grease", turned(0.45, 0), optional=True)
COVER = Delivery("cover", "cover", turned(0.6, 0.1))
SCREWS = Delivery("screws", "right screws", turned(-0.2, 0))
PARTS = [HOUSING, SCREWS, COVER]


@cache
def gearboxes(take=1, repeats=2, skip=0):
    return assembly(SyntheticPerson(1, take=take, rate=10, dropout=0), repeats=repeats, skip=skip, redo=0)


def library():
    known = tp.TaskLibrary()
    known.learn(gearboxes(take=0, repeats=1).cycles()[0], name="gearbox")
    return known


def assembling(deliveries=PARTS, recording=None, **options):
    options = {"learning": False, "source": Worker(recording or gearboxes()), **options}
    return (in_first_cycle if HOUSING in deliveries else started)(library(), deliveries=deliveries, **options)


def until_handovers(cell, count):
    """The arm's states until so many handovers have been made, in which it must have kept to its limits."""
    states = [cell.arm.state]
    while len(cell.snapshot.handovers) < count:
        states += step_for(cell, 0.1)
        assert cell.snapshot.state == "running" and len(states) < 2500, cell.snapshot.message
    speeds = np.array([state.velocities for state in states])
    assert (np.abs(np.diff(speeds, axis=0)) <= 0.101 * PATH.model.acceleration).all()
    return states


def grips(states, holding):
    return [now.joints for before, now in pairwise(states) if now.holding == holding != before.holding]


def at(delivery, position):
    return (delivery.path or PATH).pose(position)


def test_each_part_comes_from_its_bin_to_its_pose_in_time_and_the_log_says_so(tmp_path):
    heard, log = [], tmp_path / "run.jsonl"
    with assembling(log=log, learning=True) as cell:
        cell.on_offer = lambda offer: heard.append((cell.clock(), offer))
        assert cell.snapshot.parts == {"cover": "next", "screws": "to come", "housing": "to come"}
        states = until_handovers(cell, 3)
        made = cell.snapshot.handovers
        assert cell.library.tasks["gearbox"].count == 2
    order = COVER, SCREWS, HOUSING
    assert [(h.number, h.cycle, h.delivery, h.milestone) for h in made] == [
        (number, 1, each.name, each.milestone) for number, each in enumerate(order, 1)
    ]
    assert np.allclose(grips(states, True), [at(each, 0.5) for each in order], atol=0.01)
    assert np.allclose(grips(states, False), [at(each, 1) for each in order], atol=0.01)
    assert np.mean([h.overall_wait for h in made]) < PATH.approach
    assert [offer and offer.delivery for _, offer in heard] == ["cover", None, "screws", None, "housing", None]
    for (time, offer), handover in zip(heard[::2], made):
        assert time == handover.announced < handover.approached
        assert time + offer.seconds == pytest.approx(handover.arrived, abs=2)
    assert read_handovers(log) == list(made)
    assert tp.read_recording(log).cycles()[0].duration == pytest.approx(made[-1].ready - made[0].started, abs=0.3)


def test_from_an_empty_library_the_milestones_are_learned_without_the_waits_for_a_slow_arm():
    source, cycle = Worker(gearboxes()), gearboxes().cycles()[0]
    with in_first_cycle(source=source, deliveries=PARTS, policy="reactive", speed=0.3) as cell:
        until_handovers(cell, 3)
        assert min(h.user_wait for h in cell.snapshot.handovers) > 3
        (task,) = cell.library.tasks.values()
    true = {name: time - cycle.times[0] for name, time in cycle.milestones if name in ("cover", "right screws")}
    assert task.milestones == pytest.approx(true, abs=0.3) and task.duration == pytest.approx(cycle.duration, abs=0.4)


def test_an_optional_part_is_put_back_when_its_step_is_skipped(tmp_path):
    log = tmp_path / "run.jsonl"
    with assembling([GREASE, SCREWS], gearboxes(skip=1), log=log) as cell:
        step_until(cell, lambda: cell.snapshot.activity == "putting a part back")
        assert not cell.snapshot.ready and cell.snapshot.offer is None
        states = until_handovers(cell, 1)
        step_until(cell, lambda: cell.snapshot.parts == {"grease": "skipped", "screws": "delivered"}, 10)
    assert np.allclose(grips(states, False), [at(GREASE, 0.5), at(SCREWS, 1)], atol=0.01)
    lines = [line for line in map(json.loads, log.read_text().splitlines()) if line.get("type") == "skip"]
    assert [(line["number"], line["delivery"]) for line in lines] == [(1, "grease")]


def test_an_optional_part_is_delivered_when_its_step_is_done():
    with assembling([GREASE]) as cell:
        until_handovers(cell, 1)
        assert cell.snapshot.handovers[0].delivery == "grease"


def test_a_part_that_is_not_optional_makes_way_for_a_later_one_but_is_not_dropped():
    with assembling([Delivery("grease", "grease", GREASE.path), SCREWS], gearboxes(skip=1)) as cell:
        until_handovers(cell, 1)
        step_for(cell, 2)
        assert cell.snapshot.parts == {"screws": "delivered", "grease": "to come"}
        cell.next_object("grease")
        until_handovers(cell, 2)
        assert [(h.cycle, h.delivery) for h in cell.snapshot.handovers] == [(1, "screws"), (1, "grease")]


@pytest.mark.parametrize("seconds", [0, 0.8, 2, 2.6, 3.6, 7])
def test_a_request_for_another_part_at_any_moment_loses_none(seconds):
    with assembling(policy="proactive") as cell:
        step_for(cell, seconds)
        gripped = cell.arm.state.holding or cell.arm.state.phase == "collecting"
        cell.next_object("screws")
        states = until_handovers(cell, 1)
        assert cell.snapshot.parts == {"screws": "delivered", "cover": "skipped", "housing": "next"}
    *returned, given = grips(states, False)
    assert np.allclose(given, at(SCREWS, 1), atol=0.01) and len(returned) == gripped
    assert all(np.allclose(joints, at(COVER, 0.5), atol=0.01) for joints in returned)


@pytest.mark.parametrize("seconds", [0.5, 1.8, 2.9, 3.3, 4])
def test_a_stop_while_a_part_is_put_back_ends_well(seconds):
    with assembling(policy="proactive") as cell:
        step_until(cell, lambda: cell.arm.state.at_handover)
        cell.skip()
        states = step_for(cell, seconds)
        cell.stop()
        states += step_for(cell, 1.5)
        cell.enable()
        cell.start()
        cell.next_object()
        states += until_handovers(cell, 1)
    assert np.allclose(grips(states, False), [at(COVER, 0.5), at(SCREWS, 1)], atol=0.02)


def test_an_early_request_brings_the_next_part_at_once_and_the_cycle_goes_on():
    with assembling() as cell:
        step_for(cell, 6)
        cell.next_object()
        until_handovers(cell, 2)
        early, next_one = cell.snapshot.handovers
    assert early.delivery == "cover" and early.taken - early.started < 9
    assert next_one.cycle == 1 and next_one.overall_wait < 3


@pytest.mark.parametrize("refill", [True, False])
def test_an_empty_bin_pauses_the_cell_and_names_the_part(refill):
    with assembling() as cell:
        cell.arm.objects = 0
        step_until(cell, lambda: cell.snapshot.state == "paused")
        assert "bin of 'cover' is empty" in cell.snapshot.message
        cell.arm.objects = 5
        if not refill:
            cell.skip()
        cell.start()
        cell.next_object()
        states = until_handovers(cell, 1)
        assert cell.snapshot.handovers[0].interrupted
    assert np.allclose(grips(states, True), [at(COVER if refill else SCREWS, 0.5)], atol=0.01)


def test_the_lap_after_a_handover_begins_there_at_full_speed():
    with assembling(policy="proactive") as cell:
        cell.next_object()
        until_handovers(cell, 1)
        states = step_for(cell, SCREWS.path.duration + COVER.path.approach + 1)  # back by way of the staging point
    assert states[-1].at_handover and sum(state.phase == "detour" for state in states) <= 2


def test_an_arm_that_cannot_put_back_keeps_the_part_it_holds():
    arm = SimulatedArm(joints=PATH.pose(0))
    arm.steerable = False
    with assembling(arm=arm) as cell:
        step_until(cell, lambda: cell.arm.state.holding)
        with pytest.raises(tp.TaskprogError, match="cannot put back 'cover'"):
            cell.skip()


def test_the_first_part_cannot_be_skipped_or_passed_over():
    with started(library(), source=Replay(gearboxes()), deliveries=PARTS) as cell:
        for command, words in (
            (cell.skip, "begins a cycle"),
            (lambda: cell.ready("cover"), "No cycle has begun"),
            (lambda: cell.ready("lid"), "housing, screws, cover"),
        ):
            with pytest.raises(tp.TaskprogError, match=words):
                command()


@pytest.mark.parametrize(
    ("deliveries", "words"),
    [
        (lambda: [Delivery("a"), Delivery("b")], "both due to begin a cycle"),
        (lambda: [COVER, Delivery("lid", "cover")], "both due at 'cover'"),
        (lambda: [COVER, Delivery("cover", "pack")], "Two deliveries are named"),
        (lambda: [Delivery("cover", "Cover")], "no milestone 'Cover'. Choose from housing"),
        (lambda: [Delivery("a", optional=True)], "cannot be optional"),
        (lambda: [Delivery("a\n", "cover")], "cannot name a delivery"),
        (lambda: [Delivery("a", PATH)], "cannot name a milestone"),
        (lambda: [Delivery("a", "cover", "path.toml")], "Path.load"),
        (lambda: [Delivery("a", "cover", Path.example("gen3_lite"))], "for a gen3_lite"),
        (lambda: ["cover"], "no delivery"),
    ],
)
def test_bad_deliveries_are_refused(deliveries, words):
    with pytest.raises(tp.TaskprogError, match=words):
        make_cell(library(), deliveries=deliveries())


def test_the_set_up_file_holds_the_deliveries(tmp_path):
    file, parts = tmp_path / "cell.toml", (HOUSING, GREASE, Delivery("screws", "left screws"))
    Setup.of(make_cell(deliveries=parts, notice=1)).save(file)
    again = Setup.load(file).cell(Worker(), SimulatedArm())
    assert again.deliveries == parts and again.notice == 1 and "robot_place" not in file.read_text()
    file.write_text(file.read_text().replace('"collect"', '"colect"', 1))
    with pytest.raises(tp.TaskprogError, match=r"delivery 'grease'.*colect"):
        Setup.load(file)


def test_an_announcement_is_taken_back_by_a_pause_and_a_closed_gate_makes_none():
    heard = []
    with started(taught(), gate=lambda pose, time: False) as cell:
        step_for(cell, 5)
        assert "The gate holds the first object back" in cell.snapshot.message
        cell.next_object()
        step_until(cell, lambda: cell.arm.state.handovers)
        cell.on_offer = heard.append
        step_until(cell, lambda: cell.snapshot.ready)
        assert cell.arm.state.position == STAGING and not heard
        cell.ready()
        step_for(cell, 0.3)
        assert 0 < cell.snapshot.offer.seconds < heard[0].seconds
        cell.pause()
        cell.step()
        assert heard[1:] == [None] and cell.snapshot.offer is None


class Pedal(Trigger):
    down = False

    def ready(self, moment):
        return self.down

    def takes(self, moment):
        return self.down


def test_a_trigger_of_ones_own_calls_the_arm_and_opens_the_gripper_once_for_each_press():
    pedal = Pedal()
    with started(taught(), source=Worker(), triggers=[pedal], policy="reactive") as cell:
        step_for(cell, 11)
        assert "on offer, until the trigger" in cell.snapshot.message
        pedal.down = True
        assert step_for(cell, 10)[-1].handovers == 1 and not cell.snapshot.ready
        pedal.down = False
        cell.step()
        pedal.down = True
        states = step_for(cell, 5)
        (handover,) = cell.snapshot.handovers
    assert handover.user_wait > 2 and np.allclose(grips(states, False), [PATH.pose(1)], atol=0.01)


def test_a_trigger_that_fails_stops_the_arm_and_one_that_defines_nothing_is_refused(tmp_path):
    class Broken(Trigger):
        def ready(self, moment):
            return 1 / 0

    with started(triggers=[Broken()]) as cell:
        assert "does not define takes" in cell.snapshot.message
        with pytest.raises(ZeroDivisionError):
            cell.step()
        assert cell.snapshot.state == "stopped"
        with pytest.raises(tp.TaskprogError, match="Broken cannot be saved"):
            Setup.of(cell).save(tmp_path / "cell.toml")
    with pytest.raises(tp.TaskprogError, match="defines ready or takes"):
        make_cell(triggers=[Trigger()])


def test_a_recorded_pose_is_hidden_from_the_trigger_that_opens_a_real_gripper():
    class Anybody(Trigger):
        def takes(self, moment):
            return moment.offering and np.isfinite(moment.pose).any()

    for simulated in (True, False):
        with started(triggers=[Anybody()]) as cell:
            cell.arm.simulated = simulated
            assert step_for(cell, 7)[-1].handovers == simulated


@pytest.mark.parametrize(
    ("due", "change", "seconds"),
    [(30, 10, 6), (8, 10, 0.5), (30, np.inf, 0.5)],
    ids=["there is time", "the other part is needed soon", "the arm holds nothing"],
)
def test_a_part_is_not_put_back_for_a_passing_doubt_unless_the_trip_cannot_wait(due, change, seconds):
    schedule, until = Schedule(library(), [COVER, SCREWS]), {"cover": 3, "right screws": due}
    schedule.begin()
    doubt = Estimate(0.5, 40, "gearbox", {"gearbox": 1.0}, 0.0, milestones=tuple(until), skipped=("cover",))
    doubt = replace(doubt, _until=lambda name, q: until[name])
    for now in np.arange(0, 10, 0.25):
        schedule.follow(doubt, now, change)
        assert schedule.next == (COVER if now < seconds else SCREWS)
