"""Finds what is wrong with a built site: links that lead nowhere, and anything that it would load from the network."""

from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    """The `anchors` of an HTML file, the addresses that it `links` to, and those that it `loads`."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.anchors: set[str | None] = set()
        self.links: set[str] = set()
        self.loads: set[str] = set()
        self.feed(file.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        self.anchors.add(attributes.get("id"))
        if address := attributes.get("href") or attributes.get("src"):
            (self.links if tag == "a" else self.loads).add(address)


def faults(site: Path) -> Iterator[str]:
    """A line for each fault of each page. Links to other sites are not followed."""
    site = site.resolve()
    pages = {file: Page(file) for file in sorted(site.rglob("*.html"))}
    for file, page in pages.items():
        name = file.relative_to(site).as_posix()
        for address in sorted(page.links | page.loads):
            parts = urlsplit(address)
            if parts.scheme or parts.netloc:
                if parts.netloc and address in page.loads:
                    yield f"{name} loads {address} from the network."
                continue
            target = (file.parent / unquote(parts.path)).resolve() if parts.path else file
            if not (target.is_file() and target.is_relative_to(site)):
                yield f"{name} links to {address}, which is not there."
            elif parts.fragment and target in pages and unquote(parts.fragment) not in pages[target].anchors:
                yield f"{name} links to {address}, but that page has no such heading."
    for sheet in sorted(site.rglob("*.css")):
        if any(f"url({quote}http" in sheet.read_text(encoding="utf-8") for quote in ("", '"', "'")):
            yield f"{sheet.relative_to(site).as_posix()} loads a font or picture from the network."
