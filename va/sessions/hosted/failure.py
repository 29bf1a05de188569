"""Why a hosted agent's turn failed, for agents that end such a turn over ACP like any other."""

import contextlib
import os

import trio

from va.agents import adapter_of
from va.agents.store import Env, as_time
from va.agents.transcript import Transcript
from va.conversations import catalog

_SAVING_SECONDS = 1.0  # a turn that is only a /command may never be saved
_LOOK_SECONDS = 0.03
_STAMP_SECONDS = 0.002  # agents round their times down to a millisecond


async def saved_failure(env: Env, agent: str, conversation_id: str, began: float) -> str | None:
    """The error with which the agent's own store ends the turn that began at that Unix time."""
    ending_in, path = adapter_of(agent).turn_ending, None
    if ending_in is None:
        return None

    def look() -> str | None:
        nonlocal path
        if not path and (found := catalog.find(env, agent, conversation_id)):
            path = found.path
        with contextlib.suppress(OSError), open(path or "", "rb") as file:
            transcript = Transcript(file, file.name, os.fstat(file.fileno()).st_size)
            for record in transcript.latest(b'"timestamp"'):
                if (as_time(record.get("timestamp")) or 0) < began - _STAMP_SECONDS:
                    break
                if (ending := ending_in(record)) is not None:
                    return ending
        return None

    give_up = trio.current_time() + _SAVING_SECONDS
    while (ending := await trio.to_thread.run_sync(look)) is None and trio.current_time() < give_up:
        await trio.sleep(_LOOK_SECONDS)
    return ending or None
