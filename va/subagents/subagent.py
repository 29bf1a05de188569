"""One subagent: its session, its task and its report."""

import logging
import secrets
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import trio

from va.core.errors import VaError
from va.core.files import write_atomic
from va.core.registry import Agent, find_agent
from va.protocol.models import DIRECT
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.prompting import Prompt
from va.sessions.request import SessionRequest
from va.sessions.start import SessionStarter
from va.sessions.worktrees.manager import Worktrees
from va.sessions.worktrees.record import WorktreeRecord
from va.sessions.worktrees.worktree import StartingPoint, Worktree
from va.subagents.prompt import first_prompt, needs_prompt_file, prompt_file_arguments

_SCREEN_LINES = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assignment:
    """A task, and the agent and provider that are to do it."""

    name: str
    agent: Agent
    profile_id: str | None
    homes: dict[str, str]
    task: str


class Report(NamedTuple):
    """What a subagent says of its task when it has finished."""

    status: str
    summary: str


@dataclass
class CarriedSubagent:
    """A subagent on its way to the next daemon."""

    id: str
    name: str
    agent: str
    profile_id: str | None
    homes: dict[str, str]
    task: str | None  # until it has been given
    path: Path
    record: WorktreeRecord
    notes: list[str]
    session_id: str | None
    start_error: str | None
    is_finished: bool
    report: Report | None
    lines_at_report: int


class Subagent:
    """An agent that works on one assignment, in its own session and worktree."""

    def __init__(
        self, assignment: Assignment, origin: StartingPoint, folder: Path, prefix: str, id: str = ""
    ) -> None:
        self.id = id or secrets.token_hex(4)
        self.assignment = assignment
        self.label = f"{assignment.name}-{self.id}"
        self.worktree = origin.worktree(folder / self.label, f"{prefix}/{self.label}")
        self.notes: list[str] = []  # on what its worktree lacks
        self.session: Session | None = None
        self.session_id: str | None = None  # stays if that session is gone after a restart
        self.start_error: str | None = None
        self.finished = trio.Event()  # it has reported, or never will
        self._report: Report | None = None
        self._lines_at_report = 0
        self._prompt = first_prompt(
            id=self.id, name=assignment.name, branch=self.worktree.branch, task=assignment.task
        )
        self._has_task = needs_prompt_file(assignment.agent)
        self._giving: Prompt | None = None

    def to_carry(self) -> CarriedSubagent:
        wanted = self.assignment
        has_task = self._has_task or (self._giving and self._giving.is_submitted)
        return CarriedSubagent(
            self.id,
            wanted.name,
            wanted.agent.id,
            wanted.profile_id,
            wanted.homes,
            None if has_task else wanted.task,
            self.worktree.path,
            self.worktree.record,
            self.notes,
            self.session_id,
            self.start_error,
            self.finished.is_set(),
            self._report,
            self._lines_at_report,
        )

    @classmethod
    def carried(
        cls, state: CarriedSubagent, origin: StartingPoint, session: Session | None
    ) -> "Subagent":
        agent, prefix = find_agent(state.agent), state.record.branch.rpartition("/")[0]
        wanted = Assignment(state.name, agent, state.profile_id, state.homes, state.task or "")
        self = cls(wanted, origin, state.path.parent, prefix, state.id)
        self.worktree = Worktree(origin.git, state.path, state.record)
        self.notes, self.session, self.session_id = state.notes, session, state.session_id
        self._report, self._lines_at_report = state.report, state.lines_at_report
        self._has_task = state.task is None
        if not state.session_id:
            self.start_error = state.start_error or "the daemon restarted before it had started"
        if state.is_finished or session is None:
            self.finished.set()
        return self

    async def start(self, starter: SessionStarter, worktrees: Worktrees) -> None:
        wanted, worktree = self.assignment, self.worktree
        args = []
        worktrees.starting.add(worktree.path)
        try:
            self.notes = await worktrees.create(worktree)
            if needs_prompt_file(wanted.agent):
                prompt = self._prompt.encode(errors="replace")
                await trio.to_thread.run_sync(write_atomic, worktree.prompt_file, prompt, 0o600)
                args = prompt_file_arguments(wanted.agent, worktree.prompt_file)
            request = {
                "name": self.label,
                "profile_id": wanted.profile_id or DIRECT,
                "launch_target": wanted.agent.id,
                "env": wanted.homes,
                "project_path": str(worktree.directory),
                "args": args,
            }
            parsed = SessionRequest.parse(request, self.label)
            self.session = await starter.start(parsed, is_subagent=True)
            self.session_id = self.session.id
            return
        except VaError as error:
            self.start_error = str(error)
        except Exception:
            logger.exception("the subagent %s did not start", self.label)
            self.start_error = "this is a bug in va; the daemon's log has the details"
        finally:
            worktrees.starting.discard(worktree.path)
        self.finished.set()
        await worktree.remove()

    async def watch(self, session: Session) -> None:
        async def finish_at_exit() -> None:
            await session.exit.wait_value(lambda exit: exit is not None)
            self.finished.set()

        async def give_task() -> None:
            if not self._has_task:
                try:
                    self._giving = Prompt(session, self._prompt, patient=True)
                    await self._giving.give()
                except VaError as error:
                    logger.warning("the subagent %s did not get its task: %s", self.label, error)
                    return
                self._has_task = True

        async with trio.open_nursery() as nursery:
            nursery.start_soon(finish_at_exit)
            nursery.start_soon(give_task)
            await self.finished.wait()
            nursery.cancel_scope.cancel()
        # Otherwise a restart of its session would do the task again.
        await trio.Path(self.worktree.prompt_file).unlink(missing_ok=True)

    def report(self, report: Report) -> None:
        """A later report replaces an earlier one, since the user may ask for more."""
        self._report = report
        self._lines_at_report = self.session.activity.lines_entered if self.session else 0
        if self.session:
            self.session.spec = replace(self.session.spec, lines_at_report=self._lines_at_report)
        self.finished.set()

    @property
    def has_more_work(self) -> bool:
        """The user has entered something since its last report, so it is theirs to end."""
        if not (self._report and self.session) or self.session.exit.value is not None:
            return False
        return self.session.activity.lines_entered > self._lines_at_report

    @property
    def status(self) -> str:
        if self._report:
            return self._report.status
        if self.session_id is None:
            return "not_started" if self.start_error else "starting"
        if self.session is None or self.session.exit.value is not None:
            return "exited"
        if (status := agent_of(self.session).current) is None:
            return "running"
        # Once a turn has ended without a report, only the user can make it go on.
        has_stopped = status.takes_prompt and status.turns_ended > 0
        return "needs_attention" if status.state == "blocked" or has_stopped else "running"

    def describe(self) -> dict[str, Any]:
        described = {
            "id": self.id,
            "name": self.assignment.name,
            "agent_kind": self.assignment.agent.id,
            "profile_id": self.assignment.profile_id,
            "status": self.status,
        }
        if self.session_id is None:
            return described | {"error": self.start_error}
        return described | {
            "session_id": self.session_id,
            "branch": self.worktree.branch,
            "worktree": str(self.worktree.path),
        }

    async def outcome(self) -> dict[str, Any]:
        if self.session_id is None:
            return self.describe()
        progress = await self.worktree.progress(self.worktree.branch)
        outcome = self.describe() | progress
        if self._report:
            return outcome | {"report": self._report.summary}
        if (session := self.session) is None:
            return outcome | {"error": "its session was removed, without a report"}
        if (exit := session.exit.value) is not None:
            outcome["error"] = f"it ended {exit.how}, without a report"
        if self.status != "running" and not session.output.closed:
            screen = await session.output.read(lambda screen: screen.text(history=False))
            lines = screen.strip().splitlines()
            outcome["screen"] = "\n".join(lines[-_SCREEN_LINES:])
        return outcome
