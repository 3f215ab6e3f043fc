"""What every view shares: its line to the page, its messages and its questions."""

import queue
import threading
import time

import pytest
from IPython.core.interactiveshell import InteractiveShell
from screen import Screen, wait_for

from taskprog.views.shared.markup import row
from taskprog.views.shared.view import View


class Counter(View):
    def __init__(self, rate=30, patience=10):
        super().__init__("Counter", rate=rate, patience=patience)
        self.frames = self.silences = self.resets = 0
        self._lay_out(row(self._ui.button("Reset", lambda: self._ui.ask("Really?", "Do it", self._reset))))

    def _frame(self):
        self.frames += 1

    def _silence(self):
        self.silences += 1

    def _reset(self):
        self.resets += 1


class Tabs(Screen):
    """The browser tabs that are `open` on a view, each of which echoes a ping after `delay` seconds."""

    def __init__(self, view, *tabs, delay=0):
        super().__init__(view)
        self.open, self.delay, self.pings, self._line = set(tabs), delay, [], queue.Queue()
        self._thread = threading.Thread(target=self._echo)
        view._page.send = lambda message: self._line.put((time.monotonic() + self.delay, message))

    def __enter__(self):
        self._thread.start()
        for tab in self.open:
            self.event("shown", page=tab)
        return self

    def __exit__(self, *_):
        self.view.close()
        self._line.put(None)
        self._thread.join()

    def close_tab(self, tab):
        self.open.remove(tab)
        self.wait_pings(2)
        self.event("gone", page=tab)

    def wait_pings(self, count):
        count += len(self.pings)
        wait_for(lambda: len(self.pings) >= count)

    def _echo(self):
        for due, message in iter(self._line.get, None):
            time.sleep(max(due - time.monotonic(), 0))
            self.pings.append(message)
            for tab in self.open.copy():
                self.event("echo", page=tab, ping=message["ping"])


def test_a_long_line_still_gets_frames():
    with Tabs(Counter(), "only", delay=0.7) as tabs:
        wait_for(lambda: tabs.view.frames > 30)
        assert tabs.view._page.delay >= 0.7
        assert not tabs.view.silences


def test_a_line_too_long_for_the_controls_gets_one_frame_for_each_round_trip_however_many_tabs_echo():
    with Tabs(Counter(patience=0.05), "first", "second", delay=0.1) as tabs:
        tabs.wait_pings(8)
        assert not tabs.view._page.answering
        assert 8 <= tabs.view.frames <= len(tabs.pings) + 2


def test_a_browser_that_falls_behind_gets_fewer_frames_but_never_none():
    with Tabs(Counter(rate=200, patience=60), "only") as tabs:
        wait_for(lambda: tabs.view.frames > 5)
        tabs.open.clear()
        wait_for(lambda: tabs.view._page._unheard > tabs.view._page.delay + 0.6)
        frames, began = tabs.view.frames, time.monotonic()
        wait_for(lambda: tabs.view.frames >= frames + 3)
        assert tabs.view.frames - frames <= 4 * (time.monotonic() - began) + 2


def test_pings_tell_the_page_when_drawing_hangs():
    view, hung = Counter(), threading.Event()
    with Tabs(view, "only") as tabs:
        wait_for(lambda: view._page.answering and view.frames > 2)
        view._page._on_frame = hung.wait
        try:
            wait_for(lambda: tabs.pings[-1]["age"] > 0.5)
        finally:
            hung.set()


def test_only_the_last_tab_to_close_silences_a_view():
    with Tabs(Counter(), "first", "second") as tabs:
        tabs.wait_pings(2)
        tabs.close_tab("second")
        tabs.wait_pings(2)
        assert (tabs.view.silences, tabs.view._page.gone) == (0, False)
        tabs.close_tab("first")
        wait_for(lambda: tabs.view.silences == 1)
        assert tabs.view._page.gone


def test_a_still_view_answers_when_asked_and_starts_no_thread():
    with Tabs(Counter(rate=0), "only") as tabs:
        tabs.event("hello")
        wait_for(lambda: len(tabs.pings) == 2)
        assert (tabs.view.frames, tabs.view._page._threads) == (0, [])


@pytest.mark.parametrize(("clicks", "resets"), [(("Do it", "Do it"), 1), (("Cancel", "Do it"), 0)])
def test_a_question_is_answered_once(clicks, resets):
    with Counter() as view:
        screen = Screen(view)
        screen.click("Reset")
        for button in [screen[label] for label in clicks]:
            button.click()
        assert view.resets == resets
        assert "Really?" not in screen.words


def test_a_mistake_in_a_notebook_is_one_sentence(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setattr(InteractiveShell, "init_sys_modules", lambda _: None)
    InteractiveShell().run_cell("import taskprog\ntaskprog.TaskLibrary('magic')")
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("TaskprogError: Unknown method 'magic'.")
