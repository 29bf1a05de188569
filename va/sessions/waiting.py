"""Waiting for a session to reach a state, of its agent or of its activity."""

import functools
from collections.abc import Collection

from trio_util import wait_any

from va.core.errors import VaError
from va.protocol.models import WAITABLE_STATES, SessionInfo
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.describe import describe_session


async def wait_for_state(session: Session, states: Collection[str]) -> SessionInfo:
    """The session as it was when it reached one of `states`, however briefly, or exited."""
    if unknown := set(states) - set(WAITABLE_STATES):
        raise VaError(f"cannot wait for {min(unknown)!r}, only for {', '.join(WAITABLE_STATES)}")
    reached: list[SessionInfo] = []

    def matches(_: object) -> bool:
        info = describe_session(session)
        if {info["activity"], info["agent_state"]} & {"exited", *states}:
            reached.append(info)
        return bool(reached)

    await wait_any(
        functools.partial(agent_of(session).status.wait_value, matches),
        functools.partial(session.activity.state.wait_value, matches),
    )
    return reached[0]
