"""Draws docs/steps.gif: a synthetic assembly, followed after one example."""

from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.animation import FuncAnimation

import taskprog as tp
from taskprog.motion.joints import BONES
from taskprog.views.style import BLUE, GREEN, GREY, RED

worker, library = tp.datasets.SyntheticPerson(0, rate=10, dropout=0), tp.TaskLibrary()
library.learn(tp.datasets.assembly(worker, skip=0, redo=0), "gearbox")
cycle = tp.datasets.assembly(worker, wait=0, skip=1, redo=0)
estimates = list(tp.Tracker(library).follow(cycle))
bones = [[cycle.joints.index(joint) for joint in bone] for bone in BONES]
figure, (stage, steps) = plt.subplots(1, 2, figsize=(5.6, 2.6), layout="constrained")
figure.suptitle("A synthetic assembly after one example, at 4 times the speed", fontsize=9)


def draw(frame):
    pose, estimate = cycle.positions[frame], estimates[frame]
    for axes in (stage, steps):
        axes.clear()
        axes.set_axis_off()
    stage.plot(pose[bones, 0].T, pose[bones, 1].T, color=BLUE, linewidth=3, solid_capstyle="round")
    stage.set(xlim=(-1, 1), ylim=(-1.05, 0.9), aspect="equal")
    for row, name in enumerate(estimate.milestones):
        words, colour = ("unlikely" if estimate.chance(name) < 0.25 else f"in {estimate.until(name):.0f} s"), GREY
        if name == estimate.step:
            words, colour = "under way", BLUE
        elif name in estimate.done + estimate.skipped:
            words, colour = ("done", GREEN) if name in estimate.done else ("skipped", RED)
        steps.text(0, 0.92 - 0.11 * row, name, color=colour)
        steps.text(0.5, 0.92 - 0.11 * row, words, color=colour)


FuncAnimation(figure, draw, range(0, len(cycle), 5)).save(Path(__file__).parents[1] / "steps.gif", "pillow", 8, 90)
