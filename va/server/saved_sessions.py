"""`open-sessions.json`: what it takes to reopen a session. It holds no secret."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from va import launch_log
from va.errors import VaError
from va.files import read_json_object, write_json
from va.launch.conversations import catalog
from va.launch.conversations.formats import Env
from va.launch.conversations.running import begun_by
from va.registry import find_agent
from va.schema import Schema
from va.server.session_plan import PlannedSession, SessionRequest
from va.wire import SHELL_TOOL
from va_launch_bin.redaction import Redactor

MOST_EARLIER = 100
_MOST_COMMAND_CHARS = 8000  # so that 1,000 sessions fit into a file that va will read

logger = logging.getLogger(__name__)


class SavedSession(Schema):
    id: str
    name: str | None = None
    tool: str = SHELL_TOOL
    cwd: str
    created_at: int = 0
    command: list[str] | None = None
    args: list[str] = []
    tmux_session: str | None = None
    profile_id: str | None = None
    theme: str | None = None
    left_out: list[str] = []  # in words
    problem: str | None = None  # why it cannot be reopened
    earlier: bool = False  # a later run of the daemon has left sessions too


class _File(launch_log.Versioned):
    open: list[SavedSession] = []
    closed: list[SavedSession] = []


def to_save(session_id: str, created_at: int, spec: PlannedSession) -> SavedSession:
    request, hide = spec.request, Redactor(spec.request.env or {})
    command, args, kept_variables, problem = request.command, [], [], None
    if command and sum(len(word) + 16 for word in command) > _MOST_COMMAND_CHARS:
        command, problem = [command[0][:200]], "its command was too long to be saved"
    elif command and hide.argv(command) != command:
        command, problem = hide.argv(command[:1]), "its command seemed to hold a secret"
    if spec.tool != SHELL_TOOL:
        agent = find_agent(spec.tool)
        args, kept_variables = agent.options_to_restore(request.args), agent.home_variables
    left_out = [f"${name}" for name in request.env or {} if name not in kept_variables][:20]
    return SavedSession(
        id=session_id,
        tool=spec.tool,
        cwd=spec.command.cwd,
        created_at=created_at,
        command=command,
        args=args,
        tmux_session=spec.tmux_session,
        profile_id=spec.profile_id,
        left_out=left_out + ["some of its arguments"] * (args != request.args),
        problem=problem,
    )


def to_reopen(saved: SavedSession, login_env: Env) -> tuple[SessionRequest, str | None]:
    """The request that reopens `saved`, and what will be different. Blocks on the disk."""
    if saved.problem:
        raise VaError(saved.problem)
    fields: dict[str, Any] = saved.model_dump(include={"name", "args", "tmux_session", "theme"})
    fields["project_path"] = saved.cwd
    if saved.command:
        fields["command"] = saved.command
    elif saved.profile_id:
        fields |= {"profile_id": saved.profile_id, "launch_target": saved.tool}
    else:
        fields["tool"] = saved.tool
    notes = [f"without {', '.join(saved.left_out)}"] if saved.left_out else []
    if saved.tool != SHELL_TOOL:
        log, found = launch_log.read_log(), None
        if launch := log.launches.get(saved.id):
            env, fields["env"] = {**login_env, **launch.homes}, launch.homes
            session_id = launch.session_id or begun_by(env, launch, log)
            found = catalog.find(env, launch.agent, session_id) if session_id else None
        if found:
            fields["resume_session_id"] = found.id
            if launch and not launch.session_id:
                notes.append(f'in "{found.label}", which began while it was open')
        else:
            notes.append("in a new conversation, since va found none that is surely its own")
    return SessionRequest.parse(fields, _path()), "; ".join(notes) or None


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
        return []
    if not file.open:
        return file.closed
    try:
        launches = launch_log.read_log().launches
        for launch in filter(None, (launches.get(saved.id) for saved in file.open)):
            if launch.ended is None:  # the daemon crashed
                launch_log.record(launch.id, ended=time.time())
    except VaError as error:  # a full disk must not cost the list too
        logger.warning("%s", error)
    earlier = [saved.model_copy(update={"earlier": True}) for saved in file.closed]
    return file.open + earlier[:MOST_EARLIER]


def save(open_now: list[SavedSession], closed: list[SavedSession]) -> None:
    content = _File(open=open_now, closed=closed).model_dump(exclude_defaults=True)
    write_json(_path(), {"version": launch_log.VERSION} | content, mode=0o600)


def _path() -> Path:
    return launch_log.records_directory() / "open-sessions.json"
