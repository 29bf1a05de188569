"""Notices when an agent moves to another conversation, so that a restore resumes the right one."""

import sys

import trio

from va.agents import adapter_of
from va.conversations import log as launch_log
from va.conversations.running import begun_by, shown_by_process
from va.daemon.logged_work import run_logged_in_thread
from va.protocol.models import SHELL_TOOL
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions import by_hand
from va.sessions.agent_state import agent_of

_LOOK_SECONDS = 3.0


async def follow_conversations(sessions: SessionManager) -> None:
    """Log which conversation each agent is in, while it is busy. Sleeps when none is."""
    looked_at: dict[Session, tuple[int, int | None]] = {}
    while True:
        seen = sessions.changes.value
        now = {s: (s.output.published, agent_of(s).pid) for s in sessions if _has_agent(s)}
        # Oldest first: a later agent's conversation is known only once the earlier ones' are.
        everyone = sorted(looked_at | now, key=lambda session: session.created_at)
        busy = [s for s in everyone if now.get(s) != looked_at.get(s)]
        looked_at = now
        if busy:
            await trio.sleep(_LOOK_SECONDS)
            for session in busy:
                if by_hand.is_shell(session):
                    await _follow_shell(sessions, session)
                await run_logged_in_thread(_log_conversation, session)
        else:
            await sessions.changes.wait_value(seen.__ne__)


def _has_agent(session: Session) -> bool:
    if session.exit.value is not None or session.spec.hosted:  # a host logs it itself
        return False
    if sys.platform != "win32" and by_hand.is_shell(session):
        return bool(agent_of(session).pid or by_hand.hand_started(session))
    return session.spec.tool != SHELL_TOOL


async def _follow_shell(sessions: SessionManager, session: Session) -> None:
    if session.exit.value is None:
        agent, before = agent_of(session), by_hand.hand_started(session)
        agent_id = agent.status.value.agent if agent.status.value else None
        await run_logged_in_thread(by_hand.look_at, session, agent_id, agent.pid)
        if by_hand.hand_started(session) != before:
            sessions.changes.value += 1  # for the restore list
    elif sessions.find(session.id) in (None, session):  # or a restart has taken over its id
        await run_logged_in_thread(by_hand.end_launch, session.id)


def _log_conversation(session: Session) -> None:
    log, typed = launch_log.read_log(), by_hand.hand_started(session)
    launch = log.launches.get(typed.launch_id if typed else session.id)
    if launch and session.exit.value is None and (typed or session.spec.tool != SHELL_TOOL):
        env = {**session.spec.command.env, **launch.homes}
        pid = (typed and typed.pid) or session.pid
        current = shown_by_process(env, launch.agent, pid) or launch.conversation_id
        # An agent that holds its transcript open, and shows none, has saved nothing yet.
        if current is None and not adapter_of(launch.agent).open_conversations:
            current = begun_by(env, launch, log)
        if current != launch.conversation_id:
            launch_log.record(launch.id, conversation_id=current)
