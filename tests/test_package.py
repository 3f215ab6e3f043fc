"""The package's shape: what importing loads, which folder may import which, and what is public."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import taskprog

ROWS = "errors devices motion datasets modeling tracking intent,robot,sensors pacing live evaluation views cli"
RANK = {name: rank for rank, row in enumerate(ROWS.split()) for name in row.split(",")}
PACKAGE = Path(taskprog.__file__).parent


@pytest.mark.parametrize("module", ["taskprog", "taskprog.cli.main"])
def test_importing_loads_nothing_heavy(module):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "numba", "matplotlib", "ipywidgets", "pandas", "sklearn", "ruckig"} & set(loaded)


def imported_folders(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module:
            parts = node.module.split(".")
            if node.level == len(path.relative_to(PACKAGE).parts):
                yield parts[0]
            elif parts[0] == "taskprog" and len(parts) > 1:
                yield parts[1]


def test_a_folder_imports_only_from_those_above_it():
    modules = PACKAGE.glob("*/**/*.py")
    imports = {(path.relative_to(PACKAGE).parts[0], other) for path in modules for other in imported_folders(path)}
    assert ("tracking", "modeling") in imports
    assert [(own, other) for own, other in imports if own != other and RANK[other] >= RANK[own]] == []


@pytest.mark.parametrize("stub", sorted(PACKAGE.rglob("__init__.pyi")), ids=lambda path: path.parent.name)
def test_every_public_name_exists_and_is_documented(stub):
    package = importlib.import_module(".".join(stub.parent.relative_to(PACKAGE.parent).parts))
    assert package.__all__
    values = {name: getattr(package, name) for name in package.__all__}
    assert [name for name, value in values.items() if callable(value) and not value.__doc__] == []
