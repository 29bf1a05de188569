"""The replies about the sessions that an earlier run of the daemon left open."""

from typing import TypedDict

from va.protocol.models import SessionInfo


class UnstartedSession(TypedDict):
    """A session that was open when the daemon stopped, and why it waits for the user."""

    id: str
    name: str | None
    tool: str
    cwd: str
    created_at: int
    command: list[str] | None
    args: list[str]
    tmux_session: str | None
    profile_id: str | None
    theme: str | None
    homes: dict[str, str]
    left_out: list[str]
    problem: str | None
    earlier: bool
    why_unstarted: str | None


class ClosedSession(UnstartedSession):
    """An entry of the list of sessions to restore."""

    resume_session_id: str | None


class RestoredSession(TypedDict):
    """A closed session that is open again. `note` says what is different."""

    id: str
    name: str | None
    session: SessionInfo
    note: str | None


class FailedRestore(TypedDict):
    """A closed session that could not be opened."""

    id: str
    name: str | None
    error: str


class RestoreReply(TypedDict):
    """What became of each session that was to be restored."""

    restored: list[RestoredSession]
    unstarted: list[UnstartedSession]
    failed: list[FailedRestore]


class Forgotten(TypedDict):
    """How many closed sessions were dropped from the list."""

    forgotten: int
