"""Finds an agent that the user started by hand in a shell."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

import psutil

from va.conversations.foreground import foreground_group
from va.core.registry import Agent, all_agents

_MOST_PROCESSES = 50
_INTERPRETER = re.compile(r"node(js)?|bun|deno|python[\d.]*|(ba|da|z)?sh")


class RunningAgent(NamedTuple):
    """An agent's outermost process."""

    agent: Agent
    pid: int
    argv: list[str]


def agent_in_foreground(pid: int) -> RunningAgent | None:
    """The agent that has the terminal of the session whose child is `pid`. Blocks."""
    with contextlib.suppress(psutil.Error, OSError):
        child = psutil.Process(pid)
        group = foreground_group(pid)
        for process in [child, *child.children(recursive=True)][:_MOST_PROCESSES]:
            with contextlib.suppress(psutil.Error, OSError):
                if sys.platform != "win32" and group and os.getpgid(process.pid) != group:
                    continue
                if agent := agent_run_by(argv := process.cmdline()):
                    return RunningAgent(agent, process.pid, argv)
    return None


def agent_run_by(argv: Sequence[str]) -> Agent | None:
    """The agent that `argv` runs, by the name of its program or of an interpreter's script."""
    words = [word for word in argv if not word.startswith("-")]
    names = [os.path.splitext(os.path.basename(word))[0] for word in words[:2]]
    if names and _INTERPRETER.fullmatch(names[0]) and "-c" not in argv[1:2]:
        del names[0]
    return next((agent for agent in all_agents() if names and agent.command[:1] == names[:1]), None)
