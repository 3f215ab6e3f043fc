"""Steps, variants, signals and deliveries on the three real gear assemblies of HA4M, and on edits of them."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from cells import PATH, make_cell
from screen import Screen

import taskprog as tp
from taskprog.evaluation import evaluate, report_shift
from taskprog.evaluation.conditions import rearranged
from taskprog.live import Delivery, Watch
from taskprog.sensors import Replay, SimulatedClock
from taskprog.views import Player

PARTS = ("sun_gear", "cover", "allen_key")


@pytest.fixture(scope="module")
def real(shared):
    return tp.read_recording(min((shared / "long" / "ha4m").glob("*.npz")))


def edited(cycle, *, without=None, swap=(), events=False):
    swap = dict(swap) | {b: a for a, b in dict(swap).items()}
    names = [name for name, _ in cycle.milestones]
    order = [swap.get(name, name) for name in names if name != without]
    result = rearranged(cycle, [names.index(name) for name in order])
    return result.replace(events=result.milestones) if events else result


def test_every_route_finds_the_three_cycles_of_the_unmarked_shift(real, command):
    bare, library = tp.Recording(real.positions, real.times, real.joints), tp.TaskLibrary()
    library.learn(real.cycles()[0], "gears")
    bare.save("bare.npz")
    library.save("gears.taskprog")
    assert command("learn", "bare.npz", "-o", "found.taskprog")[0] == 0
    assert [task.count for task in tp.TaskLibrary.load("found.taskprog").tasks.values()] == [3]
    seconds = np.diff(real.times[real.spans - [0, 1]]).ravel()
    with Player(bare, library) as player:
        screen, ends = Screen(player), []
        for start, stop in real.spans:
            screen.send(screen["Timeline"], x=real.times[(start + stop) // 2] - real.times[0])
            ends.append(player._tracked[1][-1].time - player._tracked[1][0].time)
    assert ends == pytest.approx(seconds, rel=0.15)
    for spans in tp.find_cycles(bare), tp.segment(bare).spans, tp.segment(bare, library).spans:
        assert np.diff(bare.times[spans - [0, 1]]).ravel() == pytest.approx(seconds, rel=0.15)
    with open("watch.jsonl", "w", encoding="utf-8") as file:
        file.write(command("watch", "gears.taskprog", "bare.npz")[1])
    for report in report_shift(bare, library), report_shift("watch.jsonl"):
        assert list(report.cycles["task"]) == ["gears"] * 3
        assert report.cycles["seconds"].to_numpy() == pytest.approx(seconds, rel=0.15)
    assert len(json.loads(command("shift", "bare.npz", "--library", "gears.taskprog", "--json")[1])["cycles"]) == 3


@pytest.mark.parametrize("tested", range(3))
@pytest.mark.parametrize("variant", ["closed", "open"])
def test_the_right_variant_leads_once_the_step_after_the_cover_has_begun(real, tested, variant):
    cycle, closed, opened = (real.cycles()[(tested + n) % 3] for n in range(3))
    library = tp.TaskLibrary()
    library.learn(closed, "closed")
    library.learn(edited(opened, without="cover"), "open")
    cycle = edited(cycle, without="cover" if variant == "open" else None)
    seen = np.searchsorted(cycle.times, dict(cycle.milestones)["screws"] + 3)
    *_, estimate = tp.Tracker(library).follow(cycle.cut(0, seen))
    assert estimate.task == variant and estimate.chance("cover") < 0.2


def test_track_prints_the_step_under_way_with_two_steps_swapped(real, command):
    real.cycles()[0].save("lesson.npz")
    swapped = edited(real.cycles()[1], swap={"sun_gear": "ring_bear"})
    swapped.replace(spans=[(0, len(swapped))], milestones=()).save("swapped.npz")
    assert command("learn", "lesson.npz", "-o", "gears.taskprog")[0] == 0
    named = pd.read_csv(io.StringIO(command("track", "gears.taskprog", "swapped.npz")[1]))["step"]
    names, starts = zip(*swapped.milestones)
    assert np.mean(named == np.array(names)[np.searchsorted(starts, swapped.times, "right") - 1]) > 0.75


def test_noise_does_no_harm_and_with_events_every_cut_out_step_is_caught(real):
    options = {"protocol": "long", "methods": "bayes", "jobs": 1, "progress": False}
    table = evaluate(real, conditions=["same", "noise", "events"], **options).summary().xs("bayes", level="method")
    assert table["on_time"]["noise"] >= table["on_time"]["same"] - 3
    assert table.loc["events", ["caught", "invented", "false"]].tolist() == [100, 0, 0]


def waits(lessons, cycle):
    """The person's wait for each part, in one cycle."""
    library = tp.TaskLibrary()
    for lesson in lessons:
        library.learn(lesson, "gears")
    source = Replay(cycle.replace(spans=[(0, len(cycle))]), wait=True)
    options = {"deliveries": [Delivery(name, name) for name in PARTS], "learning": False, "max_absence": np.inf}
    with make_cell(library, source=source, path=PATH.timed(6, 2), **options) as cell:
        made = {handover.delivery: handover.user_wait for handover in cell.run(200, handovers=len(PARTS))}
    return np.array([made[name] for name in PARTS])


def waits_in_two_orders(real, events):
    """With one order taught, and with two; each for a cycle in either order."""
    second = {"join_blocks": "screws", "cover": "allen_key"}  # so a step shows the order before either part is due
    orders = [[edited(cycle, swap=swap, events=events) for cycle in real.cycles()] for swap in ({}, second)]
    one = [waits(order[:2], order[2]) for order in orders]
    return np.array(one), np.array([waits([orders[0][0], orders[1][1]], order[2]) for order in orders])


def test_with_events_a_second_order_costs_no_part_more_than_a_second(real):
    one, two = waits_in_two_orders(real, events=True)
    assert (two - one).max() <= 1, (one, two)


def test_a_watch_raises_no_alarm_for_complete_cycles_with_one_arm_out_of_view(real):
    library, alarms, positions = tp.TaskLibrary(), [], real.positions.copy()
    library.learn(real.cycles()[0], "gears")
    positions[:, ["Left" in joint for joint in real.joints]] = np.nan
    source = Replay(tp.Recording(positions, real.times, real.joints))
    Watch(source, library, clock=SimulatedClock(), on_skipped=lambda _, name: alarms.append(name)).run()
    assert alarms == []


def test_a_cycle_that_is_broken_by_an_absence_does_not_hide_the_others(real):
    positions = real.positions.copy()
    positions[3500:3800] = np.nan
    spans = tp.segment(tp.Recording(positions, real.times, real.joints)).spans
    assert spans == pytest.approx(real.spans[[0, 2]], abs=150)


@pytest.mark.parametrize("seconds", [226, 240])
def test_a_cycle_that_is_still_under_way_is_not_found(real, seconds):
    so_far = real.times < seconds
    found = tp.segment(tp.Recording(real.positions[so_far], real.times[so_far], real.joints), ongoing=True)
    assert len(found.spans) == 2
