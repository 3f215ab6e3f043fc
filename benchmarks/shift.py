"""A simulated eight-hour shift, learning: the memory and CPU time of a cell or a watch, late against early."""

import argparse
import gc
import sys
import tempfile
import time

import psutil

from taskprog import TaskLibrary
from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.live import Watch, simulated_cell
from taskprog.sensors import Replay, SimulatedClock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hours", type=int, default=8)
parser.add_argument("--rate", type=float, default=10, help="frames and ticks a second")
parser.add_argument("--watch", action="store_true", help="a watch with no arm, in place of a cell with a log")
parser.add_argument("--taught", action="store_true", help="with --watch: teach it first, and learn nothing more")
arguments = parser.parse_args()
work, clock = mailroom(SyntheticPerson(1, rate=arguments.rate), repeats=20), SimulatedClock()


def an_hour(running):
    """Go on for an hour, and return the cycles so far."""
    if not arguments.watch:
        return running.run(seconds=3600)[-1].number
    for _ in range(3600):
        running.poll()
        clock.sleep(1.0)
    return running.estimate.cycle


with tempfile.TemporaryDirectory() as folder:
    if arguments.watch:
        library, source = TaskLibrary(), Replay(work, loop=True)
        for cycle in work.cycles()[: 3 * arguments.taught]:
            library.learn(cycle)
        running = Watch(source, library, learning=not arguments.taught, clock=clock, on_record=lambda record: None)
    else:
        running = simulated_cell(recording=work, log=folder, rate=arguments.rate, clock=clock)
    print("hour  resident MB  Python blocks  CPU ms a frame  tasks  cycles")
    with running:
        for hour in range(1, arguments.hours + 1):
            began, cycles = time.process_time(), an_hour(running)
            frame = 1e3 * (time.process_time() - began) / (3600 * arguments.rate)
            gc.collect()
            resident, blocks = psutil.Process().memory_info().rss / 1e6, sys.getallocatedblocks()
            print(f"{hour:4}{resident:13.1f}{blocks:15}{frame:16.3f}{len(running.library):7}{cycles:8}", flush=True)
