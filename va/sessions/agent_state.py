"""The agent in a session, and its state, which every other part reads from here."""

import math
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import trio
from trio_util import AsyncValue

from va.agents import adapter_of
from va.agents.state_rules import REPORTS_ONLY, StateRules
from va.protocol import caller
from va.protocol.models import SHELL_TOOL, ActivityState, AgentState
from va.protocol.terminal import Size
from va.pty_runtime.screen import Signal
from va.pty_runtime.screen.status import StatusReport, read_report
from va.pty_runtime.session import Session
from va.sessions.evidence import Evidence, Reading, read
from va.sessions.state_machine import AgentStatus, StateMachine

_ACTIVITY: dict[AgentState, ActivityState] = {
    "starting": "working",
    "working": "working",
    "idle": "waiting",
    "blocked": "attention",
    "done": "attention",
    "failed": "attention",
}
# Esc or Ctrl-C: plain, in the kitty keyboard protocol, and in xterm's modifyOtherKeys.
_INTERRUPT = re.compile(rb"\x1b{1,2}\Z|\x03|\x1b\[(?:27(?:;[\d:]+)?u|99;5[\d:]*u|27;5;99~)")
# Up, down and focus. Left and right may turn to another question of a form.
_STAYS_IN_QUESTION = re.compile(rb"(?:\x1b[\[O][\d;:]*[ABIO])+")
_ENTER = re.compile(rb"\r|\x1b\[13(?:;1(?::1)?)?u")
ENDED_BY_USER = (0, 129, 130, 143)  # by choice, or by SIGHUP, SIGINT or SIGTERM
_MOST_REPORTS = 20


class SessionAgent:
    """The agent that runs in one session. `status` is None while there is none."""

    def __init__(self, session: Session) -> None:
        self.status: AsyncValue[AgentStatus | None] = AsyncValue(None)
        self.current: AgentStatus | None = None  # set before `activity` and `status` tell anyone
        self.pid: int | None = None
        self.launch_id: str | None = None  # of its bridge key
        self.machine: StateMachine | None = None
        self.calls: Sequence[int] = ()  # the HTTP statuses of its model calls in this turn
        self.looks_asked = 0  # raised to have the state judged again, though nothing printed
        self.unknown_since = math.inf  # when a screen that no rule knows came to a stand
        self.answering = trio.Lock()
        self._session = session
        self._is_headless = False
        self._told = Reading(None, "it is starting")  # what a hosted agent's host said last
        self._title, self._shows_progress = "", False
        self._reports: dict[str, StatusReport] = {}  # by task
        self._screen, self._still_since = "", time.time()
        self._size: Size | None = None  # at the last look
        spec = session.spec
        if spec.tool != SHELL_TOOL:
            launch_id = spec.command.env.get(caller.VARIABLES["launch_id"])
            self.begin(spec.tool, session.pid, spec.command.argv, launch_id)
            if session.exit.value is not None:
                self.note_exit()

    def begin(self, agent_id: str, pid: int, argv: Sequence[str], launch_id: str | None) -> None:
        self.pid, self.launch_id = pid, launch_id
        self.machine = StateMachine(AgentStatus(agent_id, "starting", time.time()))
        self._is_headless = self.rules.is_headless(argv[1:])
        self._publish()

    def end(self) -> None:
        """The agent has left its shell. What it reported says nothing of the next one."""
        self.pid = self.launch_id = self.machine = None
        self._title, self._shows_progress, self._reports = "", False, {}
        self._publish()

    @property
    def rules(self) -> StateRules:
        # Windows' screen model keeps bytes, not a screen.
        if self.machine is None or sys.platform == "win32":
            return REPORTS_ONLY
        return adapter_of(self.machine.status.agent).states or REPORTS_ONLY

    def evidence(self) -> Evidence:
        """What its terminal shows now. Call `output.catch_up` first."""
        output = self._session.output
        # Until an agent has taken over a shell's terminal, an earlier one's last screen may show.
        is_own = self._session.spec.tool != SHELL_TOOL or output.screen.wants_bracketed_paste()
        text = output.screen.text(history=False) if is_own else ""
        return replace(
            self._signals(), screen=text, cols=output.size.cols, styled=output.screen.styled_text
        )

    def _signals(self) -> Evidence:
        asking = (report for report in self._reports.values() if report.state == "blocked")
        report = next(asking, self._reports.get(""))
        return Evidence(title=self._title, report=report, shows_progress=self._shows_progress)

    def look(self) -> float:
        """Judge the state afresh. Returns in how many seconds to look again, if nothing happens."""
        if self.machine is None:
            return math.inf
        if self._session.spec.hosted:
            return self._look_at_hosted(self.machine)
        now, evidence, again = time.time(), self.evidence(), math.inf
        if evidence.screen != self._screen:
            self._screen, self._still_since = evidence.screen, now
        size, self._size = self._size, self._session.output.size
        if size not in (None, self._size):
            self.machine.note_resize(now)
        reading = read(self.rules, evidence)
        if reading.sign is None and self._is_headless:
            reading = Reading("working", "it runs one task, without its interface")
        elif reading.sign is None and self.rules is REPORTS_ONLY:
            reading, again = self._read_output()
        # A blank screen asks for nothing, however long it lasts.
        still_since = self._still_since if reading.sign or self._screen.strip() else math.inf
        self.unknown_since = math.inf if reading.sign else still_since
        due = self.machine.observe(reading, now, still_since, self.calls)
        self._publish()
        return min(again, due - now)

    def _look_at_hosted(self, machine: StateMachine) -> float:
        if self._told.sign is None:
            return math.inf
        due = machine.observe(self._told, now := time.time(), 0, self.calls)
        self._publish()
        return due - now

    def tell(self, reading: Reading) -> None:
        """For a hosted agent, this takes the place of what a screen would show."""
        self._told = reading._replace(is_hosted=True)
        self.look()
        self._changed()

    def note_cancelled(self, is_cancelled: bool) -> None:
        """A host knows whether the turn that now ends was interrupted, whatever keys came."""
        if self.machine:
            self.machine.note_interrupt(time.time() if is_cancelled else 0)

    def _read_output(self) -> tuple[Reading, float]:
        """For an agent with no rules: what its output suggests, and for how many seconds."""
        assert self.machine is not None
        left = self._session.activity.output_until - trio.current_time()
        if left > 0:
            is_working = self.machine.has_started
            return (Reading("working", "it prints") if is_working else Reading(None)), left
        return Reading(
            "ready" if self._screen.strip() else None, "its output has stopped"
        ), math.inf

    def prompt_submitted(self) -> None:
        """A turn begins, even if it ends before the screen shows it."""
        if self.machine:
            self.calls = ()
            self.machine.prompt_submitted(time.time())
            self._changed()

    def note_signal(self, signal: Signal) -> None:
        if signal.kind == "title":
            self._title = signal.text
        elif signal.kind == "report":
            report = read_report(signal.text)
            if report.state == "clear" and not report.task:
                self._reports = {}
            elif report.task and report.state != "blocked":
                self._reports.pop(report.task, None)
            elif not report.task or len(self._reports) < _MOST_REPORTS:
                self._reports[report.task] = report
        elif signal.kind != "attention":
            self._shows_progress = signal.kind == "working"
        # A short turn may be over by the next look.
        machine = self.machine
        is_between_turns = machine and (machine.turn_began is None or machine.awaits_work)
        if machine and is_between_turns and read(self.rules, self._signals()).sign == "working":
            machine.note_work(time.time())

    def note_keys(self, keys: bytes) -> None:
        if self.machine and not _STAYS_IN_QUESTION.fullmatch(keys):
            self.machine.note_key(time.time(), keys.decode(errors="replace"))
            if self.machine.answered_at is not None:
                self._changed()
        if self.machine and _INTERRUPT.search(keys):
            self.machine.note_interrupt(time.time())
        elif self.machine and _ENTER.search(keys):
            self.machine.note_enter(time.time())
            self._changed()

    def seen(self) -> None:
        if self.machine:
            self.machine.seen(time.time())
            self._publish()

    def note_exit(self) -> None:
        session, exit = self._session, self._session.exit.value
        is_own = session.spec.tool != SHELL_TOOL and not session.was_killed
        if self.machine and is_own and exit and exit.code not in ENDED_BY_USER:
            self.machine.exited_badly(time.time(), f"It ended {exit.how}")
        else:
            self.machine = None
        self._publish()

    def save(self) -> dict[str, Any]:
        """JSON that `load` takes, in this daemon or the next."""
        return {
            "pid": self.pid,
            "launch_id": self.launch_id,
            "machine": msgspec.to_builtins(self.machine),
            "is_headless": self._is_headless,
            "title": self._title,
            "shows_progress": self._shows_progress,
            "reports": [list(report) for report in self._reports.values()],
        }

    def load(self, saved: dict[str, Any]) -> None:
        self.pid, self.launch_id, self.machine = saved["pid"], saved["launch_id"], None
        self._is_headless, self._title = saved["is_headless"], saved["title"]
        self._shows_progress = saved["shows_progress"]
        self._reports = {fields[2]: StatusReport(*fields) for fields in saved["reports"]}
        if machine := saved["machine"]:
            self.machine = StateMachine.load(machine)
        self._changed()

    def _changed(self) -> None:
        self._publish()
        self.looks_asked += 1
        self._session.new_output.notify()

    def _publish(self) -> None:
        status = self.machine.status if self.machine else None
        if status == self.current:
            return
        self.current = status
        if self._session.exit.value is None:
            ruling = _ACTIVITY[status.state] if status else None
            self._session.activity.overrule(ruling, status.reason if status else None)
        self.status.value = status


def agent_of(session: Session) -> SessionAgent:
    agent = session.activity.observer
    if not isinstance(agent, SessionAgent):
        agent = SessionAgent(session)
        session.activity.observe(agent)
    return agent


def is_watched(session: Session) -> bool:
    """Whether a person has the session on screen. A script's viewer has no window."""
    return any(each.size and each.focused and not each.hidden for each in session.output.viewers)
