import nbformat
import pytest

import taskprog as tp
from taskprog.cli.lab import copy_guides


def test_guides_are_copied_in_order_and_edits_are_kept(tmp_path):
    first, second, *_ = copy_guides(tmp_path / "new" / "folder")
    assert first.name == "01_first_steps.ipynb"
    first.write_text("my notes", encoding="utf-8")
    second.unlink()
    copy_guides(first.parent)
    assert first.read_text(encoding="utf-8") == "my notes"
    assert nbformat.read(second, 4).cells


def test_a_file_in_the_folders_place_is_reported(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(tp.TaskprogError, match="Choose another --folder"):
        copy_guides(tmp_path / "taken")
