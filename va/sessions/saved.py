"""`open-sessions.json`: what it takes to reopen a session. It holds no secret."""

import logging
import os
import time
import uuid
from pathlib import Path
from typing import Any

from va.agents.store import Env
from va.conversations import log as launch_log
from va.core.errors import VaError
from va.core.files import read_json_object, write_json
from va.core.redaction import Redactor
from va.core.registry import find_agent
from va.core.restored_options import SortedArgs
from va.core.schema import Schema
from va.protocol.models import SHELL_TOOL
from va.sessions.by_hand import HandStarted
from va.sessions.continuing import last_conversation
from va.sessions.plan import PlannedSession
from va.sessions.request import SessionRequest

MOST_EARLIER = 100
_MOST_COMMAND_CHARS = 8000  # so that 1,000 sessions fit into a file that va will read
_MOST_LEFT_OUT = 20

logger = logging.getLogger(__name__)


class SavedSession(Schema):
    """One session on the restore list."""

    id: str
    name: str | None = None
    tool: str = SHELL_TOOL
    cwd: str
    created_at: int = 0
    command: list[str] | None = None
    args: list[str] = []
    tmux_session: str | None = None
    hosted: bool = False
    profile_id: str | None = None
    theme: str | None = None
    homes: dict[str, str] = {}  # the agent's home variables that the request set
    left_out: list[str] = []  # "$VARIABLE", an option's name, or words
    problem: str | None = None  # why it cannot be reopened
    earlier: bool = False  # a later run of the daemon has left sessions too
    in_shell: bool = False  # the user started the agent by hand, in a shell
    launch_id: str | None = None  # of its agent, if that is not `id`
    started_in: str | None = None  # for a shell that has moved to `cwd` since
    untouched: bool = False  # a default shell, in which nothing has been entered

    @property
    def is_shell(self) -> bool:
        return self.in_shell or self.tool == SHELL_TOOL

    def lacks(self, env: Env) -> list[str]:
        """What was not saved, and is not among the variables that the user gives again."""
        given = {f"${name}" for name in env}
        return [each for each in self.left_out if each not in given]

    def why_unstarted(self, env: Env) -> str | None:
        """Why it needs the user's confirmation to start; None if it may start by itself."""
        if self.problem:
            return self.problem
        not_saved = ", ".join(self.lacks(env))
        if self.command:
            reason = "a command runs again only when you say so"
            return f"{reason}; not saved: {not_saved}" if not_saved else reason
        if self.tool != SHELL_TOOL and not_saved:
            return f"it may have been restricted by what was not saved: {not_saved}"
        return None


class _File(launch_log.Versioned):
    open: list[SavedSession] = []
    closed: list[SavedSession] = []


def to_save(
    session_id: str, created_at: int, spec: PlannedSession, typed: HandStarted | None
) -> SavedSession:
    request, env = spec.request, (spec.request.env or {}) | (typed.env if typed else {})
    command, problem, hide = request.command, None, Redactor(env)
    if command and _is_too_long(command):
        command, problem = [command[0][:200]], "its command was too long to be saved"
    elif command and hide.argv(command) != command:
        command, problem = hide.argv(command[:1]), "its command seemed to hold a secret"
    args: list[str] = []
    left_out: list[str] = []
    homes: dict[str, str] = {}
    tool = typed.agent.id if typed else spec.tool
    if tool != SHELL_TOOL:
        agent = find_agent(tool)
        options = typed.options if typed else agent.restored_options.sort(request.args)
        args, left_out = _args_to_save(options, hide)
        homes = {name: env[name] for name in agent.home_variables if name in env}
    left_out += [f"${name}" for name in env if name not in homes]
    if len(left_out) > _MOST_LEFT_OUT:
        left_out[_MOST_LEFT_OUT:] = [f"{len(left_out) - _MOST_LEFT_OUT} more"]
    return SavedSession(
        id=session_id,
        tool=tool,
        cwd=spec.command.cwd,
        created_at=created_at,
        command=command,
        args=args,
        tmux_session=spec.tmux_session,
        hosted=spec.hosted,
        profile_id=typed.profile_id if typed else spec.profile_id,
        homes=homes,
        left_out=left_out,
        problem=problem,
        # One that was on a provider needs va to start it, and so gets a session of its own.
        in_shell=typed is not None and typed.profile_id is None,
        launch_id=typed.launch_id if typed and typed.launch_id != session_id else None,
    )


def _args_to_save(options: SortedArgs, hide: Redactor) -> tuple[list[str], list[str]]:
    """The options that can be saved, each whole, and the names of those that cannot."""
    left_out = list(options.unknown)
    saved: list[str] = []
    for option in options.kept:
        name, _, attached = option[0].partition("=")
        values = [attached, *option[1:]]
        if _is_too_long(saved + option) or hide.argv(values) != values:
            left_out.append(name)
        else:
            saved += option
    return saved, list(dict.fromkeys(left_out))


def _is_too_long(words: list[str]) -> bool:
    return sum(len(word) + 16 for word in words) > _MOST_COMMAND_CHARS


def to_reopen(
    saved: SavedSession, login_env: Env, given_env: Env, given_args: list[str]
) -> tuple[SessionRequest, str | None]:
    """The request that reopens `saved`, and what will be different. Blocks on the disk."""
    if saved.problem:
        raise VaError(saved.problem)
    fields: dict[str, Any] = saved.model_dump(include={"name", "tmux_session", "theme", "hosted"})
    fields["project_path"], fields["args"] = saved.cwd, saved.args + given_args
    fields["env"] = {**saved.homes, **given_env}
    if saved.command:
        fields["command"] = saved.command
    elif saved.profile_id:
        fields |= {"profile_id": saved.profile_id, "launch_target": saved.tool}
    else:
        fields["tool"] = saved.tool
    given_names = {arg.partition("=")[0] for arg in given_args}
    lacking = [each for each in saved.lacks(given_env) if each not in given_names]
    notes = [f"without {', '.join(lacking)}"] if lacking else []
    if saved.started_in and not os.path.isdir(saved.cwd):
        fields["project_path"] = saved.started_in
        notes.append(f"in {saved.started_in}, since {saved.cwd} is gone")
    if saved.tool != SHELL_TOOL:
        log, found = launch_log.read_log(), None
        if launch := log.launches.get(saved.launch_id or saved.id):
            fields["env"] = launch.homes | fields["env"]
            found = last_conversation({**login_env, **fields["env"]}, launch, log)
        if found:
            fields["resume_session_id"] = found.id
            if launch and not launch.conversation_id:
                notes.append(f'in "{found.label}", which began while it was open')
        else:
            notes.append("in a new conversation, since va found none that is surely its own")
    return SessionRequest.parse(fields, "the session"), "; ".join(notes) or None


def load_closed() -> list[SavedSession]:
    """At the daemon's start: all that earlier runs left open."""
    path = _path()
    try:
        raw = read_json_object(path)
        if raw is None:
            return []
        file = _File.parse(raw, path)
    except VaError as error:
        aside = path.with_suffix(f".unread-{int(time.time())}.json")
        logger.warning("%s; moving it to %s", error, aside.name)
        os.replace(path, aside)
        # In the list itself, so that whoever looks for their sessions learns where they went.
        problem = f"the list of sessions could not be read ({error}); it is kept as {aside}"
        return [
            SavedSession(
                id=str(uuid.uuid4()), name=path.name, cwd=str(path.parent), problem=problem
            )
        ]
    has_offer = any(not saved.earlier for saved in file.closed)
    if all(saved.untouched and has_offer for saved in file.open):
        return file.closed
    try:
        launches = launch_log.read_log().launches
        for launch in filter(None, (launches.get(saved.id) for saved in file.open)):
            if launch.ended is None:  # the daemon crashed
                launch_log.record(launch.id, ended=time.time())
        # These ended by a signal, as in a shutdown, but their conversations went on elsewhere.
        moved = {launch.id for launch in launches.values() if launch.moved}
        file = file.model_copy(
            update={"open": [each for each in file.open if each.is_shell or each.id not in moved]}
        )
    except VaError as error:  # a full disk must not cost the list too
        logger.warning("%s", error)
    reopened = {saved.id for saved in file.open}
    closed = [saved for saved in file.closed if saved.id not in reopened]
    earlier = [saved.model_copy(update={"earlier": True}) for saved in closed]
    return file.open + earlier[:MOST_EARLIER]


def save(open_now: list[SavedSession], closed: list[SavedSession]) -> None:
    content = _File(open=open_now, closed=closed).model_dump(exclude_defaults=True)
    write_json(_path(), {"version": launch_log.VERSION} | content, mode=0o600)


def _path() -> Path:
    return launch_log.records_directory() / "open-sessions.json"
