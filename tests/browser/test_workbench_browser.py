"""What only a browser shows of the recorder, the inspector and the player."""

import re
import time

import pytest
from playwright.sync_api import expect
from workbench import IMPORTS, open_notebook, run_cell, save, until, view

import taskprog as tp

pytestmark = pytest.mark.browser


def button(panel, name):
    return panel.get_by_role("button", name=name, exact=True)


def places(panel):
    """Where each button that can be seen lies within the panel."""
    return panel.evaluate(
        """panel => [...panel.querySelectorAll('button')]
            .filter(button => button.offsetParent && !button.closest('.tp-notices'))
            .map(button => ['x', 'y'].map(axis =>
                Math.round(button.getBoundingClientRect()[axis] - panel.getBoundingClientRect()[axis])))"""
    )


def test_a_take_outlives_its_kernel_and_no_message_moves_a_button(lab):
    lab.write("take.ipynb", IMPORTS + "Recorder(folder='outlives')")
    page = lab.open("take.ipynb")
    run_cell(page, 0)
    recorder = view(page, "Recorder")
    recorder.get_by_label("Mark cycles by the ready pose").uncheck()
    before = places(recorder)
    button(recorder, "Start recording").click()
    expect(recorder).to_contain_text(re.compile(r"Recording, [1-9]"))
    assert places(recorder) == before
    button(recorder, "End cycle").click()
    expect(recorder).to_contain_text("Cycles marked: 1")
    assert places(recorder) == before

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(recorder).to_contain_text("Not live")
    run_cell(page, 0)
    expect(recorder).to_contain_text("Your last take is under Mark and teach.")
    recorder.get_by_role("tab", name="Mark and teach").click()
    expect(recorder.locator("tr:has(td)")).to_have_count(1)
    before = places(recorder)
    button(recorder, "Mark milestone").click()
    expect(recorder).to_contain_text("The milestone has no name.")
    recorder.get_by_label("Name").fill("thinking")
    page.keyboard.press("Enter")
    expect(recorder).to_contain_text("Saved in outlives/edit-")
    assert places(recorder) == before
    assert tp.read_recording(*lab.folder.glob("outlives/*.npz")).labels == ("thinking",)


def test_all_costs_show_a_double_click_acts_once_and_a_slow_kernel_does_not_slow_playback(lab):
    lab.write(
        "many.ipynb",
        IMPORTS + "from taskprog.views import Player\n"
        "library, cycle = tp.TaskLibrary(), kitchen(tasks=['counter_handover']).cycles()[0]\n"
        "for i in range(9):\n    library.learn(cycle, f'a task with a long name {i}')\n"
        "Inspector(library)",
        "player = Player()\nplayer._chart.observe(lambda _: time.sleep(0.3), 'cursor')\nplayer",
        "print('cursor at', player._chart.cursor)",
    )
    page = lab.open("many.ipynb", height=2500)
    run_cell(page, 0)
    inspector = view(page, "Inspector")
    inspector.get_by_role("tab", name="Costs").click()
    costs = inspector.locator(".tp-whole .tp-table")
    expect(costs.locator("tr")).to_have_count(10)
    assert costs.evaluate("t => t.scrollHeight <= t.clientHeight && t.scrollWidth <= t.clientWidth")
    before = places(inspector)
    button(inspector, "Remove").dblclick(delay=150)
    expect(costs.locator("tr")).to_have_count(9)
    button(inspector, "Merge into the task").dblclick(delay=150)
    expect(costs.locator("tr")).to_have_count(8)
    assert places(inspector) == before
    button(inspector, "Apply").click()
    expect(inspector).to_contain_text(re.compile(r"Applied\. Remove [^;]*; Merge [^;]*$"))

    run_cell(page, 1)
    player = view(page, "Player")

    def shown():
        return float(player.locator(".tp-clock").inner_text().split()[0])

    button(player, "Play").click()
    began = time.monotonic()
    until(lambda: shown() > 3)
    assert (
        shown() > (time.monotonic() - began) / 2
    )  # A picture for each 30th of a second would take nine times as long.
    button(player, "Pause").click()
    run_cell(page, 2)
    assert float(page.get_by_text(re.compile(r"cursor at \d")).inner_text().split()[-1]) > 1.5


def test_a_reload_keeps_living_widgets_while_a_cell_runs_and_asks_for_the_others_to_be_run(lab):
    busy = "pathlib.Path('busy').touch()\nwhile pathlib.Path('busy').exists(): time.sleep(0.05)"
    page = open_notebook(lab, "reload.ipynb", "Inspector(tp.TaskLibrary())", busy)
    expect(view(page, "Inspector")).to_be_visible()
    save(page)
    run_cell(page, 1)
    until((lab.folder / "busy").exists)
    served = lab.call("GET", "api/contents/reload.ipynb")["content"]["cells"][0]["outputs"][0]["data"]
    (lab.folder / "busy").unlink()
    assert "application/vnd.jupyter.widget-view+json" in served

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.close()
    page = lab.open("reload.ipynb")
    expect(page.locator(".jp-OutputArea-output")).to_have_text("Inspector (run this cell)")
