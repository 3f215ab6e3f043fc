"""The reference of public names and commands, as Markdown, from their signatures, docstrings and help."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import griffe
from typer.testing import CliRunner

import taskprog
from taskprog.cli.main import app

_WIDTH = 88  # letters in a signature, above which each parameter gets a line
_LONGEST_VALUE = 300  # letters of a constant's value that are shown


def _signature(name: str, function: griffe.Function) -> str:
    parts: list[str] = []
    for each in function.parameters:
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(each.kind.value, "")
        if each.kind.value == "keyword-only" and not any(part.startswith("*") for part in parts):
            parts.append("*")
        if each.name not in ("self", "cls") and (stars or not each.name.startswith("_")):
            default = f" = {each.default}" * (each.default is not None and not stars)
            parts.append(stars + each.name + f": {each.annotation}" * bool(each.annotation) + default)
    returns = f" -> {function.returns}" * (function.name != "__init__" and bool(function.returns))
    line = f"{name}({', '.join(parts)}){returns}"
    return line if len(line) <= _WIDTH else "\n    ".join([f"{name}(", *(f"{p}," for p in parts)]) + f"\n){returns}"


def _declaration(name: str, thing: griffe.Object) -> str:
    if thing.is_function:
        return _signature(name, thing)
    if thing.is_class:
        start = thing.all_members.get("__init__")
        return (
            _signature(name, start) if start else f"class {name}({', '.join(map(str, thing.bases))})".removesuffix("()")
        )
    shown = (
        thing.value is not None and "instance-attribute" not in thing.labels and len(str(thing.value)) < _LONGEST_VALUE
    )
    return name + f": {thing.annotation}" * bool(thing.annotation) + f" = {thing.value}" * shown


def _words(thing: griffe.Object) -> str:
    return thing.docstring.value if thing.docstring else ""


def _entry(name: str, thing: griffe.Object) -> Iterator[str]:
    yield f"## {name}\n\n::: signature\n```python\n{_declaration(name, thing)}\n```\n:::\n\n{_words(thing)}\n"
    members = {key: each for key, each in thing.all_members.items() if key[0] != "_"} if thing.is_class else {}
    fields = [key for key, each in members.items() if each.is_attribute and not each.docstring]
    if fields:
        yield "Attributes: " + ", ".join(f"`{_declaration(key, members[key])}`" for key in fields) + ".\n"
    for key, member in members.items():
        if key not in fields:
            yield "`{}`\n".format(
                " ".join(_declaration(f".{key}", member).split()).replace("( ", "(").replace(", )", ")")
            )
            yield ": " + (_words(member) or "&nbsp;").replace("\n", "\n  ") + "\n"
    if source := re.search(r"File to edit: [./]*(\S+\.ipynb)", Path(thing.filepath).read_text(encoding="utf-8")):
        yield f"[The notebook that defines it](../{source[1]})\n"


def _packages(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for stub in sorted(Path(package.__file__).parent.glob("*/__init__.pyi")):
        yield from _packages(importlib.import_module(f"{package.__name__}.{stub.parent.name}"))


def _commands() -> Iterator[str]:
    yield "# Commands\n"
    for command in app.registered_commands:
        name = command.name or command.callback.__name__.replace("_", "-")
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="taskprog", terminal_width=_WIDTH)
        yield f"## taskprog {name}\n\n```text\n{shown.output}```\n"


def pages() -> dict[str, str]:
    """The text of a page for each public package, and of one for the commands, by name."""
    source = griffe.load("taskprog", search_paths=[Path(taskprog.__file__).parent.parent])
    found = {}
    for package in _packages(taskprog):
        parts = [f"# {package.__name__}\n\n{package.__doc__}\n"]
        for name in sorted(package.__all__, key=str.casefold):
            thing = source.modules_collection[f"{package.__name__}.{name}"]
            if thing.is_module:
                continue
            parts += _entry(name, thing.final_target if thing.is_alias else thing)
        found[package.__name__] = "\n".join(parts)
    return found | {"commands": "\n".join(_commands())}
