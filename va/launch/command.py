"""The one planner of an agent's command, for the daemon's sessions and for `va-launch`.

`choose` settles what the user left open. Provider prep comes next, and its result enters
`agent_command` as plain variables and arguments. These functions block on the disk.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from va.agents import adapter_of
from va.conversations.options import options_of, to_carry, with_carried
from va.conversations.origin import Origin, resumption, switched_model
from va.conversations.writers import find_writers
from va.core.registry import Agent
from va.core.settings import Settings
from va.launch import integrations
from va.launch.executables import find_executable, run_command
from va.launch.preferences import preferred_args, preferred_provider
from va.protocol import caller
from va.protocol.models import DIRECT
from va.protocol.questions import MOVE, Answers


class LaunchChoice(NamedTuple):
    """Where an agent runs, on which provider profile, and with which of the user's arguments."""

    workspace: str | None
    provider: str | None
    args: list[str]
    resumes: bool = False
    conversation_id: str | None = None  # the existing conversation that it will write to
    carried: tuple[str, ...] = ()  # those of `args` that come from the agent that it replaces
    model: str | None = None  # the one that its conversation was switched to


def choose(
    agent: Agent,
    asked: LaunchChoice,
    answers: Answers,
    settings: Settings,
    environ: Mapping[str, str],
    *,
    default_workspace: str,
    use_preferred_provider: bool = True,
    variables: Iterable[str] = (),  # the names of those that the user gives it
) -> LaunchChoice:
    """Complete `asked` from the user's preferences, and from the conversation that it resumes.

    Raises a `Question` if that conversation's provider or workspace is in doubt, or if it is moved
    from an agent whose options cannot all be carried over.
    """
    if agent.is_plain_command(asked.args):
        return LaunchChoice(asked.workspace, DIRECT, asked.args)
    args = [*preferred_args(agent, settings), *asked.args]
    workspace = answers.get("workspace", asked.workspace)
    workspace = workspace and os.path.expanduser(workspace)
    chosen = Origin(workspace, answers.get("provider", asked.provider))
    here = workspace or default_workspace
    if resumed := resumption(environ, agent, asked.conversation_id, args, chosen, here):
        # Never the preferred provider, whose vendor may not have seen this conversation.
        carried = []
        if resumed.writes_to and answers.get("if_open") == MOVE:
            old = options_of(agent, find_writers(environ, agent.id, resumed.writes_to))
            carried = to_carry(agent, old, args, answers, variables)
        args = with_carried(resumed.args, carried)
        model = switched_model(environ, agent, resumed.writes_to, resumed.origin.profile_id)
        return LaunchChoice(*resumed.origin, args, True, resumed.writes_to, tuple(carried), model)
    preferred = preferred_provider(agent, settings) if use_preferred_provider else None
    provider = preferred if asked.provider is None else asked.provider
    return LaunchChoice(asked.workspace, provider, args)


@dataclass(frozen=True)
class AgentProgram:
    """The start of a command line: the program, and any words that must follow it directly."""

    argv: list[str]
    takes_flags: bool = False  # it is the agent's CLI, so the agent's flags may be added
    scanned: Path | None = None  # a hit on the PATH, to remember


def find_agent_program(
    agent: Agent, conversation_id: str | None, settings: Settings, search_path: str
) -> AgentProgram:
    """The agent's installed CLI, resuming `conversation_id` if that is given."""
    words = agent.argv(conversation_id)[1:]
    path, is_scanned = find_executable(agent, settings, search_path)
    return AgentProgram(
        [*run_command(path, search_path), *words], True, path if is_scanned else None
    )


@dataclass(frozen=True)
class AgentCommand:
    """An agent's command line and variables. va's own flags go before the user's arguments."""

    agent: Agent
    workspace: Path
    program: AgentProgram
    args: list[str]
    env: dict[str, str] = field(repr=False)  # added to what the agent inherits
    warnings: list[str] = field(default_factory=list)
    conversation_id: str | None = None  # resumed or preset
    is_plain_command: bool = False

    @property
    def argv(self) -> list[str]:
        return [*self.program.argv, *self.args]

    def in_conversation(self, resumed_id: str | None) -> Self:
        """Tie it to the conversation that it resumes, or else preset an id for the new one."""
        if resumed_id or not self.program.takes_flags:
            return replace(self, conversation_id=resumed_id)
        preset_id, flags = self.agent.preset(self.argv)
        return replace(self, args=flags + self.args, conversation_id=preset_id)

    def with_integrations(
        self,
        settings: Settings,
        environ: Mapping[str, str],
        *,
        keeps_files: bool,
        dry_run: bool = False,
    ) -> Self:
        """Give it va's tools and skills. This may write into the workspace."""
        if self.is_plain_command:
            return self
        added = integrations.install(
            self.agent,
            self.workspace,
            settings,
            {**environ, **self.env},
            self.argv[1:],
            takes_flags=self.program.takes_flags,
            keeps_files=keeps_files,
            dry_run=dry_run,
        )
        warnings = self.warnings + added.warnings
        return replace(
            self, args=added.args + self.args, env=self.env | added.env, warnings=warnings
        )


def agent_command(
    agent: Agent,
    workspace: Path,
    program: AgentProgram,
    args: Sequence[str],
    env: Mapping[str, str],
    environ: Mapping[str, str],
) -> AgentCommand:
    """`args` and `env` are the provider's and the user's. `environ` is what the agent inherits."""
    if program.takes_flags and agent.is_plain_command(args):
        program = replace(program, takes_flags=False)
        return AgentCommand(agent, workspace, program, list(args), dict(env), is_plain_command=True)
    if program.takes_flags and not set(agent.launch_args) <= {*program.argv, *args}:
        args = [*agent.launch_args, *args]
    if program.takes_flags and caller.VARIABLES["profile_id"] not in env:
        adapter_of(agent.id).check_own_account({**environ, **env})
    return AgentCommand(agent, workspace, program, list(args), {**agent.launch_env, **env})
