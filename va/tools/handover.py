"""Handover codes: short, good for one pickup, and gone after two minutes."""

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from va.errors import LimitReached, NotFound

LIFE_SECONDS = 120
MOST_CODES = 100
_LENGTH = 4
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class Handover(NamedTuple):
    agent_id: str
    session_id: str
    title: str
    workspace: str
    profile_id: str | None
    env: dict[str, str]  # the agent's home variables


class Handovers:
    # The wall clock, since a code must also expire while the machine sleeps.
    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock = clock
        self._codes: dict[str, tuple[float, Handover]] = {}

    def issue(self, handover: Handover) -> str:
        self._expire()
        if len(self._codes) >= MOST_CODES:
            raise LimitReached(f"{MOST_CODES} handover codes are waiting; try again in two minutes")
        while (code := "".join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))) in self._codes:
            pass
        self._codes[code] = self._clock() + LIFE_SECONDS, handover
        return code

    @contextlib.contextmanager
    def redeeming(self, typed: str) -> Iterator[Handover]:
        """The code is used up, unless the block fails. The whole command may be pasted."""
        self._expire()
        code = "".join(typed.replace("`", " ").upper().split()[-1:])
        entry = self._codes.pop(code, None)
        if entry is None:
            raise NotFound(
                "that handover code is wrong, used or expired; ask the agent for a new one"
            )
        try:
            yield entry[1]
        except BaseException:
            self._codes.setdefault(code, entry)
            raise

    def _expire(self) -> None:
        now = self._clock()
        self._codes = {code: entry for code, entry in self._codes.items() if entry[0] > now}
