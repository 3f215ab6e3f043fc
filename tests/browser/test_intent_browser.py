"""The intent guide and its explorer, in real JupyterLab."""

import re

import pytest
from playwright.sync_api import expect
from workbench import command

pytestmark = pytest.mark.browser


def test_the_guide_runs_and_the_explorer_answers(lab):
    page = lab.open("06_intent.ipynb", height=5000)
    command(page, "notebook:run-all-cells")
    explorer = page.locator(".tp-view")
    expect(explorer).to_contain_text("The marked nodes")
    mistakes = int(explorer.locator("tr:has(td)").first.locator("td").last.inner_text())

    explorer.get_by_label("Show").select_option(label="the tree's mistakes")
    expect(explorer).to_contain_text(f"1 of {mistakes}:")
    window = explorer.get_by_role("img", name="This window").element_handle()
    drawn = window.evaluate("canvas => canvas.toDataURL()")
    explorer.get_by_role("button", name="Next").click()
    expect(explorer).to_contain_text(re.compile(rf"2 of {mistakes}:.*tree: (no )?give, wrong"))
    page.wait_for_function("([canvas, drawn]) => canvas.toDataURL() != drawn", arg=[window, drawn])

    patterns = explorer.get_by_label("Pattern")
    patterns.select_option(index=2)
    expect(explorer).to_contain_text(f"“{patterns.input_value()}” matches")
    expect(page.locator(".jp-OutputArea-output", has_text="The callback came")).to_be_visible()
