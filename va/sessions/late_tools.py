"""Holds back a first prompt for an agent that would take it before it has va's tools."""

import time
from weakref import WeakKeyDictionary

import trio

from va.core.registry import find_agent
from va.protocol.caller import Caller
from va.protocol.models import SHELL_TOOL
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session

_PATIENCE_SECONDS = 10.0  # it may never ask, as when the tools are switched off
_TAKING_IN_SECONDS = 0.5

_listed = WeakKeyDictionary[Session, trio.Event]()


def note_listing(sessions: SessionManager, caller: Caller) -> None:
    for session in sessions:
        if session.id == caller.terminal_session_id:
            _listed.setdefault(session, trio.Event()).set()


def forget_listing(session: Session) -> None:
    """Its agent starts anew."""
    _listed.pop(session, None)


async def wait_for_tools(session: Session, ready_since: float) -> None:
    if session.spec.tool == SHELL_TOOL or not find_agent(session.spec.tool).connects_tools_late:
        return
    listed = _listed.setdefault(session, trio.Event())
    if not listed.is_set():
        with trio.move_on_after(max(ready_since + _PATIENCE_SECONDS - time.time(), 0)):
            await listed.wait()
            await trio.sleep(_TAKING_IN_SECONDS)
