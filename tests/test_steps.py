"""The step model: other orders, skipped steps, variants, events and signals, on synthetic gearboxes."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from screen import Screen

import taskprog as tp
from taskprog.datasets import SyntheticPerson, assembly
from taskprog.evaluation import report_shift
from taskprog.live import Watch
from taskprog.live.counter import CycleCounter
from taskprog.modeling.library.jobs import jobs_of
from taskprog.sensors import Replay, SimulatedClock

STEPS = [name for name, _ in assembly(0, skip=0, redo=0).milestones]
WITHOUT_COVER = [name for name in STEPS if name != "cover"]
SWAPPED = [{"cover": "grease", "grease": "cover"}.get(name, name) for name in STEPS]


@cache
def usual(take, person=0):
    return assembly(SyntheticPerson(person, take=take, rate=10, dropout=0), skip=0, redo=0).cycles()[0]


def gearbox(take, steps=STEPS, *, events=False, person=0, **signals):
    """A cycle with its steps in this order. Each of `signals` gives the values for so many frames."""
    cycle = usual(take, person)
    edges = np.searchsorted(cycle.times, [time for _, time in cycle.milestones])
    parts = [np.split(cycle.positions, edges[1:])[STEPS.index(name)] for name in steps]
    positions = np.concatenate(parts)
    times = np.arange(len(positions)) / 10
    marks = list(zip(steps, times[np.cumsum([0, *map(len, parts[:-1])])]))
    signals = {name: make(len(times)) for name, make in signals.items()}
    return tp.Recording(positions, times, cycle.joints, milestones=marks, events=marks * events, signals=signals)


def taught(*cycles):
    library = tp.TaskLibrary()
    for cycle in cycles:
        library.learn(cycle, "gearbox")
    return library


def follow(library, cycle, task=None, **options):
    tracker, estimates = tp.Tracker(library, **options), []
    tracker.reset(task)
    for frame, time in enumerate(cycle.times):
        events = [name for name, at in cycle.events if at == time]
        signals = {name: values[frame] for name, values in cycle.signals.items()}
        estimates.append(tracker.update(cycle.positions[frame], time, signals, events))
    return estimates


def frame_of(cycle, step, after=0.0):
    return np.searchsorted(cycle.times, dict(cycle.milestones)[step] + after)


def named_rightly(cycle, estimates):
    names, times = zip(*cycle.milestones)
    return np.mean(np.array(names)[np.searchsorted(times, cycle.times, "right") - 1] == [e.step for e in estimates])


def test_each_step_is_named_and_then_done():
    estimates = follow(taught(gearbox(0)), cycle := gearbox(1))
    assert named_rightly(cycle, estimates) > 0.85
    assert set(estimates[-1].done) == set(STEPS) and not any(e.skipped for e in estimates)
    early = estimates[frame_of(cycle, "cover", -3)].to_dict()
    assert "cover" not in early["done"] and early["chance"]["cover"] > 0.8 and early["until"]["cover"] > 0


@pytest.mark.parametrize("events", [False, True])
def test_a_step_that_is_left_out_is_skipped_and_never_done(events):
    estimates = follow(taught(gearbox(0, events=events)), gearbox(1, WITHOUT_COVER, events=events))
    assert not any("cover" in e.done for e in estimates) and estimates[-1].skipped == ("cover",)


@pytest.mark.parametrize("method", ["rpknn", "knn", "clock"])
def test_a_method_that_knows_only_progress_calls_nothing_done(method):
    estimates = follow(taught(gearbox(0)), gearbox(1), method=method)
    assert len({e.step for e in estimates}) > 4 and not any(e.done or e.skipped for e in estimates)


def test_a_postponed_step_is_still_to_come_when_both_orders_were_taught():
    library = taught(gearbox(0), gearbox(2, SWAPPED))
    estimates = follow(library, cycle := gearbox(1, SWAPPED))
    postponed = max("cover", "grease", key=SWAPPED.index)
    assert all(e.until(postponed) > 0 and postponed not in e.done for e in estimates[: frame_of(cycle, postponed, -1)])
    assert named_rightly(cycle, estimates) > 0.8


def test_the_variant_without_a_step_leads_once_the_next_step_has_begun():
    library, after = tp.TaskLibrary(), STEPS[STEPS.index("cover") + 1]
    library.learn(gearbox(0), "closed")
    library.learn(gearbox(2, WITHOUT_COVER), "open")
    cycle = gearbox(1, WITHOUT_COVER)
    later = follow(library, cycle)[frame_of(cycle, after, 3)]
    assert later.task == "open" and later.chance("cover") < 0.2
    assert follow(library, cycle, "open")[5].chance("cover") < 0.2 < follow(library, cycle, "closed")[5].chance("cover")


def test_another_persons_cycle_is_the_same_job_with_its_steps():
    library, cycle = taught(gearbox(0)), gearbox(0, person=3)
    assert not library.learn(tp.Recording(cycle.positions, cycle.times, cycle.joints)).is_new
    assert list(library.tasks["gearbox"].milestones) == STEPS


def test_an_event_settles_its_step_at_once_and_a_stray_one_derails_nothing():
    library, cycle = taught(gearbox(0, events=True)), gearbox(1, SWAPPED, events=True)
    estimates = follow(library, cycle)
    assert all(estimates[frame_of(cycle, name)].step == name for name in STEPS)
    doubled = [(name, cycle.times[frame_of(cycle, name) + 3]) for name in STEPS]
    noisy = cycle.replace(events=[*cycle.events, *doubled, ("door", cycle.times[100])])
    assert named_rightly(cycle, follow(library, noisy)) > named_rightly(cycle, estimates) - 0.03


@pytest.mark.parametrize("live", ["noise", "flat", "missing"])
def test_a_signal_that_says_nothing_does_no_harm(live):
    def noise(frames):
        return np.random.default_rng(frames).normal(0, 300, (frames, 6))

    later = {"noise": noise, "flat": lambda n: np.zeros((n, 6)), "missing": lambda n: np.full((n, 6), np.nan)}[live]
    with_it = follow(taught(gearbox(0, hum=noise)), cycle := gearbox(1, hum=later))
    assert named_rightly(cycle, with_it) > named_rightly(cycle, follow(taught(gearbox(0)), gearbox(1))) - 0.04


@pytest.mark.parametrize("examples", [1, 3])
def test_a_signal_that_drifts_counts_for_little_and_one_that_repeats_earns_its_share(examples):
    def cycle(take):
        made, rng = gearbox(take), np.random.default_rng(take)
        height = made.positions[:, made.joints.index("WristRight")]
        return made.replace(signals={"drift": rng.normal(size=(len(made), 3)).cumsum(axis=0), "tool": height})

    model = jobs_of([*taught(*map(cycle, range(examples))).tasks.values()])[0].model
    drift, tool = model.shares[-6:].reshape(2, 3).sum(axis=1)
    assert drift < 0.04 and (tool > 0.2 if examples > 1 else drift + tool < 0.06)


def test_signals_are_followed_beside_a_skeleton_that_stands_still():
    def seated(take):
        cycle, pose = worn(take), usual(0).positions[0]
        jitter = np.random.default_rng(take).normal(0, 0.002, (len(cycle), *pose.shape))
        return cycle.replace(positions=pose + jitter, joints=usual(0).joints)

    assert named_rightly(seated(1), follow(taught(seated(0)), seated(1))) > 0.8


def test_the_inspector_says_how_much_each_signal_counts():
    noise = np.random.default_rng(0).normal
    library = taught(gearbox(0, hum=lambda n: noise(size=n), torque=lambda n: np.sin(np.arange(n) / 5)))
    assert re.search(r"joints \d\d%, hum 0%, torque [1-9]", Screen(tp.views.Inspector(library, panel="graph")).words)


def worn(take, signal="wrists", spell=None):
    """A gearbox as worn sensors see it; and with `spell`, a PLC that names each step so."""
    cycle = gearbox(take)
    wrists = cycle.positions[:, [cycle.joints.index("WristLeft"), cycle.joints.index("WristRight")]]
    signals, events = {signal: 1000 * wrists.reshape(-1, 6)}, [(spell(n), t) for n, t in cycle.milestones if spell]
    return tp.Recording(None, cycle.times, signals=signals, events=events, milestones=cycle.milestones)


@pytest.mark.parametrize("spell", [None, str.upper])
def test_the_letter_case_of_signals_and_events_makes_no_difference(spell):
    plain, other = worn(1, spell=spell and str.lower), worn(1, "Wrists", spell and str.title)
    mine, theirs = taught(worn(0, spell=spell and str.lower)), taught(worn(0, "WRISTS", spell))
    assert [e.to_dict() for e in follow(mine, plain)] == [e.to_dict() for e in follow(theirs, other)]
    assert tp.segment(other.replace(milestones=()), theirs).labels == ("gearbox",)
    assert not theirs.learn(other).is_new and theirs.forget(other) and theirs.forget(worn(0, "WRISTS", spell))


@pytest.mark.parametrize(
    "use",
    [
        lambda library, cycle: list(tp.Tracker(library).follow(cycle)),
        lambda library, cycle: library.learn(cycle),
        lambda library, cycle: tp.segment(cycle, library),
        lambda library, cycle: Watch(Replay(cycle), library),
    ],
)
def test_a_library_of_signals_refuses_a_recording_that_has_none_of_them(use):
    for cycle, given in (worn(1, "ankles"), "ankles"), (gearbox(1), "none"):
        with pytest.raises(tp.TaskprogError, match=f"taught with: wrists. Here there is: {given}"):
            use(taught(worn(0)), cycle)


@pytest.mark.parametrize("junk", ["noise", "counters"])
def test_cycles_are_found_in_signals_beside_those_that_say_nothing(junk):
    wrists = np.concatenate([worn(take).signals["wrists"] for take in range(4)])
    times, rng = np.arange(len(wrists)) / 10, np.random.default_rng(0)
    other = rng.normal(size=wrists.shape) if junk == "noise" else times[:, None] * rng.normal(size=6)
    clean, mixed = (tp.Recording(None, times, signals={"wrists": wrists, **more}) for more in ({}, {"other": other}))
    assert len(spans := tp.segment(clean).spans) == 4 and tp.segment(mixed).spans == pytest.approx(spans, abs=10)


def test_a_watch_outlasts_a_sensor_that_sends_none_of_its_signals(command, monkeypatch):
    taught(worn(0)).save("worn.taskprog")
    lines = "".join(f'{{"time": {n / 10}, "signals": {{"door": {n}}}}}\n' for n in range(30))
    Path("lines.jsonl").write_text(lines, encoding="utf-8")
    with open("lines.jsonl", encoding="utf-8") as file:
        monkeypatch.setattr("sys.stdin", file)
        code, printed, _ = command("watch", "worn.taskprog")
    assert code == 0 and printed.count('"seen": false') >= 30


def test_work_is_followed_by_signals_alone_and_they_are_saved(tmp_path):
    taught(worn(0)).save(tmp_path / "worn.taskprog")
    assert named_rightly(worn(1), follow(tp.TaskLibrary.load(tmp_path / "worn.taskprog"), worn(1))) > 0.8


@cache
def shift():
    """Three cycles with no marks, of which the second lacks the cover."""
    positions = np.concatenate([gearbox(take, WITHOUT_COVER if take == 2 else STEPS).positions for take in (1, 2, 3)])
    return tp.Recording(positions, np.arange(len(positions)) / 10, usual(0).joints)


def test_the_segmenter_the_report_and_the_watch_agree_on_a_shift():
    library, records = taught(gearbox(0)), []
    marked = tp.segment(shift(), library)
    assert marked.labels == ("gearbox",) * 3 and [name for name, _ in marked.skipped] == ["cover"]
    cycles = report_shift(shift(), library).cycles
    assert cycles["step: cover"].isna().tolist() == [False, True, False]
    Watch(Replay(shift()), library, clock=SimulatedClock(), on_record=records.append).run()
    told = [(r["type"], r["cycle"]) for r in records if r.get("name") == "cover"]
    assert told == [("milestone", 0), ("skipped", 1), ("milestone", 2)]


def test_a_step_that_is_done_twice_in_a_row_does_not_cut_its_cycle_in_two():
    steps = [*STEPS[:3], STEPS[2], *STEPS[4:]]
    cycles = [gearbox(1), gearbox(2, steps), gearbox(3)]
    positions = np.concatenate([cycle.positions for cycle in cycles])
    found = tp.segment(tp.Recording(positions, np.arange(len(positions)) / 10, cycles[0].joints), taught(gearbox(0)))
    assert np.diff(found.spans).ravel() == pytest.approx([len(cycle) for cycle in cycles], rel=0.1)


def test_a_watch_knows_its_task_from_worn_sensors_alone(shared):
    data = np.load(shared / "signals" / "packing_imu" / "p01.npz")
    shift, library = tp.Recording(None, data["times"], signals={"imu": data["signals"]}), tp.TaskLibrary()
    library.learn(shift.cut(data["starts"][0], data["stops"][0]), "box")
    estimates = list(tp.Tracker(library, continuous=True).follow(shift.cut(data["starts"][1], data["stops"][5] + 600)))
    assert estimates[-1].cycle == 5 and np.mean([estimate.task == "box" for estimate in estimates]) > 0.9


def test_work_is_followed_by_a_list_of_events_alone(tmp_path):
    rows, start = ["Time (s),Event"], 0.0
    for take in range(1, 5):
        cycle = gearbox(take, WITHOUT_COVER if take == 2 else STEPS)
        rows += [f"{start + time:.2f},{name}" for name, time in cycle.milestones]
        start += cycle.duration + 4
    (file := tmp_path / "plc.csv").write_text("\n".join([*rows, f"{start:.2f},door", ""]), encoding="utf-8")
    plc, lesson, cycles = tp.read_recording(file), gearbox(0), []
    marks = [(name, time + 1) for name, time in lesson.milestones]
    library = taught(tp.Recording(None, np.arange(0, lesson.duration + 1, 0.1), events=marks, milestones=marks))
    assert len(plc.events) == len(rows) and plc.duration == pytest.approx(start, abs=0.2)
    assert len(tp.segment(plc).spans) == 4 and tp.segment(plc, library).labels == ("gearbox",) * 4
    Watch(Replay(plc), library, clock=SimulatedClock(), on_cycle=cycles.append).run()
    assert [(each.task, each.skipped) for each in cycles] == [("gearbox", ("cover",) * (n == 1)) for n in range(4)]
    backwards = gearbox(1, STEPS[::-1], events=True)
    assert library.learn(tp.Recording(None, backwards.times, events=backwards.events)).is_new

    file.write_text("\n".join(["time,event", *rows[1:]]), encoding="utf-8")
    with pytest.raises(tp.TaskprogError, match=r"list of events.*time_unit"):
        tp.read_recording(file)


def test_marks_in_another_letter_case_are_the_same_task_and_steps(command):
    first, second = gearbox(0), gearbox(1)
    first.replace(spans=[(0, len(first))], labels=["gearbox"]).save("monday.csv")
    marks = [(name.title(), time) for name, time in second.milestones]
    second.replace(spans=[(0, len(second))], labels=["Gearbox"], milestones=marks).save("tuesday.csv")
    assert command("learn", "monday.csv", "tuesday.csv", "--labels", "-o", "cell.taskprog")[0] == 0
    (task,) = (library := tp.TaskLibrary.load("cell.taskprog")).tasks.values()
    assert (task.name, task.count, list(task.milestones)) == ("gearbox", 2, STEPS)
    assert tp.segment(tp.read_recording("tuesday.csv"), library).labels == ("gearbox",)


def test_steps_that_were_out_of_view_are_neither_seen_nor_skipped():
    library, cycle = taught(gearbox(0)), gearbox(1)
    positions, hidden = cycle.positions.copy(), STEPS[2:4]
    positions[frame_of(cycle, STEPS[2], -0.5) : frame_of(cycle, STEPS[4], -1)] = np.nan
    cycle = cycle.replace(positions=positions, spans=[(0, len(cycle))], milestones=())
    marked = tp.segment(cycle, library)
    assert not marked.skipped and [name for name, _ in marked.milestones] == [n for n in STEPS if n not in hidden]
    assert not any(e.skipped or {*hidden} & {*e.done} for e in follow(library, cycle))


def test_a_watch_tells_the_cycles_that_there_were_wherever_the_tracker_counts(monkeypatch):
    ends, cycles = np.cumsum([gearbox(1).duration, gearbox(2, WITHOUT_COVER).duration]), []
    counts, frames = {round(10 * ends[0]) + 5, round(10 * ends[0]) + 200}, iter(range(len(shift()) + 1000))
    monkeypatch.setattr(CycleCounter, "ended", lambda *_: next(frames) in counts)  # one true, one false, two missed
    Watch(Replay(shift()), taught(gearbox(0)), clock=SimulatedClock(), on_cycle=cycles.append).run()
    assert [(each.number, each.task) for each in cycles] == [(1, "gearbox"), (2, "gearbox"), (3, "gearbox")]
    assert [each.end for each in cycles[:2]] == pytest.approx(ends, abs=1.5)
