import gc
import threading
from itertools import groupby

import pytest
from cells import Worker, in_first_cycle, letters, make_cell, started, step_for, step_until, taught
from rigs import wait_for

from taskprog import TaskLibrary, TaskprogError
from taskprog.live import Handover
from taskprog.pacing import Policy
from taskprog.robot.lap import WITHDRAW
from taskprog.sensors import Clock, Frame, PushSource, Replay


def count(library):
    return sum(task.count for task in library.tasks.values())


def test_an_empty_library_is_pacing_by_the_second_handover():
    with make_cell(source=Replay(letters(), wait=True)) as cell:
        first, *later = cell.run()
        assert cell.snapshot.message == "The recording has ended."
    assert len(later) == 3 and count(cell.library) == 4 and len(cell.library) == 1
    assert max(handover.overall_wait for handover in later) < first.overall_wait / 3


def test_learning_can_be_turned_off_and_on():
    with make_cell(taught(), learning=False) as cell:
        cell.run(handovers=1)
        assert count(cell.library) == 1
        cell.learning = True
        assert not cell.run(handovers=1)[0].interrupted
        assert count(cell.library) == 2


def test_the_last_cycle_can_be_discarded_once():
    library = taught()
    with make_cell(library) as cell:
        with pytest.raises(TaskprogError, match="No cycle has finished"):
            cell.discard_last_cycle()
        cell.run(handovers=1)
        kept = [task.duration for task in library.tasks.values()]
        cell.run(handovers=1)
        cell.discard_last_cycle()
        cell.discard_last_cycle()
    assert [task.duration for task in library.tasks.values()] == kept and count(library) == 2


def test_discarding_does_not_undo_later_edits():
    with make_cell(taught()) as cell:
        cell.run(handovers=1)
        cell.library.rename("junk", "shred")
        cell.discard_last_cycle()
        assert cell.library.tasks["shred"].count == 1


def test_a_cycle_that_cannot_be_learned_is_reported_and_the_cell_goes_on():
    with in_first_cycle(source=Worker(letters().cut(0, 2))) as cell:
        step_for(cell, 15)
        assert cell.snapshot.state == "running" and "not learned" in cell.snapshot.message
        assert len(cell.snapshot.handovers) >= 2 and not len(cell.library)


def test_learning_that_takes_for_ever_does_not_stall_the_arm():
    class Slow(TaskLibrary):
        def learn(self, cycle, name=None, **options):
            go_on.wait(120)
            return super().learn(cycle, name, **options)

    def handovers_made():
        if cell.snapshot.state == "stopped":  # a busy test machine can trip the watchdog
            assert "fell silent" in cell.snapshot.message
            cell.enable()
            cell.start()
        return sum(not handover.interrupted for handover in cell.snapshot.handovers)

    go_on = threading.Event()
    with started(Slow(), clock=Clock(speed=40)) as cell:
        wait_for(lambda: handovers_made() >= 2, 90)
        assert not len(cell.library)
        go_on.set()
        wait_for(lambda: cell.snapshot.lesson, 90)


def test_pushed_frames_drive_the_same_cell():
    source, cycle = PushSource(letters().joints, live=False), letters().cycles()[1]
    with started(taught(), source=source) as cell:
        cell.next_object()
        while not cell.arm.state.handovers:
            source.push(cycle.positions[0])
            cell.step()
        for pose in cycle.positions:
            source.push(pose)
            cell.step()
        assert cell.snapshot.estimate.progress > 0.9 and cell.snapshot.position > 0.9


def test_nothing_builds_up_as_the_cell_runs(tmp_path):
    def objects():
        gc.collect()
        return sum(not isinstance(thing, Handover) for thing in gc.get_objects())

    with make_cell(taught(), log=tmp_path, learning=False) as cell:
        cell.run(handovers=8)
        before = objects()
        cell.run(handovers=16)
        assert objects() - before < 50


def test_a_cycle_that_never_ends_keeps_at_most_ten_minutes_and_is_not_learned():
    source = PushSource(letters().joints, live=False)
    with started(source=source, rate=5) as cell:
        for handovers, ticks in ((1, 0), (2, 3300)):
            for _ in range(ticks):
                source.push(letters().positions[0])
                cell.step()
            assert sum(isinstance(thing, Frame) for thing in gc.get_objects()) < 3100
            cell.next_object()
            while cell.arm.state.handovers < handovers:
                source.push(letters().positions[0])
                cell.step()
        assert len(cell.snapshot.handovers) == 1 and not len(cell.library)


def test_the_loop_reports_its_timing():
    with make_cell(rate=20) as cell:
        cell.run(seconds=5)
        timing = cell.snapshot.timing
    assert (timing.ticks, timing.overruns, round(timing.rate)) == (100, 0, 20)
    assert 0 < timing.mean <= timing.worst and timing.p99 <= timing.worst


def test_the_snapshot_says_what_the_arm_is_doing():
    with in_first_cycle(taught(), policy="reactive") as cell:
        said = []
        while not cell.snapshot.handovers:
            said.append(cell.snapshot.activity)
            cell.step()
        story = ["fetching", "waiting clear", "fetching", "approaching", "offering", "letting go"]
        assert [words for words, _ in groupby(said)] in (story, story[:4] + story[5:])
        cell.source.hidden = True
        step_for(cell, 1)
        assert cell.snapshot.activity == "held until the person is seen"
        cell.pause()
        step_for(cell, 1)
        assert cell.snapshot.activity == "at rest"


def test_an_approach_that_is_called_off_is_not_counted_as_waiting():
    class Wavering(Policy):
        def target(self, situation):
            self.turned = situation.elapsed > 1 and (self.turned or situation.position > 0.76)
            return WITHDRAW if self.turned else 1.0

    with in_first_cycle(policy=Wavering(), speed=0.5, learning=False) as cell:
        step_until(cell, lambda: cell.snapshot.activity == "withdrawing")
        step_until(cell, lambda: cell.snapshot.activity == "waiting clear")
        step_until(cell, lambda: cell.snapshot.handovers)
        assert cell.snapshot.handovers[0].robot_wait == 0
