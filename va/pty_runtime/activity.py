"""Whether a session is working, waiting or in need of its user, judged from its output.

An observer that knows the program better can overrule that.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import Any, Literal, Protocol

import trio
from trio_util import AsyncValue

from va.protocol.models import ActivityState
from va.pty_runtime.screen import Signal
from va.pty_runtime.wakeup import Wakeup

QUIET_SECONDS = 2.0
_REPORTED_WORK_SECONDS = 60.0  # a program may die without taking its report back
_ECHO_SECONDS = 0.25
_LONGEST_TEXT = 200
_EARLY_SIGNALS = 32


class Observer(Protocol):
    """Something that knows the session's program, and is told what happens in its terminal."""

    def note_signal(self, signal: Signal) -> None: ...

    def note_keys(self, keys: bytes) -> None: ...

    def seen(self) -> None: ...

    def note_exit(self) -> None: ...


class Activity:
    """Tracks whether one session is working, waiting or in need of its user."""

    def __init__(self, on_change: Callable[[], None], on_title: Callable[[], None]) -> None:
        self.state: AsyncValue[ActivityState] = AsyncValue("working")
        self.notice: str | None = None
        self.title: str | None = None
        self.lines_entered = 0
        self.observer: Observer | None = None
        self._on_change, self._on_title = on_change, on_title
        self._busy_until = trio.current_time() + QUIET_SECONDS
        self._echo_until = self._output_at = -math.inf
        self._reported: Literal["working", "idle"] | None = None
        self._unobserved: deque[Signal] = deque(maxlen=_EARLY_SIGNALS)
        self._ruling: ActivityState | None = None
        self._entered_until = -math.inf
        self._wakeup = Wakeup()

    def save(self) -> dict[str, Any]:
        """JSON that `load` takes, in the next daemon."""
        return {
            "state": self.state.value,
            "notice": self.notice,
            "title": self.title,
            "lines_entered": self.lines_entered,
            "reported": self._reported,
        }

    def load(self, saved: dict[str, Any]) -> None:
        self.title, self.lines_entered = saved["title"], saved["lines_entered"]
        if self.state.value != "exited":
            self.notice, self._reported = saved["notice"], saved["reported"]
            self._output_at = now = trio.current_time()
            self._busy_until = now + QUIET_SECONDS * (saved["state"] == "working")
            self._set(saved["state"])

    def observe(self, observer: Observer) -> None:
        """The observer is also told the signals of a program that was quicker to start."""
        self.observer = observer
        while self._unobserved:
            observer.note_signal(self._unobserved.popleft())

    def note_output(self, signals: list[Signal]) -> None:
        now = self._output_at = trio.current_time()
        # A program that redraws its idle screen looks busy, unless it reports its own status.
        if now > self._echo_until and self._reported != "idle":
            self._busy_until = now + QUIET_SECONDS
        title = self.title
        for signal in signals:
            self._obey(signal, now)
            if self.observer:
                self.observer.note_signal(signal)
            else:
                self._unobserved.append(signal)
        if self.title != title:
            self._on_title()
        if self.state.value == "waiting" or signals:
            self._settle(now)

    def _obey(self, signal: Signal, now: float) -> None:
        if signal.kind == "title":
            self.title = _printable(signal.text)
        elif signal.kind == "attention":
            text = _printable(signal.text)
            # A bell that answers a key, as for a failed completion, is heard by whoever typed it.
            if self._ruling is None and (text or now > self._echo_until):
                self._ask_for_attention(text or self.notice)
        elif signal.kind != "report":
            if signal.kind == "working" and self._reported == "idle":
                self._clear_attention()  # the user has answered the program
            self._reported = None if signal.kind == "unknown" else signal.kind
            self._busy_until = now if signal.kind == "idle" else now + QUIET_SECONDS
            self._wakeup.notify()

    def expect_echo(self) -> None:
        """The output that follows at once is an echo or a redraw, not work."""
        self._echo_until = trio.current_time() + _ECHO_SECONDS

    def note_keys(self, keys: bytes) -> None:
        self.seen()
        if self.observer:
            self.observer.note_keys(keys)
        if b"\r" not in keys and b"\n" not in keys:
            self.expect_echo()
            return
        self.lines_entered += 1
        now = trio.current_time()
        self._echo_until, self._busy_until = -math.inf, now + QUIET_SECONDS
        if self._ruling == "waiting":  # a script that waits next must not see the old state
            self._entered_until = self._busy_until
        if self._reported == "idle":  # the program that reported it may have exited
            self._reported = None
        self._settle(now)

    def overrule(self, state: ActivityState | None, notice: str | None = None) -> None:
        """Show `state` whatever the output is, or with None, judge by the output again."""
        if self.state.value == "exited":
            return
        if state != "waiting":
            self._entered_until = -math.inf
        self._ruling, self.notice = state, notice if state == "attention" else None
        self._set("attention" if state == "attention" else self._busy_or_not(trio.current_time()))
        self._wakeup.notify()
        self._on_change()

    def _ask_for_attention(self, notice: str | None) -> None:
        if self.state.value != "exited" and (self.state.value, self.notice) != (
            "attention",
            notice,
        ):
            self.notice, self.state.value = notice, "attention"
            self._on_change()

    def seen(self) -> None:
        self._clear_attention()
        if self.observer:
            self.observer.seen()

    def _clear_attention(self) -> None:
        if self.state.value == "attention" and self._ruling is None:
            self.notice = None
            self._set(self._busy_or_not(trio.current_time()))

    def end(self) -> None:
        self.notice = None
        if self.observer:
            self.observer.note_exit()
        self._set("exited")

    async def notice_quiet(self) -> None:
        while True:
            working = self.state.value == "working"
            await self._wakeup.wait(self._working_until() if working else math.inf)
            self._settle(trio.current_time())

    @property
    def output_until(self) -> float:
        """Until when its output alone counts as work."""
        if self._reported == "working":
            return self._output_at + _REPORTED_WORK_SECONDS
        return self._busy_until

    def _working_until(self) -> float:
        if self._ruling is None:
            return self.output_until
        return math.inf if self._ruling == "working" else self._entered_until

    def _busy_or_not(self, now: float) -> ActivityState:
        """Its state while it does not ask for attention."""
        return "working" if now < self._working_until() else "waiting"

    def _settle(self, now: float) -> None:
        if self.state.value in ("working", "waiting"):
            self._set(self._busy_or_not(now))

    def _set(self, state: ActivityState) -> None:
        if state != self.state.value:
            self.state.value = state
            self._wakeup.notify()
            self._on_change()


def _printable(text: str) -> str | None:
    text = text[:_LONGEST_TEXT]
    return (text if text.isprintable() else "".join(filter(str.isprintable, text))) or None
