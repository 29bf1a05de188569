"""The tools that start, await and close subagents, and the one that reports to a parent."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import trio
from pydantic import AfterValidator, Field

from va.conversations.identity import homes_of, profile_of
from va.core.errors import Conflict, VaError
from va.core.registry import agent_with_id, find_agent
from va.core.schema import Schema
from va.protocol.caller import Caller
from va.sessions.worktrees.manager import removal
from va.subagents.prompt import check_takes_prompt
from va.subagents.subagent import Assignment, Report
from va.subagents.supervisor import Supervisor
from va.tools.directory import Cwd, workspace_directory
from va.tools.tool import Call

_MAX_TEXT = 16_000  # with room to spare on every system's command line
_WAIT_MS = 600_000
_SHORT_WAIT_MS = 50_000  # most agents give up on a tool call after as little as a minute


def _name(text: str) -> str:
    """Fit for a branch, a folder and a session."""
    if not (name := "-".join(re.findall(r"\w+", text))):
        raise ValueError("needs a letter or a digit")
    return name


def _task(text: str) -> str:
    if "\0" in text or not text.strip():
        raise ValueError("must be some text, with no NUL character")
    return text


class WantedAgent(Schema):
    """One subagent that `initialize_subagents` is asked to start."""

    name: Annotated[str, Field(max_length=40), AfterValidator(_name)]
    task: Annotated[str, Field(max_length=_MAX_TEXT), AfterValidator(_task)] = Field(
        description="All that it needs to know: it does not see your conversation."
    )
    agent_kind: str | None = Field(
        default=None, description="Such as claude, codex or gemini. By default, your own kind."
    )
    profile_id: str | None = Field(
        default=None,
        description='A va provider profile, or "direct" for its own login. By default, yours.',
    )

    def assignment(self, caller: Caller) -> Assignment:
        """Blocks on the disk."""
        if not (kind := self.agent_kind or caller.agent):
            raise VaError(f"{self.name} needs an agent_kind, such as claude or codex")
        agent = find_agent(kind)
        check_takes_prompt(agent)
        profile_id = self.profile_id or profile_of(caller)
        return Assignment(self.name, agent, profile_id, homes_of(caller, agent.id), self.task)


class Initialize(Schema):
    """The arguments of `initialize_subagents`."""

    agents: list[WantedAgent] = Field(min_length=1, max_length=8)
    cwd: Cwd = None
    mode: Literal["parallel"] = "parallel"
    branch_prefix: str = Field(default="va/subagents", max_length=100, pattern=r"^\w[\w./-]*$")


class Wait(Schema):
    """The arguments of `wait_for_subagents`."""

    turn_id: str | None = Field(default=None, description="Needed if you have several turns open.")
    timeout_ms: int | None = Field(default=None, ge=1000, le=3_600_000)


class ReportToParent(Schema):
    """The arguments of `report_to_parent`."""

    summary: str = Field(
        min_length=1, max_length=_MAX_TEXT, description="What you did and found, and what is left."
    )
    status: Literal["completed", "failed"] = "completed"
    subagent_id: str | None = Field(default=None, description="From your first prompt.")


class Close(Schema):
    """The arguments of `close_subagents`."""

    turn_id: str = Field(min_length=1)
    stop_running: bool = Field(default=False, description="Also end those that have not reported.")


@dataclass
class SubagentTools:
    """The tools that start, await and close subagents."""

    supervisor: Supervisor

    async def initialize_subagents(self, call: Call, arguments: Initialize) -> str:
        """Start up to 8 agents in parallel, each with its own task, git worktree and branch.

        They start from the last commit, so commit first. Then call wait_for_subagents.
        """
        assignments = [
            await trio.to_thread.run_sync(each.assignment, call.caller) for each in arguments.agents
        ]
        directory = await trio.to_thread.run_sync(workspace_directory, call, arguments.cwd)
        prefix = arguments.branch_prefix.rstrip("/")
        turn = await self.supervisor.start(call.caller, directory, assignments, prefix)
        agents = [subagent.describe() for subagent in turn.subagents]
        return _result(
            "multi_agent_turn",
            turn={"id": turn.id, "mode": arguments.mode, "base_commit": turn.origin.record.commit},
            agents=agents,
            started=[agent["id"] for agent in agents if "error" not in agent],
            start_errors=[
                f"{agent['name']}: {agent['error']}" for agent in agents if "error" in agent
            ],
            warnings=turn.warnings,
        )

    async def wait_for_subagents(self, call: Call, arguments: Wait) -> str:
        """Wait until your subagents have reported, and get their reports and commits.

        At the timeout you get what is still running; call again to wait on. Tell the user of any
        with the status needs_attention: only they can answer its prompt, in va's dashboard.
        """
        turn = self.supervisor.turn(call.caller, arguments.turn_id)
        agent = agent_with_id(call.caller.agent)
        waits_long = agent.waits_long_for_tools if agent else call.caller.agent is None
        default = _WAIT_MS if waits_long else _SHORT_WAIT_MS
        with trio.move_on_after((arguments.timeout_ms or default) / 1000):
            for subagent in turn.subagents:
                await subagent.finished.wait()
        completed = not turn.unfinished
        return _result(
            "subagent_reports",
            turn_id=turn.id,
            completed=completed,
            timed_out=not completed,
            agents=[await subagent.outcome() for subagent in turn.subagents],
        )

    async def report_to_parent(self, call: Call, arguments: ReportToParent) -> str:
        """For a subagent: tell the agent that started you how your task went. Commit first."""
        subagent = self.supervisor.subagent(call.caller, arguments.subagent_id)
        subagent.report(Report(arguments.status, arguments.summary))
        return "Your report is delivered. You can stop here."

    async def close_subagents(self, call: Call, arguments: Close) -> str:
        """End a turn's subagents and remove their worktrees.

        Branches with unmerged commits stay, as does any worktree that holds uncommitted files.
        A subagent that the user has given more work since its report runs on.
        """
        if not self.supervisor.is_open(arguments.turn_id):  # as after a restart
            left = await self.supervisor.worktrees.remove_named([arguments.turn_id])
            return _result("subagents_closed", turn_id=arguments.turn_id, agents=left)
        turns = self.supervisor.with_descendants(
            self.supervisor.turn(call.caller, arguments.turn_id)
        )
        running = [subagent.assignment.name for turn in turns for subagent in turn.unfinished]
        if running and not arguments.stop_running:
            raise Conflict(f"no report yet from {', '.join(running)}; wait, or pass stop_running")
        kept = await self.supervisor.close(turns)
        agents = [subagent.describe() | removal(reason) for subagent, reason in kept.items()]
        return _result("subagents_closed", turn_id=arguments.turn_id, agents=agents)


def _result(kind: str, **fields: Any) -> str:
    return json.dumps({"protocol": "va-agent-protocol", "kind": kind, **fields}, ensure_ascii=False)
