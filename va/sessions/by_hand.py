"""An agent that the user started in a shell: what a restore must know of it, and starting it again.

It is logged as a launch under its session's id, so its conversation is followed like any other.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import psutil

from va.conversations import log as launch_log
from va.conversations.options import noted, options_of
from va.conversations.resume_flags import continued_by
from va.conversations.running import family_of
from va.conversations.writers import Writer, running_launches
from va.core.registry import Agent, find_agent
from va.core.restored_options import SortedArgs
from va.core.settings import Settings
from va.launch.command import find_agent_program
from va.protocol.models import DIRECT, SHELL_TOOL
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.plan import PlannedSession, plan_session
from va.sessions.request import SessionRequest

# Shells, prompts, npm launchers and va set these. Any other may have restricted the agent.
_INCIDENTAL = re.compile(
    r"_.*|(OLD)?PWD|SHLVL|LINES|COLUMNS|PS\d|PROMPT.*|PATH|LS_COLORS|.*TTY|.*_SESSION(_ID|_KEY)?"
    r"|(STARSHIP|ATUIN|P9K|POSH|FNM|VIBEAROUND)_.*|.*_MANAGED_(BY_.*|PACKAGE_ROOT)"
)


class HandStarted(NamedTuple):
    """An agent in a shell, and how it was started."""

    agent: Agent
    pid: int | None  # None while a restored one starts
    options: SortedArgs
    env: dict[str, str]  # where it differs from the shell's; empty for a variable that was unset
    launch_id: str
    profile_id: str | None = None  # if `va launch` put it on a provider


_known: WeakKeyDictionary[Session, HandStarted] = WeakKeyDictionary()


def is_shell(session: Session) -> bool:
    """Whether it is the user's login shell, rather than an agent, a command or tmux."""
    spec = session.spec
    is_planned = isinstance(spec, PlannedSession) and spec.request.tool == SHELL_TOOL
    return is_planned and spec.tmux_session is None


def hand_started(session: Session) -> HandStarted | None:
    """The agent that runs in the shell, or that ran there when the shell was ended."""
    known = _known.get(session)
    if known and session.exit.value is None and known.pid not in (None, agent_of(session).pid):
        return None
    return known


def look_at(session: Session, agent_id: str | None, pid: int | None) -> None:
    """Bring the log in line with the agent that the shell runs now, if any. Blocks."""
    known, logged = _known.get(session), launch_log.process_of(session.id)
    if known and pid and known.pid == pid:
        return
    _known.pop(session, None)
    # A restore logs the shell's process, which stands for the agent that it is about to start.
    is_logged = pid and logged and logged.pid in (pid, session.pid)
    if not is_logged:
        end_launch(session.id)
    if agent_id is None or pid is None:
        return
    with contextlib.suppress(psutil.Error):
        agent, process = find_agent(agent_id), psutil.Process(pid)
        env, launch = process.environ(), _launched_by_va(session, pid)
        if launch is None:
            if not is_logged:
                named = continued_by(agent.id, process.cmdline()[1:])
                started = process.create_time()
                _log(session.id, agent, process.cwd(), env, started, named and named.id)
            launch_log.record_process(session.id, pid)
        options = options_of(agent, [Writer(process)])
        if launch and launch.profile_id != DIRECT:
            # The user's variables cannot be told from the provider's, which va sets again.
            options = options._replace(unknown=[*options.unknown, "its variables, if it had any"])
            _known[session] = HandStarted(agent, pid, options, {}, launch.id, launch.profile_id)
        else:
            own = _differences(session.spec.command.env, env, agent)
            launch_id = launch.id if launch else session.id
            _known[session] = HandStarted(agent, pid, options, own, launch_id)


def end_launch(session_id: str) -> None:
    launch = launch_log.read_log().launches.get(session_id)
    if launch and launch.ended is None:
        launch_log.record_end(session_id)


def _launched_by_va(session: Session, pid: int) -> launch_log.LaunchRecord | None:
    """The record that `va launch` has made of the agent `pid`."""
    launches = launch_log.read_log().launches
    for launch_id, process in running_launches().items():
        launch = launches.get(launch_id)
        if launch and not launch.in_daemon and pid in (each.pid for each in family_of(process.pid)):
            return launch if process in family_of(session.pid) else None
    return None


def _differences(shell: Mapping[str, str], own: Mapping[str, str], agent: Agent) -> dict[str, str]:
    expected = {**shell, **{k: v for k, v in agent.launch_env.items() if k in own}}
    changed = {name for name, _ in expected.items() ^ own.items()}
    return {name: own.get(name, "") for name in sorted(changed) if not _INCIDENTAL.fullmatch(name)}


def _log(
    session_id: str,
    agent: Agent,
    directory: str,
    env: Mapping[str, str],
    started: float,
    conversation_id: str | None,
) -> None:
    launch = launch_log.LaunchRecord(
        id=session_id,
        agent=agent.id,
        workspace=os.path.realpath(directory),
        profile_id=DIRECT,
        started=started,
        in_daemon=True,
        homes=launch_log.homes_in(env, agent),
        conversation_id=conversation_id,
    )
    launch_log.record_start(launch)


def plan_in_shell(
    wanted: SessionRequest, settings: Settings, login_env: Mapping[str, str], port: int
) -> PlannedSession:
    """A shell that first runs the agent of `wanted`, with nothing of va's added. Blocks.

    The command is not typed, since a start-up file may be asking the user something.
    """
    agent, conversation_id = find_agent(wanted.agent_name or ""), wanted.resume_session_id
    as_shell: dict[str, object] = {"tool": SHELL_TOOL, "args": [], "resume_session_id": None}
    spec = plan_session(wanted.model_copy(update=as_shell), settings, login_env, port, False)
    shell = spec.command
    program = find_agent_program(agent, conversation_id, settings, shell.env.get("PATH", ""))
    note = [f"{name}={value}" for name, value in noted(agent, wanted.args).items()]
    script = f'trap : INT QUIT; (export "$0"; exec "$@"); exec {shlex.join(shell.argv)}'
    argv = [shell.argv[0], "-c", script, *note, *program.argv, *wanted.args]
    return replace(
        spec,
        command=shell._replace(program="/bin/sh", argv=argv),
        conversation_id=conversation_id,
        resumes=conversation_id is not None,
    )


def log_restored(session: Session, wanted: SessionRequest, started: float) -> None:
    """Log the agent of a session from `plan_in_shell` as if the user had typed it. Blocks."""
    agent, command = find_agent(wanted.agent_name or ""), session.spec.command
    options = agent.restored_options.sort(wanted.args)
    _known[session] = HandStarted(agent, None, options, {}, session.id)
    _log(session.id, agent, command.cwd, command.env, started, wanted.resume_session_id)
    launch_log.record_process(session.id, session.pid)
