"""Works a view from the kernel's side as a user would: by the words on its controls."""

import errno
import html
import os
import re
import time
from itertools import islice
from pathlib import Path

import ipywidgets as widgets


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.01)


def parts(widget):
    """The widget and all that is visible in it."""
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from parts(child)


class Screen:
    def __init__(self, view):
        self.view, self.answers = view, False

    def __getitem__(self, label):
        """The control with this description, placeholder or tooltip, or the canvas with this title."""
        return next(self._named(label))

    def _named(self, label):
        names = ("description", "placeholder", "title", "tooltip")
        return (w for w in parts(self.view.widget) if label in [getattr(w, name, None) for name in names])

    @property
    def markup(self):
        return " ".join(w.value for w in parts(self.view.widget) if isinstance(w, widgets.HTML))

    @property
    def words(self):
        return html.unescape(re.sub(r"(<[^>]*>)+", " ", self.markup))

    def see(self, words):
        wait_for(lambda: words in self.words)

    def click(self, *labels):
        """Press each button once it is there and enabled, since another thread draws the view."""
        for label in labels:
            wait_for(lambda label=label: any(not w.disabled for w in islice(self._named(label), 1)))
            self[label].click()

    def tab(self, title):
        tabs = next(w for w in parts(self.view.widget) if isinstance(w, widgets.Tab))
        tabs.selected_index = tabs.titles.index(title)

    def send(self, widget, **message):
        """A message from the browser's side of a widget."""
        widget._handle_custom_msg(message, [])

    def event(self, event, **details):
        self.send(self.view._page, event=event, **details)

    def open_page(self):
        """Play the part of a page that echoes every ping for as long as `answers` is true."""
        self.answers = True
        self.view._page.send = lambda message: self.answers and self.event("echo", **message)
        self.event("shown")
        return self

    def close_page(self):
        self.answers = False
        self.event("gone")


class Disk:
    """Makes the writes to some kinds of file fail, as a full disk would: `disk.full = {".npz"}`."""

    def __init__(self, monkeypatch):
        self.full = set()
        monkeypatch.setattr(os, "replace", self._unless_full(os.replace))

    def _unless_full(self, replace):
        def checked(part, target):
            if Path(target).suffix in self.full:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(part, target)

        return checked
