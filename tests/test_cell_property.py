"""Random calls, stops and absences through a cell with three parts."""

from contextlib import suppress

import numpy as np
import pytest
from cells import PATH
from scipy.spatial import KDTree
from test_deliveries import COVER, HOUSING, SCREWS, assembling

import taskprog as tp

PATHS = {each.name: each.path or PATH for each in (HOUSING, SCREWS, COVER)}
TAUGHT = KDTree([PATH.model.links(path.pose(at))[-1] for path in PATHS.values() for at in np.linspace(0, 1, 1000)])


def resume(cell):
    cell.source.hidden = False
    cell.enable()
    cell.start()


@pytest.mark.parametrize("seed", range(6))
def test_the_arm_keeps_to_taught_stretches_and_each_status_is_true(seed):
    rng, held, given, cycle = np.random.default_rng(seed), None, set(), 1
    with assembling() as cell:
        calls = [
            cell.ready,
            cell.next_object,
            cell.next_object,
            lambda: cell.ready(str(rng.choice(list(PATHS)))),
            lambda: cell.next_object(str(rng.choice(list(PATHS)))),
            cell.skip,
            cell.pause,
            cell.stop,
            lambda: setattr(cell.source, "hidden", True),
            *[lambda: resume(cell)] * 5,
        ]
        before = cell.arm.state
        for _ in range(2500):
            if rng.random() < 0.05:
                with suppress(tp.TaskprogError):
                    calls[rng.integers(len(calls))]()
            cell.step()
            state, snapshot = cell.arm.state, cell.snapshot
            assert TAUGHT.query(PATH.model.links(state.joints)[-1])[0] < 0.03  # a hard stop cuts a curve
            if state.holding and not before.holding:
                held = min(PATHS, key=lambda name: np.abs(PATHS[name].pose(0.5) - state.joints).max())
            if state.handovers > before.handovers:
                assert np.allclose(state.joints, PATHS[held].pose(1), atol=0.03)
                given.add(held)
            if snapshot.cycle != cycle:
                given, cycle = set(), snapshot.cycle
            for name, status in snapshot.parts.items():  # one that was given may be asked for again
                assert status in ("next", "to come") or (status == "delivered") == (name in given)
            before = state
        assert before.handovers > 4
