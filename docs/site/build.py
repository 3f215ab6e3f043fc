"""Builds the manual into _docs, and fails if a link is broken or a page needs the network. `make docs` runs this.

`nbdev-docs` renders one folder. So the README, the pages, the notebooks and the reference are first laid out in one,
as they lie in the repository, where a link that works there works too. No notebook is run.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import links
import reference

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# In the order of the menu.
STAGES = "devices motion datasets modeling tracking intent robot sensors pacing live evaluation views cli"
NBDEV = """
[project]
name = "taskprog"

[tool.nbdev]
nbs_path = "pages"
custom_sidebar = true
skip_procs = "add_show_docs,exec_show_docs,add_links"
"""
_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=(?:#[^)\s]*)?\))")


def relinked(markdown: str, page: Path, pages: Path) -> str:
    """The text with each link to the README, to a folder or to a file that is no page led to its place in the site."""

    def lead(link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve()
        if target.is_dir():
            target = next(iter([*target.glob("README.md"), *sorted(target.glob("*.ipynb"))]), target)
        if not (target.is_file() and target.is_relative_to(ROOT)):
            return link[0]
        place = target.relative_to(ROOT)
        if place == Path("README.md"):
            place = Path("index.md")
        elif place.suffix not in (".md", ".ipynb", ".png", ".gif"):
            place = place.with_name(f"{place.name}.txt")  # which a browser shows, and nbdev leaves alone
            shutil.copyfile(target, _made(pages / place))
        return Path(os.path.relpath(ROOT / place, page.parent)).as_posix()

    return _LINK.sub(lead, markdown)


def _made(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def titled(markdown: str) -> str:
    """The page with its first heading as its title."""
    heading, _, rest = markdown.partition("\n")
    return f"---\ntitle: {json.dumps(heading.lstrip('# '))}\n---\n{rest}"


def readable(notebook: dict[str, Any], relink: Any) -> dict[str, Any]:
    """The notebook with its exported code folded, which nbdev would leave out, and its widgets in their plain forms."""
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        folded = re.sub(r"\A#\| ?exporti?$", "#| code-fold: true", source, flags=re.MULTILINE)
        cell["source"] = folded if cell["cell_type"] == "code" else relink(source)
        for output in cell.get("outputs", ()):
            data = output.get("data", {})
            data.pop("application/vnd.jupyter.widget-view+json", None)
            if "text/html" in data:  # As Markdown, since Quarto loads two scripts from the network for any HTML output.
                data["text/markdown"] = f"```{{=html}}\n{''.join(data.pop('text/html'))}\n```"
    return notebook


def menus(pages: Path, names: list[str]) -> dict[str, Any]:
    """The top bar, and a side bar for each of its entries. A long side bar would slow every page's rendering."""

    def found(pattern: str) -> list[str]:
        return sorted(file.relative_to(pages).as_posix() for file in pages.glob(pattern))

    def contents(folder: Path) -> list[Any]:
        below = sorted({file.parent for file in folder.glob("*/*.ipynb")})
        own = found(f"{folder.relative_to(pages).as_posix()}/*.ipynb")
        return [*own, *({"section": each.name, "contents": contents(each)} for each in below)]

    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    manual = sorted(
        found("docs/*.md"), key=lambda page: readme.rfind(f"[{page}") + readme.rfind(f"]({page})") + 1 or 1e9
    )
    bars = {
        "Guides": ["nbs/index.ipynb", *found("nbs/guides/*.ipynb")],
        "Manual": [*manual, *found("data/*.md"), *found("CHANGELOG.md")],
        "Reference": [f"reference/{name}.md" for name in names],
    }
    folders = {file.parent for file in pages.glob("nbs/*/*.ipynb")} - {pages / "nbs/guides"}
    stages = {each.name: contents(each) for each in sorted(folders, key=lambda f: (STAGES.find(f.name) % 1000, f))}
    stages["errors"] = found("nbs/[0-9]*.ipynb")

    def entries(lists: dict[str, list[Any]]) -> list[dict[str, str]]:
        return [{"text": title, "href": listed[0]} for title, listed in lists.items()]

    top = [*entries(bars), {"text": "How it works", "menu": entries(stages)}]
    sides = [{"id": title, "title": title, "contents": listed} for title, listed in (bars | stages).items()]
    return {"website": {"navbar": {"left": top, "search": True}, "sidebar": sides}}


def lay_out(pages: Path) -> None:
    """Write everything that the site is made of into the folder `pages`."""
    sources = [file for each in ("*.md", "docs/*.*", "data/*.md", "nbs/**/*.*") for file in ROOT.glob(each)]
    for source in sources:
        place, relink = source.relative_to(ROOT), partial(relinked, page=source, pages=pages)
        target = pages / ("index.md" if place == Path("README.md") else place)
        if any(part.startswith(".") for part in place.parts):
            continue
        if source.suffix == ".md":
            _made(target).write_text(titled(relink(source.read_text(encoding="utf-8"))), encoding="utf-8")
        elif source.suffix == ".ipynb":
            _made(target).write_text(json.dumps(readable(json.loads(source.read_bytes()), relink)), encoding="utf-8")
        elif source.suffix in (".png", ".gif"):
            shutil.copyfile(source, _made(target))
    described = reference.pages()
    for name, text in described.items():
        _made(pages / "reference" / f"{name}.md").write_text(titled(text), encoding="utf-8")
    for name in ("_quarto.yml", "site.css", "search.html"):
        shutil.copyfile(HERE / name, pages / name)
    (pages / "sidebar.yml").write_text(json.dumps(menus(pages, list(described))), encoding="utf-8")


def render(project: Path, site: Path) -> None:
    """Render the folder `pages` of `project` into `site`."""
    (project / "pyproject.toml").write_text(NBDEV, encoding="utf-8")
    # Several workers would share Quarto's cache of style sheets, which is one SQLite file.
    subprocess.run(["nbdev-docs", "--n-workers", "1"], cwd=project, check=True)
    shutil.rmtree(site, ignore_errors=True)
    shutil.move(project / "_docs", site)
    index = (site / "search.json").read_text(encoding="utf-8")
    (site / "search.js").write_text(f"window.searchIndex = {index};", encoding="utf-8")


def main() -> None:
    site = ROOT / "_docs"
    with tempfile.TemporaryDirectory() as project:
        lay_out(Path(project, "pages"))
        render(Path(project), site)
    if faults := list(links.faults(site)):
        sys.exit("\n".join(faults))
    print(f"The manual is in {site / 'index.html'}")


if __name__ == "__main__":
    main()
