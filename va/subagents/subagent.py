"""One subagent: its session, its report, and noticing that it is stuck."""

import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import trio

from va.errors import VaError
from va.pty_runtime.session import Session
from va.registry import Agent
from va.subagents.prompt import prompt_arguments
from va.subagents.worktrees import Origin, Worktree

_STUCK_AFTER_SECONDS = 3
_STUCK = "No report yet; it may be at a prompt"
_SCREEN_LINES = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    name: str
    agent: Agent
    profile_id: str | None
    homes: dict[str, str]
    task: str


class Launch(NamedTuple):
    name: str
    assignment: Assignment
    directory: Path
    args: list[str]


class Report(NamedTuple):
    status: str
    summary: str


StartSession = Callable[[Launch], Awaitable[Session]]


class Subagent:
    def __init__(self, assignment: Assignment, origin: Origin, folder: Path, prefix: str) -> None:
        self.id = secrets.token_hex(4)
        self.assignment = assignment
        self.label = f"{assignment.name}-{self.id}"
        self.worktree = Worktree(origin, folder / self.label, f"{prefix}/{self.label}")
        self.session: Session | None = None
        self.start_error: str | None = None
        self.finished = trio.Event()  # it has reported, or never will
        self._report: Report | None = None
        self._stuck = False

    async def start(self, start_session: StartSession) -> None:
        wanted, worktree = self.assignment, self.worktree
        args = prompt_arguments(
            wanted.agent, id=self.id, name=wanted.name, branch=worktree.branch, task=wanted.task
        )
        try:
            await worktree.create()
            self.session = await start_session(Launch(self.label, wanted, worktree.directory, args))
            return
        except VaError as error:
            self.start_error = str(error)
        except Exception:
            logger.exception("the subagent %s did not start", self.label)
            self.start_error = "this is a bug in va; the daemon's log has the details"
        self.finished.set()
        await worktree.remove()

    async def watch(self, session: Session) -> None:
        activity = session.activity

        async def finish_at_exit() -> None:
            await session.exit.wait_value(lambda exit: exit is not None)
            self.finished.set()

        async def flag_when_stuck() -> None:
            while True:
                await activity.state.wait_value("waiting", held_for=_STUCK_AFTER_SECONDS)
                if session.output.screen.text(history=False).strip():  # or it is slow to start
                    activity.ask_for_attention(_STUCK, until_output=True)
                    self._stuck = True  # also after the user has looked, until it works again
                await activity.state.wait_value("working")
                self._stuck = False

        async with trio.open_nursery() as nursery:
            nursery.start_soon(finish_at_exit)
            nursery.start_soon(flag_when_stuck)
            await self.finished.wait()
            nursery.cancel_scope.cancel()
        if activity.notice == _STUCK:
            activity.seen()

    def report(self, report: Report) -> None:
        """A later report replaces an earlier one, since the user may ask for more."""
        self._report = report
        self.finished.set()

    @property
    def status(self) -> str:
        if self._report:
            return self._report.status
        if self.session is None:
            return "not_started" if self.start_error else "starting"
        if self.session.exit.value is not None:
            return "exited"
        asking = self.session.activity.state.value == "attention"
        return "needs_attention" if asking or self._stuck else "running"

    def describe(self) -> dict[str, Any]:
        described = {
            "id": self.id,
            "name": self.assignment.name,
            "agent_kind": self.assignment.agent.id,
            "profile_id": self.assignment.profile_id,
            "status": self.status,
        }
        if self.session is None:
            return described | {"error": self.start_error}
        return described | {
            "session_id": self.session.id,
            "branch": self.worktree.branch,
            "worktree": str(self.worktree.path),
        }

    async def outcome(self) -> dict[str, Any]:
        if (session := self.session) is None:
            return self.describe()
        progress = await self.worktree.progress()
        outcome = self.describe() | progress
        if self._report:
            return outcome | {"report": self._report.summary}
        if (exit := session.exit.value) is not None:
            how = f"by {exit.signal}" if exit.signal else f"with exit code {exit.code}"
            outcome["error"] = f"it ended {how}, without a report"
        if self.status != "running" and not session.output.closed:
            lines = session.output.screen.text(history=False).strip().splitlines()
            outcome["screen"] = "\n".join(lines[-_SCREEN_LINES:])
        return outcome
