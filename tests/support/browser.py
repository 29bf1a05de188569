"""Debian's Chromium on a real daemon's dashboard."""

import contextlib
import json
import os

from playwright.sync_api import expect, sync_playwright

from tests.support.daemon import PATIENCE, eventually
from tests.support.programs import require

DESK = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}

_ONLY_LOOPBACK = "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *localhost"
_LINES = """(host, history) => {
    const buffer = host.terminal.buffer.active, first = history ? 0 : buffer.baseY;
    return Array.from({length: buffer.length - first},
        (_, y) => buffer.getLine(first + y).translateToString(true).trimEnd());
}"""

expect.set_options(timeout=PATIENCE * 1000)


@contextlib.contextmanager
def chromium(home, *flags):
    """While this is open, Playwright's event loop is the thread's running one."""
    program = require("chromium", "chromium-browser")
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
        self.context = browser.new_context(**DESK | options)
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", self._note_violation)

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.faults.append(message.text)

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

    def screen(self, pane=0):
        return self.page.locator(".screen:visible").nth(pane)

    def terminal(self, expression, pane=0):
        """The value of a JavaScript expression, in which `terminal` is the pane's xterm.js."""
        return self.screen(pane).evaluate(f"({{terminal}}) => {expression}")

    def lines(self, pane=0, history=False):
        self.until(lambda: self.terminal("Boolean(terminal)", pane))
        return self.screen(pane).evaluate(_LINES, history)

    def wait_for(self, text, pane=0):
        eventually(lambda: text in "\n".join(self.lines(pane)), lambda: self.lines(pane))

    def run(self, command):
        self.page.keyboard.insert_text(command)
        self.page.keyboard.press("Enter")
