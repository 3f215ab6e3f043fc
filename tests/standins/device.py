"""What the stand-in arms share: they report their joints on standard output, and take orders on standard input."""

import json
import os
import sys
import threading
import time

OBJECT = 0.6  # the closure at which the fingers meet an object


def run(step, facts, period=0.01):
    """Call `step(dt, orders)` at a steady rate, and print `facts()`, until the input ends."""
    orders = set()

    def listen():
        for line in sys.stdin:
            orders.add(line.strip())
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    due = last = time.monotonic()
    for count in range(10**9):
        due = max(due + period, time.monotonic() - 5 * period)
        time.sleep(max(due - time.monotonic(), 0))
        dt, last = time.monotonic() - last, time.monotonic()
        step(dt, orders)
        if count % 3 == 0:
            print("facts " + json.dumps(facts()), flush=True)


def closing(closure, goal, dt):
    return closure + max(min(min(goal, OBJECT) - closure, dt / 1.2), -dt / 1.2)  # a full stroke takes 1.2 s
