"""A subagent's first prompt. It is never on a command line, which every user can read."""

from pathlib import Path

from va.core.errors import VaError
from va.core.registry import Agent, all_agents
from va.sessions.typist import can_type_into

_PROMPT = """\
You are the subagent "{name}". Another agent gave you the task below and is waiting for your report.
You have a git worktree of your own, on the branch {branch}. Work only there, and commit your \
changes to that branch. Do not merge or push.

The task:
{task}

When you have finished, or cannot go on, call the tool report_to_parent of the MCP server \
vibearound, with subagent_id "{id}". Nothing else that you write reaches that agent."""


def check_takes_prompt(agent: Agent) -> None:
    able = [each.id for each in all_agents() if can_type_into(each) or each.prompt_args is not None]
    if agent.id not in able:
        raise VaError(f"{agent.name} cannot be a subagent; choose from {', '.join(able)}")


def first_prompt(*, id: str, name: str, branch: str, task: str) -> str:
    return _PROMPT.format(id=id, name=name, branch=branch, task=task)


def needs_prompt_file(agent: Agent) -> bool:
    return not can_type_into(agent)


def prompt_file_arguments(agent: Agent, path: Path) -> list[str]:
    prompt, lead = f"Read your task in the file {path} and carry it out.", agent.prompt_args or []
    return [*lead[:-1], lead[-1] + prompt] if lead and lead[-1].endswith("=") else [*lead, prompt]
