"""The workbench as a user meets it: `taskprog lab`, real JupyterLab, real clicks."""

import re

import pytest
from playwright.sync_api import expect
from workbench import click, command, open_notebook, run_cell, save, until, view

import taskprog as tp

pytestmark = pytest.mark.browser

BUSY = "pathlib.Path('{0}').touch()\nwhile pathlib.Path('{0}').exists(): time.sleep(0.05)"
NAME = "<img src=x onerror=alert(1)> $5 or $6"


def picture(panel, title):
    return panel.get_by_role("img", name=title, exact=True).evaluate("canvas => canvas.toDataURL()")


def running(cockpit):
    click(cockpit, "Connect", "Enable", "Start")
    expect(cockpit).to_contain_text("gen3_7dof: running")


def test_record_mark_teach_inspect_run_and_stop(lab):
    page = open_notebook(
        lab,
        "job.ipynb",
        "shift = kitchen(tasks=['towel_wipe', 'towel_wipe', 'spot_inspection'])\n"
        "Recorder(Replay(shift).open(Clock(speed=3)), 'cell.taskprog')",
        "Inspector('cell.taskprog')",
        # A slow clock leaves the arm's watchdog more real time, which a crowded test machine may need.
        "quick = kitchen(tasks=['counter_handover'])\n"
        "Cockpit(simulated_cell(tp.TaskLibrary.load('cell.taskprog'), quick, clock=Clock(0.5)), patience=10)",
    )
    recorder = view(page, "Recorder")
    expect(recorder).to_contain_text("tracking")
    click(recorder, "Start recording")
    cycles = recorder.locator("tr:has(td)")
    expect(cycles).to_have_count(3)  # The replay has ended the take, and the ready pose has marked it.

    timeline = recorder.get_by_role("img", name="Timeline")
    timeline.click(position={"x": 200, "y": 50})
    page.keyboard.press("m")
    expect(cycles).to_have_count(4)
    page.keyboard.press("z")
    expect(cycles).to_have_count(3)
    times = cycles.first.inner_text()
    start = float(re.search(r"([\d.]+) to", times)[1])
    duration = float(re.search(r"of ([\d.]+) s", recorder.inner_text())[1])
    grip = 50 + (timeline.bounding_box()["width"] - 62) * start / duration
    timeline.drag_to(timeline, source_position={"x": grip, "y": 95}, target_position={"x": 150, "y": 95})
    expect(cycles.first).not_to_have_text(times, use_inner_text=True)
    click(recorder, "Undo")
    expect(cycles.first).to_have_text(times, use_inner_text=True)
    recorder.get_by_label("Name").fill(NAME)
    click(recorder, "Teach the library")
    expect(cycles).to_contain_text([f"new: {NAME}", f"known: {NAME}", "new: task"])
    expect(cycles.nth(1)).to_contain_text("% of the threshold")

    run_cell(page, 1)
    inspector = view(page, "Inspector")
    expect(inspector).to_contain_text(re.compile(r"state \d for [\d.]+ s"))
    expect(inspector.get_by_label("Task", exact=True).first).to_contain_text(NAME)
    inspector.get_by_role("img", name="Laplacian basis").click(position={"x": 60, "y": 50})
    expect(inspector.locator(".tp-clock:visible")).not_to_contain_text("0.0 of")
    pose, states = picture(inspector, "Pose"), inspector.locator(".tp-visit").all_inner_texts()
    inspector.get_by_role("img", name="Laplacian basis").click()
    until(lambda: picture(inspector, "Pose") != pose)
    inspector.locator(".widget-hslider", has_text="Clusters").get_by_role("slider").press("End")
    until(lambda: inspector.locator(".tp-visit").all_inner_texts() != states)
    assert tp.TaskLibrary.load(lab.folder / "cell.taskprog").clusters == 3
    click(inspector, "Apply")
    expect(inspector).to_contain_text("Applied, and saved as cell.taskprog.")
    assert tp.TaskLibrary.load(lab.folder / "cell.taskprog").clusters == 20

    run_cell(page, 2)
    cockpit = view(page, "Cockpit")
    running(cockpit)
    expect(cockpit).to_contain_text(re.compile(r"likely [\d.]+ to [\d.]+ s"))
    expect(cockpit).to_contain_text(NAME)
    expect(cockpit).to_contain_text("Handover 1: the person waited")
    expect(page.locator(".tp-view img[onerror]")).to_have_count(0)
    recorder.locator(".tp-name").scroll_into_view_if_needed()
    page.get_by_role("button", name="Stop the arm").click()
    expect(cockpit).to_contain_text("Stop was pressed.")


def test_stop_works_in_a_busy_kernel_and_a_closed_page_stops_the_arm_but_not_a_take(lab):
    page = open_notebook(
        lab,
        "stops.ipynb",
        "cell = simulated_cell(clock=Clock(0.1))\nCockpit(cell, patience=10)",
        BUSY.format("busy"),
        "Recorder(folder='kept')",
        "while cell.snapshot.state == 'running': time.sleep(0.05)\nprint(cell.snapshot.message)",
    )
    cockpit = view(page, "Cockpit")
    running(cockpit)
    run_cell(page, 1)
    until((lab.folder / "busy").exists)
    click(cockpit, "Stop")
    expect(cockpit).to_contain_text("Stop was pressed.")
    expect(page.locator(".jp-InputPrompt").nth(1)).to_have_text("[*]:")
    (lab.folder / "busy").unlink()

    run_cell(page, 2)
    click(view(page, "Recorder"), "Start recording")
    expect(view(page, "Recorder")).to_contain_text(re.compile(r"Recording, [1-9]"))
    click(cockpit, "Enable", "Start")
    expect(cockpit).to_contain_text("gen3_7dof: running")
    save(page)
    page.close()
    page = lab.open("stops.ipynb")
    expect(view(page, "Cockpit")).to_contain_text(re.compile("The page was closed|The controls stopped answering"))
    click(view(page, "Recorder"), "Stop recording")
    expect(view(page, "Recorder").get_by_role("img", name="Timeline")).to_be_visible()
    until(lambda: list(lab.folder.glob("kept/*.npz")))

    click(view(page, "Cockpit"), "Enable", "Start")
    expect(view(page, "Cockpit")).to_contain_text("gen3_7dof: running")
    command(page, "notebook:clear-all-cell-outputs")
    expect(page.locator(".tp-view, .tp-floating-stop")).to_have_count(0)
    run_cell(page, 3)
    expect(page.locator(".jp-RenderedText")).to_contain_text("The page was closed.")


def test_the_arm_stops_by_itself_where_a_busy_kernel_holds_up_the_controls(lab):
    lab.set("apputils-extension:kernels-settings", commsOverSubshells="disabled")
    try:
        cockpit_cell = "Cockpit(simulated_cell(clock=Clock(0.1)), patience=5)"
        page = open_notebook(lab, "plain.ipynb", cockpit_cell, BUSY.format("blocked"))
        cockpit = view(page, "Cockpit")
        click(cockpit, "Connect", "Enable")
        cockpit.get_by_role("tab", name="Teach a path").click()
        jog = cockpit.get_by_role("button", name="Jog joint 1 up")
        expect(jog).to_be_enabled()
        jog.hover()
        page.mouse.down()
        expect(cockpit.locator(".tp-jog span").nth(1)).not_to_have_text("0°")
        page.mouse.up()
        click(cockpit, "Start")
        expect(cockpit).to_contain_text("gen3_7dof: running")
        run_cell(page, 1)
        expect(cockpit).to_contain_text("The controls stopped answering.")
        expect(page.locator(".jp-InputPrompt").nth(1)).to_have_text("[*]:")
    finally:
        (lab.folder / "blocked").unlink(missing_ok=True)
        lab.set("apputils-extension:kernels-settings")


def test_the_first_guide_opens_its_three_panels_and_follows_the_theme(lab):
    page = lab.open("01_first_steps.ipynb")
    command(page, "notebook:run-all-cells")
    expect(view(page, "Cockpit")).to_contain_text("Press Connect")
    expect(view(page, "Inspector").get_by_text("The library is empty")).to_be_visible()
    expect(view(page, "Recorder")).to_contain_text("tracking")
    cockpit = view(page, "Cockpit")
    cockpit.scroll_into_view_if_needed()
    expect(cockpit.get_by_role("img", name="Waiting")).to_have_attribute("data-painted", re.compile(r"\d"))
    light = picture(cockpit, "Waiting")
    command(page, "apputils:change-theme", theme="JupyterLab Dark")
    expect(cockpit).to_have_css("color", "rgba(255, 255, 255, 0.87)")
    until(lambda: picture(cockpit, "Waiting") != light)
