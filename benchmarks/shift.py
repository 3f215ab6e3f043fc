"""A simulated eight-hour shift, learning and logging: the cell's memory and tick, late in the shift against early."""

import argparse
import gc
import sys
import tempfile
import time
from pathlib import Path

import psutil

from taskprog.datasets import SyntheticPerson, mailroom
from taskprog.live import read_handovers, simulated_cell
from taskprog.sensors import SimulatedClock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hours", type=int, default=8)
parser.add_argument("--rate", type=float, default=10, help="frames and ticks a second")
arguments = parser.parse_args()
work = mailroom(SyntheticPerson(1, rate=arguments.rate), repeats=20)

with tempfile.TemporaryDirectory() as folder:
    log, rows = Path(folder, "shift.jsonl"), []
    with simulated_cell(recording=work, log=log, rate=arguments.rate, clock=SimulatedClock()) as cell:
        print("hour  resident MB  Python blocks  CPU ms a tick  tasks  log MB")
        for hour in range(1, arguments.hours + 1):
            began, ticks = time.process_time(), cell.snapshot.timing.ticks
            cell.run(seconds=3600)
            tick = 1e3 * (time.process_time() - began) / (cell.snapshot.timing.ticks - ticks)
            gc.collect()
            resident, blocks = psutil.Process().memory_info().rss / 1e6, sys.getallocatedblocks()
            rows.append((resident, blocks, tick))
            size = log.stat().st_size / 1e6
            print(f"{hour:4}{resident:13.1f}{blocks:15}{tick:15.3f}{len(cell.library):7}{size:8.0f}", flush=True)
    print(f"{len(read_handovers(log))} handovers")
ratios = (last / first for first, last in zip(rows[0], rows[-1]))
print("last hour / first: resident memory {:.3f}, Python blocks {:.3f}, tick {:.2f}".format(*ratios))
