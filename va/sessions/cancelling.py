"""Ends an agent's turn, as its user would by hand."""

import trio

from va.core.errors import Conflict
from va.core.registry import find_agent
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.hosted.host import host_of
from va.sessions.state_machine import StateMachine
from va.sessions.typist import leaving_no_draft

_KEY_SECONDS = 0.3  # between two keys, or the agent would read them as one
_PATIENCE_SECONDS = 15.0


async def cancel_turn(session: Session) -> None:
    """Returns once the turn has ended, or after 15 s."""
    agent = agent_of(session)
    async with agent.answering:  # a second cancel must not press keys at the prompt box
        machine = agent.machine
        if machine is None or not _is_in_turn(machine) or session.exit.value is not None:
            raise Conflict("no turn is under way in that session")
        known = find_agent(machine.status.agent)
        async with leaving_no_draft(session, known):
            if host := host_of(session):
                host.cancel()
            else:
                for key in known.interrupt_keys:
                    if agent.machine is machine and _is_in_turn(machine):
                        session.activity.note_keys(key.encode())
                        await session.input.write(key.encode())
                        await trio.sleep(_KEY_SECONDS)
            with trio.move_on_after(_PATIENCE_SECONDS):
                await agent.status.wait_value(
                    lambda now: now is None or now.state not in ("working", "blocked")
                )


def _is_in_turn(machine: StateMachine) -> bool:
    """False at a question outside a turn, where Esc may quit the agent."""
    return machine.turn_began is not None or machine.status.state == "working"
