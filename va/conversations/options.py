"""The options that a running agent was started with, which follow its conversation when it moves.

They may restrict the agent. va notes the user's own in the agent's environment, since its command
line also holds va's flags, and some agents overwrite it.
"""

import contextlib
import json
from collections.abc import Iterable, Sequence

import psutil

from va.conversations.writers import Writer
from va.core.registry import Agent
from va.core.restored_options import SortedArgs
from va.protocol.questions import DROP_OPTIONS, Answers, Question

VARIABLE = "VIBEAROUND_AGENT_OPTIONS"
_MOST_CHARACTERS = 30_000  # Windows passes no longer variable
_UNREADABLE = SortedArgs([], ["arguments that va cannot read"])


def noted(agent: Agent, user_args: Sequence[str], variables: Iterable[str] = ()) -> dict[str, str]:
    """The variable for an agent that the user starts with these. It holds no prompt or secret."""
    text = json.dumps({agent.id: _sorted(agent, user_args, variables)})
    return {
        VARIABLE: text if len(text) <= _MOST_CHARACTERS else json.dumps({agent.id: _UNREADABLE})
    }


def options_of(agent: Agent, writers: Iterable[Writer]) -> SortedArgs:
    """The options of the first of `writers` that is surely in the conversation."""
    for writer in writers:
        try:
            if writer.is_sure:
                return _read(agent, writer.process)
        except psutil.NoSuchProcess:
            continue
        except psutil.Error:
            return _UNREADABLE
    return SortedArgs([], [])


def to_carry(
    agent: Agent,
    old: SortedArgs,
    given: Sequence[str],
    answers: Answers,
    variables: Iterable[str] = (),
) -> list[str]:
    """What `given` lacks of the `old` options. Asks before any is left behind."""
    new = _sorted(agent, given, variables)
    lost = [name for name in dict.fromkeys(old.unknown) if name not in new.unknown]
    if lost and answers.get("options") != DROP_OPTIONS:
        text = f"the agent may be restricted by what va cannot carry over: {', '.join(lost[:20])}"
        raise Question("options", text, {DROP_OPTIONS: "Go on without that"})
    return [word for option in old.kept if option not in new.kept for word in option]


def with_carried(args: list[str], carried: list[str]) -> list[str]:
    """Before the first option, so that those of `args` win and no prompt is read as a value."""
    first = next((index for index, arg in enumerate(args) if arg.startswith("-")), len(args))
    return [*args[:first], *carried, *args[first:]]


def _sorted(agent: Agent, args: Sequence[str], variables: Iterable[str]) -> SortedArgs:
    """A variable may restrict the agent too, and only its name is noted."""
    options = agent.restored_options.sort(args)
    names = [f"${name}" for name in variables if name not in agent.home_variables]
    return options._replace(unknown=[*options.unknown, *names])


def _read(agent: Agent, process: psutil.Process) -> SortedArgs:
    with contextlib.suppress(KeyError, ValueError, TypeError):
        return SortedArgs(*json.loads(process.environ()[VARIABLE])[agent.id])
    words = process.cmdline()  # it was started by hand, perhaps through an interpreter
    for index, word in enumerate(words):
        if agent.command[0] in word and not word.startswith("-"):
            args = words[index + 1 :]
            is_overwritten = args and not any(args)
            return _UNREADABLE if is_overwritten else agent.restored_options.sort(args)
    return SortedArgs([], [])
