"""What a watch learns with nobody looking, and how it is taken back."""

import json

import numpy as np
import pytest
from screen import Disk

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen, mailroom
from taskprog.live import Watch
from taskprog.sensors import Replay, SimulatedClock


def person(seed=0, **habits):
    return SyntheticPerson(seed, rate=10, **habits)


def test_taught_examples_stay_and_the_rest_can_be_taken_back_after_a_restart(command):
    library = tp.TaskLibrary()
    for cycle in kitchen(person(), tasks=["floor_handover"], repeats=8).cycles():
        library.learn(cycle, "fetch")
    library.save("cell.taskprog")
    kitchen(person(take=1), tasks=["floor_handover"], repeats=8).save("night.npz")
    assert command("watch", "cell.taskprog", "night.npz", "--learn")[0] == 0

    def keys():
        return [example.key for example in tp.TaskLibrary.load("cell.taskprog").tasks["fetch"].examples]

    taught = [example.key for example in library.tasks["fetch"].examples]
    listed = json.loads(command("learned", "cell.taskprog", "--json")[1])
    assert len(listed) >= 6 and set(taught) < set(keys())
    assert "cycles 1 to" in command("learned", "cell.taskprog", "--take-back", "99")[2]
    assert len(json.loads(command("learned", "cell.taskprog", "--take-back", "1-2", "--json")[1])) == len(listed) - 2
    assert "holds nothing" in command("learned", "cell.taskprog", "--take-back", "all")[1] and keys() == taught


def learned_alone(work, library):
    Watch(Replay(work.replace(spans=None)), library, learning=True, clock=SimulatedClock()).run()
    return library


@pytest.mark.parametrize("seed", range(8))
def test_from_an_empty_library_three_tasks_in_turn_are_learned_whole(seed):
    work = mailroom(person(seed), repeats=6)
    usual = [np.median([cycle.duration for cycle in work.cycles()[n::3]]) for n in range(3)]
    tasks = learned_alone(work, tp.TaskLibrary()).tasks.values()
    assert sorted(task.duration for task in tasks) == pytest.approx(sorted(usual), rel=0.25)
    starts = [example.positions[0] for task in tasks for example in task.examples]
    assert np.nanmax(np.abs(starts - np.median(starts, axis=0))) < 0.2  # a piece would begin with a letter in hand


def test_a_break_in_full_view_is_not_learned():
    worker, library = person(), tp.TaskLibrary()
    work = kitchen(worker, tasks=["floor_handover"], repeats=4)
    library.learn(work.cycles()[0], "shelve")
    positions = np.concatenate([work.positions, worker.wait(240).positions, work.positions])
    learned_alone(tp.Recording(positions, np.arange(len(positions)) / 10, work.joints), library)
    assert list(library.tasks) == ["shelve"] and library.tasks["shelve"].count > 4
    assert max(example.duration for example in library.tasks["shelve"].examples) < 10


def test_a_full_disk_does_not_end_a_watch(command, monkeypatch):
    work, library = kitchen(SyntheticPerson(0, rate=10), tasks=["floor_handover"], repeats=5), tp.TaskLibrary()
    library.learn(work.cycles()[0], "shelve")
    library.save("cell.taskprog")
    work.save("shift.npz")
    disk, run = Disk(monkeypatch), Watch.run
    monkeypatch.setattr(Watch, "run", lambda *given: disk.full.add(".taskprog") or run(*given))
    _, out, said = command("watch", "cell.taskprog", "shift.npz", "--learn")
    assert out.count('"type": "cycle"') == 5 and "No space left" in said


def test_a_task_that_arose_unattended_joins_the_taught_one_that_most_of_its_cycles_repeat(shared):
    first, second = map(tp.read_recording, sorted((shared / "long" / "stir_pour").glob("*.npz")))
    library = tp.TaskLibrary()
    library.learn(first.cycles()[0], "stir")
    cycles = sorted(second.cycles(), key=lambda cycle: -library.costs(cycle)["stir"])
    assert library.learn(cycles[0], unattended=True).is_new
    for cycle in cycles[1:]:
        library.learn(cycle, unattended=True)
    assert list(library.tasks) == ["stir"] and len(library.unattended) == len(cycles)


def test_a_second_worker_is_learned(shared):
    first, second = map(tp.read_recording, sorted((shared / "long" / "stir_pour").glob("*.npz")))
    library = tp.TaskLibrary()
    library.learn(first.cycles()[0], "stir")
    assert len(learned_alone(second, library).unattended) >= 5


def test_strokes_that_were_learned_early_give_way_to_the_whole_assembly(shared):
    (task,) = learned_alone(tp.read_recording(shared / "long" / "ha4m" / "p01.npz"), tp.TaskLibrary()).tasks.values()
    assert task.count == 3 and task.duration == pytest.approx(84, rel=0.1)


def test_work_with_no_pause_is_learned():
    work = kitchen(person(), tasks=["towel_wipe"], repeats=12, wait=0)
    (task,) = learned_alone(work, tp.TaskLibrary()).tasks.values()
    assert task.duration == pytest.approx(work.duration / 12, rel=0.2)


def test_strokes_that_a_person_has_named_are_not_taken_back(shared):
    work = tp.read_recording(shared / "long" / "ha4m" / "p01.npz")
    library = learned_alone(work.cut(0, 30 * 28), tp.TaskLibrary())
    library.rename(max(library.tasks.values(), key=lambda task: task.count).name, "pick")
    assert "pick" in learned_alone(work, library).tasks
