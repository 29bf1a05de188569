"""A subagent's first prompt, and how each agent takes one on its command line."""

from va.errors import VaError
from va.registry import Agent

# The words before the prompt; a last one that ends in "=" is joined to it.
_LEADS = {
    "claude": ["--"],
    "codex": ["--"],
    "cursor": [],
    "gemini": ["--prompt-interactive="],
    "kiro": ["chat"],
    "opencode": ["--prompt="],
    "pi": [],
    "qwen-code": ["--prompt-interactive="],
}
# Our words come first, so that no task is read as a flag, a slash command or a shell escape.
_PROMPT = """\
You are the subagent "{name}". Another agent gave you the task below and is waiting for your report.
You have a git worktree of your own, on the branch {branch}. Work only there, and commit your \
changes to that branch. Do not merge or push.
When you have finished, or cannot go on, call the tool report_to_parent of the MCP server \
vibearound, with subagent_id "{id}". Nothing else that you write reaches that agent.

The task:
{task}"""


def check_takes_prompt(agent: Agent) -> None:
    if agent.id not in _LEADS:
        raise VaError(f"{agent.name} cannot be a subagent; choose from {', '.join(_LEADS)}")


def prompt_arguments(agent: Agent, *, id: str, name: str, branch: str, task: str) -> list[str]:
    prompt = _PROMPT.format(id=id, name=name, branch=branch, task=task)
    lead = _LEADS[agent.id]
    return [*lead[:-1], lead[-1] + prompt] if lead and lead[-1].endswith("=") else [*lead, prompt]
