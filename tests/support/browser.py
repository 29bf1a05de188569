"""Debian's Chromium on a real daemon's dashboard."""

import contextlib
import json
import os
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import PATIENCE, eventually
from tests.support.programs import ROOT, require

DESK = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

_AXE = ROOT / "resources/web/node_modules/axe-core/axe.min.js"
_ONLY_LOOPBACK = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *localhost"
_LINES = """(host, history) => {
    const buffer = host.terminal.buffer.active, first = history ? 0 : buffer.baseY;
    return Array.from({length: buffer.length - first},
        (_, y) => buffer.getLine(first + y).translateToString(true).trimEnd());
}"""

expect.set_options(timeout=PATIENCE * 1000)


@contextlib.contextmanager
def chromium(home, *flags, program=None):
    """While this is open, Playwright's event loop is the thread's running one."""
    program = program or require("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=[f"--host-resolver-rules={_ONLY_LOOPBACK}", *flags],
            env={"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
        )
        with contextlib.closing(browser):
            yield browser


def sign_in_link(daemon, base=None):
    return f"{base or daemon.url}/#ticket={daemon.api('POST', '/auth/ticket')['ticket']}"


class Dashboard:
    """One page, in a browser profile of its own. A script error or policy violation is a fault."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**{"color_scheme": "dark"} | DESK | options)
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note_violation)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

    def open(self, daemon, *panes, screen=None, base=None):
        """Sign in, and show these sessions or that screen."""
        self.page.goto(
            f"{base or daemon.url}/?token={daemon.token}#/{screen or '/'.join(['s', *panes])}"
        )
        expect(self.page.locator(".connection")).to_have_text("Connected")
        return self

    def record_frames(self, event="framesent"):
        """A growing list of the frames, as bytes or parsed JSON, of sockets opened from now on."""
        frames = []

        def record(frame):
            frames.append(json.loads(frame) if isinstance(frame, str) else frame)

        self.page.on("websocket", lambda socket: socket.on(event, record))
        return frames

    def until(self, check, what=None):
        """`eventually`, while the page's events are delivered."""
        return eventually(lambda: self.page.wait_for_timeout(1) or check(), what)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    @property
    def tabs(self):
        return self.page.locator(".tab")

    def choose(self, tab, item):
        """Pick `item` from the menu of the tab named `tab`."""
        self.button(f"Menu of {tab}").click()
        self.page.get_by_role("menuitem", name=item).click()

    def confirm(self, verb):
        self.page.get_by_role("dialog").get_by_role("button", name=verb, exact=True).click()

    def shows(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def screen(self, pane=0):
        return self.page.locator(f'.pane[style*="order: {pane}"]:visible .screen')

    def cell(self, column, row):
        """The middle of a cell of the first pane, in the page's pixels."""
        box = self.screen().locator(".xterm-screen").bounding_box()
        cols, rows = self.terminal("[terminal.cols, terminal.rows]")
        return (
            box["x"] + (column + 0.5) * box["width"] / cols,
            box["y"] + (row + 0.5) * box["height"] / rows,
        )

    def terminal(self, expression, pane=0):
        """The value of a JavaScript expression, in which `terminal` is the pane's xterm.js."""
        return self.screen(pane).evaluate(f"({{terminal}}) => {expression}")

    def lines(self, pane=0, history=False):
        return self.screen(pane).evaluate(_LINES, history)

    def wait_for(self, text, pane=0):
        eventually(lambda: text in "\n".join(self.lines(pane)), lambda: self.lines(pane))

    def run(self, command):
        self.page.keyboard.insert_text(command)
        self.page.keyboard.press("Enter")

    def serious_violations(self):
        """What axe-core finds on the page as it is now."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_AXE.read_text())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']}).then(r => r.violations)")
        return [
            (each["id"], node["html"], node["failureSummary"])
            for each in found
            if each["impact"] in ("serious", "critical")
            for node in each["nodes"]
        ]


class KeyRecorder:
    """A session that prints `output`, then keeps every byte of its input."""

    def __init__(self, daemon, output="", **fields):
        descriptor, path = tempfile.mkstemp(dir=Path.home())
        os.close(descriptor)
        self._path, self._taken = Path(path), 0
        script = 'stty raw -echo; printf "%sready" "$0"; exec cat >"$1"'
        self.id = daemon.create("sh", "-c", script, output, path, **fields)

    def expect(self, text):
        """Wait for the input since the last call, which must be exactly `text`."""
        assert self.take(text[-1:], at_least=len(text.encode())) == text

    def take(self, ending, at_least=1):
        def fresh():
            return self._path.read_bytes()[self._taken :]

        eventually(
            lambda: len(data := fresh()) >= at_least and data.endswith(ending.encode()), fresh
        )
        data = fresh()
        self._taken += len(data)
        return data.decode()
