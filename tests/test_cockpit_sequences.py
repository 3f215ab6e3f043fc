"""Seeded random sequences of actions and failures against the cockpit's models.

Each keeps its own account of what the user has done. Nothing in it may be lost or doubled, and a status that is not
"bad" must be true of the disk, so that a kernel may be killed at that moment.
"""

import random
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path as File

import numpy as np
import pytest
from cockpits import shift, taught

import taskprog as tp
from taskprog.live import Handover
from taskprog.live.waits import Entry, Run
from taskprog.robot import Path
from taskprog.robot.path_draft import PathDraft
from taskprog.views.cockpit.model import CockpitModel

SEEDS = range(12)
EXAMPLE = Path.example()


class Disk:
    """A disk that is sometimes full: it takes `room` more files, or any number if that is None."""

    def __init__(self, monkeypatch):
        self.room, replace = None, File.replace

        def replace_if_room(part, target):
            if self.room == 0:
                raise OSError(28, "No space left on device")
            self.room = self.room and self.room - 1
            return replace(part, target)

        monkeypatch.setattr(File, "replace", replace_if_room)

    def change(self, rng):
        self.room = rng.choice([None, None, None, 0, 1])


@pytest.fixture
def disk(monkeypatch):
    return Disk(monkeypatch)


@cache
def cycle(number):
    """A short cycle that is unlike any other."""
    whole = shift().cycles()[number % 12]
    return whole.cut(0, len(whole) - number // 12)


def count(library):
    return sum(task.count for task in library.tasks.values())


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_learning(seed, tmp_path, disk):
    rng, file, folder = random.Random(seed), tmp_path / "cell.taskprog", tmp_path / "runs"
    taught(file)
    learning, saved, pending, name = CockpitModel(file, folder=folder), 1, 0, "serve"
    for step in range(30):
        action = rng.choice(["learn"] * 3 + ["save", "forget", "restart", "rerun", "rename", "teach", "disk"])
        with suppress(tp.TaskprogError):
            if action == "learn":
                learning.cell.library.learn(cycle(step), name=next(iter(learning.cell.library.tasks)))
                pending += 1
            elif action == "save":
                learning.save(file)
                saved, pending = saved + pending, 0
            elif action == "forget":
                learning.learning.revert()
                pending = 0
            elif action == "restart" and learning.status.tone != "bad":
                learning.close()
                learning = CockpitModel(file, folder=folder)
            elif action == "rerun":
                learning, old = CockpitModel(file, folder=folder), learning
                old.close()
            elif action == "rename":
                other = tp.TaskLibrary.load(file)
                other.rename(name, f"name {step}")
                other.save(file)
                name = f"name {step}"
            elif action == "teach":
                other = tp.TaskLibrary.load(file)
                other.learn(cycle(step), name=name)
                other.save(file)
                saved += 1
            elif action == "disk":
                disk.change(rng)
        learning.keep()
        words, tone = learning.status
        assert {key: task.count for key, task in tp.TaskLibrary.load(file).tasks.items()} == {name: saved}, action
        assert words.startswith(f"Unsaved: {pending} learned") if pending else "Unsaved" not in words, action
        if words.startswith("Saved in"):
            assert (list(learning.cell.library.tasks), count(learning.cell.library)) == ([name], saved), action
        if pending and tone != "bad":
            kept = [tp.TaskLibrary.load(next(folder.glob(f"*/{part}.taskprog"))) for part in ("learned", "base")]
            assert count(kept[0]) - count(kept[1]) == pending, action
    disk.room = None
    learning.save(file)
    learning.close()
    assert count(tp.TaskLibrary.load(file)) == saved + pending


@pytest.mark.parametrize("seed", SEEDS)
def test_waits(seed, tmp_path, disk):
    rng, runs, noted = random.Random(seed), [Run(tmp_path), Run(tmp_path)], []
    for step in range(60):
        action, which = rng.choice(["note"] * 4 + ["anew", "restart", "disk"]), rng.randrange(2)
        with suppress(tp.TaskprogError):
            if action == "note":
                noted.append(float(step))
                handover = Handover(step, 0.0, float(step), 0.0, 0.0, float(step), step + 1.0, 0.0, policy="jit")
                runs[which].note([Entry(noted=datetime.now(UTC), method="bayes", handover=handover)])
            elif action == "anew":
                runs[which].begin_anew()
            elif action == "restart" and runs[which].status.tone != "bad":
                runs[which] = Run(tmp_path)
            elif action == "disk":
                disk.change(rng)
        runs[which].note()
        if runs[which].status.tone != "bad":
            assert Run(tmp_path).waits == runs[which].waits
    disk.room = None
    for run in runs:
        run.note()
    rows = [row for file in tmp_path.glob("run-*.csv") for row in file.read_text(encoding="utf-8").splitlines()[1:]]
    kept = [entry.handover.robot_wait for entry in Run(tmp_path).waits]
    assert sorted([float(row.split(",")[6]) for row in rows] + kept) == noted


@pytest.mark.parametrize("seed", SEEDS)
def test_waypoints(seed, tmp_path, disk):
    def listed(waypoints):
        return [(w.joints, w.event) for w in waypoints.waypoints], dict(waypoints.handovers)

    def fresh():
        return PathDraft(tmp_path, EXAMPLE.model, EXAMPLE, None, chosen=False)

    rng, file, waypoints, earlier = random.Random(seed), tmp_path / "path.toml", fresh(), []
    for _ in range(40):
        actions = ["capture"] * 4 + [
            "delete",
            "clear",
            "undo",
            "undo",
            "save",
            "save",
            "open",
            "lose",
            "restart",
            "disk",
        ]
        action, before = rng.choice(actions), listed(waypoints)
        try:
            if action == "capture":
                pose = np.add(rng.choice(EXAMPLE.waypoints).joints, rng.uniform(-0.1, 0.1))
                event, task = rng.choice(["collect", "stage", "handover", None]), rng.choice(["", "", "serve"])
                at = waypoints.capture(pose, event, rng.choice([None, 0, 1, 9]), task)
                poses, handovers = listed(waypoints)
                assert [*(joints for joints, _ in poses), *handovers.values()][at] == tuple(pose)
            elif action == "delete":
                waypoints.delete(rng.randrange(4))
            elif action == "clear":
                waypoints.clear()
            elif action == "open":
                waypoints.open(file)
            elif action == "undo":
                waypoints.undo()
                assert listed(waypoints) == earlier.pop()
            elif action == "save":
                waypoints.save(file)
            elif action == "lose":
                file.unlink(missing_ok=True)
            elif action == "restart" and not waypoints.fault:
                waypoints, earlier = fresh(), []
                assert listed(waypoints) == before
            elif action == "disk":
                disk.change(rng)
        except tp.TaskprogError:
            assert listed(waypoints) == before, action
        else:
            earlier += [before] * (action in ("capture", "delete", "clear", "open"))
        waypoints.refresh()
        if waypoints.saved:
            assert Path.load(file) == waypoints.complete()
        if not waypoints.fault:
            assert listed(fresh()) == listed(waypoints), action
