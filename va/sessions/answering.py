"""Chooses an answer to an agent's question, only while that very question is open."""

import time

import trio

from va.core.errors import Conflict, VaError
from va.protocol.models import AgentOption
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.evidence import read
from va.sessions.hosted.host import host_of
from va.sessions.state_machine import AgentStatus

_KEYS = {"up": b"\x1b[A", "down": b"\x1b[B", "right": b"\x1b[C", "left": b"\x1b[D", "enter": b"\r"}
_KEYS |= {"esc": b"\x1b", "shift-tab": b"\x1b[Z"}
_PATIENCE_SECONDS = 10.0
_LOOK_SECONDS = 0.05
_CLOSING_SECONDS = 3.0
# Some agents ignore keys that come just after a question, so that typing cannot answer it.
_SETTLE_SECONDS = 0.7


async def answer_question(session: Session, question_id: str, number: int) -> AgentOption:
    """Returns once the question has closed, so that a caller's next step does not meet it again."""
    chosen = await _choose(session, question_id, number)

    def has_closed(status: AgentStatus | None) -> bool:
        return not (status and status.question and status.question["id"] == question_id)

    with trio.move_on_after(_CLOSING_SECONDS):
        await agent_of(session).status.wait_value(has_closed)
    return chosen


async def _choose(session: Session, question_id: str, number: int) -> AgentOption:
    """Move to the option with that number, from 1. Enter is pressed once it shows as selected."""
    agent = agent_of(session)
    async with agent.answering:
        count = len(_open_options(session, question_id))
        if not count:
            raise Conflict("va cannot read this question's answers; attach to answer it")
        if not 0 < number <= count:
            raise VaError(f"the options are 1 to {count}, not {number}")
        chosen = _open_options(session, question_id)[number - 1]
        if host := host_of(session):
            host.answer(number)
            return chosen
        asked_at = agent.machine.asked_at if agent.machine else 0
        await trio.sleep(min(max(asked_at + _SETTLE_SECONDS - time.time(), 0), _SETTLE_SECONDS))
        moved_from = None
        with trio.move_on_after(_PATIENCE_SECONDS):
            while True:
                await session.output.catch_up()
                # No checkpoint between this look and the key, so the key is for this screen.
                option = _shown_option(session, question_id, number)
                if option and option != moved_from:
                    key, moved_from = _KEYS[option["keys"][0]], option
                    if not session.input.offer(key):
                        break
                    session.activity.note_keys(key)
                    if len(option["keys"]) == 1:
                        if agent.machine:  # whichever key it took
                            agent.machine.note_enter(time.time())
                        return option | {"label": chosen["label"]}
                await trio.sleep(_LOOK_SECONDS)
        raise Conflict("the agent did not select that option, so nothing was answered")


def _open_options(session: Session, question_id: str) -> list[AgentOption]:
    machine = agent_of(session).machine
    question = machine.status.question if machine and machine.answered_at is None else None
    if question is None or question["id"] != question_id:
        raise Conflict("that question is no longer open")
    return question["options"]


def _shown_option(session: Session, question_id: str, number: int) -> AgentOption | None:
    """None if the screen does not show that question just now, as in the middle of a redraw."""
    options = _open_options(session, question_id)
    agent = agent_of(session)
    dialog = read(agent.rules, agent.evidence()).dialog
    is_open = dialog and agent.machine and dialog.fingerprint == agent.machine.fingerprint
    return dialog.find(options, number - 1) if dialog and is_open else None
