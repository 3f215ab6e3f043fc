"""The time to fit a synthetic study of the paper's size, and one ten times as large, beside MiniRocket.

Times are the process's CPU time, summed over threads, so they do not depend on what else the machine is doing.
Needs the `bench` extra.
"""

import time
import timeit

from intent_accuracy import MiniRocket, one_hot

from taskprog.intent import IntentMonitor, PatternClassifier, cut_windows, synthetic_dyads

PAPER = 750


def seconds(call, repeat):
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeat))


def main():
    pairs = synthetic_dyads(300)
    windows = cut_windows(pairs)
    model = PatternClassifier(windows.channels, progress=True)

    def fit(count):
        return model.fit(windows.X[:count], windows.y[:count], groups=windows.groups[:count])

    large, small = seconds(lambda: fit(10 * PAPER), 2), seconds(lambda: fit(PAPER), 3)
    columns = one_hot(windows.X[:PAPER].astype(str))
    peer = seconds(lambda: MiniRocket().fit(columns, windows.y[:PAPER]), 2)
    monitor, steps = IntentMonitor(model), pairs[-1].table[:300].to_dict("records")
    step = seconds(lambda: [monitor.update(each) for each in steps], 3) / len(steps)
    print(f"{PAPER} windows: {small:.1f} s for six rounds of mining and selection (target: about 10 s)")
    print(f"one MiniRocket fit: {peer:.1f} s; ours takes {small / peer:.1f} times as long")
    print(f"{10 * PAPER} windows: {large:.1f} s, {large / small:.1f} times as long (target: at most 12)")
    print(f"one step of the monitor, with {model.classifier_}: {step * 1000:.1f} ms")


if __name__ == "__main__":
    main()
