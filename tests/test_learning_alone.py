"""What a watch learns with nobody looking, and how it is taken back."""

import json

import taskprog as tp
from taskprog.datasets import SyntheticPerson, kitchen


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
