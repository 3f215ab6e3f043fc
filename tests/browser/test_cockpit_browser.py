"""What only a browser shows of the cockpit, and of the base that all views share."""

import re

import pytest
from playwright.sync_api import expect
from workbench import click, command, open_notebook, run_cell, save, view

pytestmark = pytest.mark.browser

# A slow clock leaves the arm's watchdog more real time, which a crowded test machine may need.
COCKPIT = "cockpit = Cockpit(simulated_cell(tp.TaskLibrary(), clock=Clock(0.1)), patience=10, folder='{}')\ncockpit"
DELAY = """() => {
    const socket = jupyterapp.shell.currentWidget.sessionContext.session.kernel._ws;
    const [send, receive] = [socket.send.bind(socket), socket.onmessage];
    socket.send = (data) => setTimeout(() => send(data), 350);
    socket.onmessage = (event) => window.cut || setTimeout(() => receive(event), 350);
}"""
# Makes JupyterLab lose the race that it sometimes loses by itself: the model comes just after it has given up.
MISS_THE_MODEL = """async () => {
    const cell = jupyterapp.shell.currentWidget.content.widgets[0];
    const id = cell.model.outputs.get(0).data["application/vnd.jupyter.widget-view+json"].model_id;
    const managers = Object.getPrototypeOf(await cell.outputArea.widgets[0].widgets[1]._manager.promise);
    const find = managers.get_model;
    managers.get_model = async function (wanted) {
        if (wanted !== id || window.missed) return find.call(this, wanted);
        while (!this.restoredStatus) await new Promise((done) => setTimeout(done, 50));
        throw Error((window.missed = "widget model not found"));
    };
}"""


def start(cockpit):
    click(cockpit, "Enable", "Start")
    expect(cockpit).to_contain_text("gen3_7dof: running")


def test_keys_and_clicks_go_where_they_are_meant_to(lab):
    cells = COCKPIT.format("keys"), "print(cockpit.cell.speed, cockpit.cell.arm.state.joints[0].round(6))"
    page = open_notebook(lab, "keys.ipynb", *cells, "tp.TaskLibrary('magic')", height=1400)
    cockpit = view(page, "Cockpit")
    click(cockpit, "Connect")
    cockpit.locator(".widget-readout").click()
    page.keyboard.press("Control+a")
    page.keyboard.type("30\n")
    cockpit.get_by_role("tab", name="Teach a path").click()
    page.keyboard.type("dd1")  # To JupyterLab, this deletes a cell and turns the next into a heading.
    click(cockpit, "Enable")
    cockpit.get_by_role("button", name="Jog joint 1 up").click(button="right", delay=500)
    page.mouse.click(600, 12)  # closes JupyterLab's menu

    run_cell(page, 1)
    expect(page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea-output")).to_have_text(
        re.compile(r"0\.3 -?0\.0\s*$")
    )

    run_cell(page, 2)
    mistake = page.locator(".jp-Cell").nth(2).locator(".jp-OutputArea-output")
    expect(mistake).to_have_text(re.compile(r"^\s*TaskprogError: Unknown method 'magic'\.[^\n]*\s*$"))

    via, waypoints = cockpit.get_by_role("button", name="Capture via"), cockpit.locator(".widget-select option")
    expect(cockpit.locator(".tp-legend", has_text="in use").last).to_be_visible()
    place = via.bounding_box()
    via.dblclick()
    expect(waypoints).to_have_count(4)
    expect(cockpit.locator(".tp-legend", has_text="listed")).to_be_visible()  # It now needs a line of its own.
    click(cockpit, "Clear")
    expect(cockpit).to_contain_text("are not saved. Drop them?")
    assert via.bounding_box() == place
    expect(waypoints).to_have_count(4)
    click(cockpit, "Cancel", "Undo")

    click(cockpit, "Stop")
    for leave in (page.locator(".jp-Cell-inputArea").first.click, lambda: command(page, "launcher:create")):
        start(cockpit)
        leave()
        page.wait_for_function("!document.activeElement.closest('.tp-view')")
        page.keyboard.press("Escape")
        expect(cockpit).to_contain_text("gen3_7dof: stopped")
        expect(cockpit).to_contain_text("Escape was pressed.")


def test_the_status_is_live_or_says_that_it_is_not_through_closing_delay_and_restart(lab):
    page = open_notebook(lab, "line.ipynb", COCKPIT.format("line"))
    cockpit = view(page, "Cockpit")
    click(cockpit, "Connect")
    start(cockpit)
    save(page)

    page.evaluate(MISS_THE_MODEL)
    command(page, "application:close")
    expect(page.locator(".tp-view, .tp-floating-stop")).to_have_count(0)
    command(page, "docmanager:open", path="line.ipynb")
    expect(cockpit).to_contain_text("The page was closed.")
    assert page.evaluate("window.missed")

    page.evaluate(DELAY)
    start(cockpit)
    expect(cockpit).to_contain_text("The arm is fetching.")
    warning = cockpit.get_by_role("alert")
    expect(warning).to_be_hidden()
    page.evaluate("window.cut = true")
    expect(warning).to_contain_text("no news from Python")
    page.evaluate("window.cut = false")
    expect(warning).to_be_hidden()

    page.evaluate("() => { jupyterapp.shell.currentWidget.sessionContext.restartKernel() }")
    expect(warning).to_contain_text("the kernel was restarted")
    expect(cockpit.locator(".widget-html", has_text="gen3_7dof")).to_have_css("filter", "grayscale(1)")
    expect(page.locator(".tp-floating-stop")).to_have_count(0)

    page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.kernelDisplayStatus == 'idle'")
    lab.reset()
    saved = lab.call("GET", "api/contents/line.ipynb")["content"]["cells"][0]["outputs"]
    assert saved[0]["data"] == {"text/plain": "Cockpit (run this cell)"}


def test_a_key_jogs_and_stop_works_under_a_dialog(lab):
    page = open_notebook(lab, "dialog.ipynb", COCKPIT.format("dialog"), "print(cockpit.cell.arm.state.joints[0] > 0)")
    cockpit = view(page, "Cockpit")
    click(cockpit, "Connect", "Enable")
    cockpit.get_by_role("tab", name="Teach a path").click()
    jog = cockpit.get_by_role("button", name="Jog joint 1 up")
    expect(jog).to_be_enabled()  # A click waits for that, but a key does not.
    jog.focus()
    page.keyboard.down("Space")
    expect(cockpit.locator(".tp-jog span").nth(1)).not_to_have_text("0°")
    page.keyboard.up("Space")
    run_cell(page, 1)
    expect(page.locator(".jp-Cell").nth(1).locator(".jp-OutputArea-output")).to_contain_text("True")
    command(page, "help:about")
    expect(page.locator(".jp-Dialog")).to_be_visible()
    page.locator(".tp-floating-stop").click()
    expect(cockpit).to_contain_text("gen3_7dof: stopped")


def test_a_row_chooses_its_cycle_and_nothing_is_taken_out_unasked(lab):
    source = "Recorder(kitchen(tasks=['towel_wipe', 'phone_call']), 'rows.taskprog', folder='rows')"
    recorder = view(open_notebook(lab, "rows.ipynb", source, height=1200), "Recorder")
    click(recorder, "Teach the library")
    expect(recorder).to_contain_text("Cycles learned: 2")
    recorder.locator("tr[data-row='1']").click()
    expect(recorder.get_by_label("Name", exact=True)).to_have_value("phone_call")
    click(recorder, "Delete cycle", "Teach the library")
    expect(recorder).to_contain_text("no longer marks the task “phone_call”")
