"""Keeps each conversation to one agent, whether that runs in a session or in a terminal.

Whatever opens a conversation calls `make_way`, and logs its launch, under one `opening`.
"""

import contextlib
import os
import sys
import time
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import psutil

from va.agents.store import Env
from va.conversations import catalog
from va.conversations import log as launch_log
from va.conversations.foreground import give_terminal_back
from va.conversations.log import LaunchRecord, Log
from va.conversations.running import begun_by, family_of, processes_noting, shown_by_process
from va.core.errors import Conflict
from va.core.files import locked
from va.protocol.questions import MOVE, NOT_OPEN, SHOW, Question

_LOCKS = 16  # conversations share them, so that the files do not pile up
_LOCK_SECONDS = 30
_GRACE_SECONDS = 5.0  # for an agent to save its conversation


class Writer(NamedTuple):
    """A running agent that has, or may have, a conversation open."""

    process: psutil.Process
    session_id: str | None = None  # the terminal session that it runs in
    is_sure: bool = True

    def __str__(self) -> str:
        if self.session_id:
            return f"the session {self.session_id[:8]}"
        return f"a terminal (process {self.process.pid})"


class OpenInSession(Question):
    """A session surely has the conversation."""


def opening(conversation_id: str) -> contextlib.AbstractContextManager[None]:
    stripe = zlib.crc32(os.fsencode(conversation_id)) % _LOCKS
    busy = f"the conversation {conversation_id} is being opened elsewhere"
    return locked(launch_log.records_directory() / "locks" / str(stripe), _LOCK_SECONDS, busy)


def make_way(
    env: Env, agent: str, conversation_id: str, if_open: str | None, known: Iterable[Writer] = ()
) -> None:
    """Return once no agent has the conversation."""
    for writer in ask_if_open(env, agent, conversation_id, if_open, known):
        _end(writer)


def ask_if_open(
    env: Env, agent: str, conversation_id: str, if_open: str | None, known: Iterable[Writer] = ()
) -> list[Writer]:
    """The agents to end. Raises a `Question` unless `if_open` settles it."""
    found = [*find_writers(env, agent, conversation_id), *(w for w in known if _runs(w.process))]
    sure, subject = [each for each in found if each.is_sure], f"the conversation {conversation_id}"
    if sure and if_open != MOVE:
        choices = {MOVE: "End that agent, and continue here"}
        kind = OpenInSession if sure[0].session_id else Question
        raise _question(kind, f"{subject} is open in {sure[0]}", sure[0], choices)
    # An agent that may be in another conversation is never ended.
    if found and not sure and if_open != NOT_OPEN:
        text = f"{subject} may be open in {' or '.join(map(str, found))}; if it is, quit that agent"
        raise _question(Question, text, found[0], {NOT_OPEN: "It is not open there; go on"})
    return sure


def _question(kind: type[Question], text: str, writer: Writer, choices: dict[str, str]) -> Question:
    show = {SHOW: "Go to that session"} if writer.session_id else {}
    return kind("if_open", text, show | choices, writer.session_id)


def find_writers(env: Env, agent: str, conversation_id: str) -> Iterator[Writer]:
    running, log = running_launches(), launch_log.read_log()
    for launch_id, process in running.items():
        launch = log.launches.get(launch_id)
        if launch and launch.agent == agent:
            its_env = {**env, **launch.homes}
            if shown := shown_by_process(its_env, agent, process.pid):
                possible, is_sure = {shown}, True
            else:
                possible, is_sure = _possibly_in(its_env, launch, log)
            if conversation_id in possible:
                yield Writer(process, launch.id if launch.in_daemon else None, is_sure)
    yield from map(Writer, processes_noting(env, agent, conversation_id))  # started by hand too


def _possibly_in(env: Env, launch: LaunchRecord, log: Log) -> tuple[set[str], bool]:
    """For an agent that does not show its conversation: the candidates, and whether it is sure."""
    own = launch.conversation_id or begun_by(env, launch, log)
    possible = {own} if own else set()
    for each in catalog.conversations(env, [launch.agent], [launch.workspace]):
        if each.updated < launch.started or each.id == own:
            break  # it cannot be in one that is older than its own
        if not log.accounts_for(each):
            possible.add(each.id)
    return possible, possible == {own}


def running_launches() -> dict[str, psutil.Process]:
    """Their processes, by id. The files of the others are cleared away."""
    running = {}
    for path in launch_log.process_directory().glob("*"):
        if process := launch_log.process_of(path.name):
            running[path.name] = process
            continue
        with contextlib.suppress(OSError):
            if path.stat().st_mtime < time.time() - launch_log.SETTLED_SECONDS:
                path.unlink()
    return running


def _end(writer: Writer) -> None:
    """End the agent and its helpers. A job that it put in a process group of its own runs on."""
    family = [each for each in family_of(writer.process.pid) if _is_part(each, writer.process)]
    if writer.session_id:
        launch_log.record(writer.session_id, moved=True)
    give_terminal_back(writer.process)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in family:
            with contextlib.suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            if not any(map(_runs, family)):
                return
            time.sleep(0.02)
    raise Conflict(f"va could not end the agent in {writer}")


def _is_part(process: psutil.Process, agent: psutil.Process) -> bool:
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            if os.getpgid(process.pid) != os.getpgid(agent.pid):
                return False
    return process.pid != os.getpid() and _runs(agent)


def _runs(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
