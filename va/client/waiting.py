"""Waiting for one of some sessions to exit, reach a state or show a pattern."""

import contextlib
import math
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Literal, TypedDict, TypeVar, cast

from va.client.endpoint import Endpoint
from va.client.threads import Threads
from va.client.viewer import ViewerLink
from va.core.errors import NotFound
from va.protocol.escapes import plain_text, split_unfinished
from va.protocol.models import AgentState, Exited, ScreenText, SessionInfo

_SCREEN_CHECK_SECONDS = 0.1
_LONGEST_LINE = 1024 * 1024

T = TypeVar("T")


class StateReached(TypedDict):
    """The state that a session or its agent has reached."""

    type: Literal["waiting", "attention"] | AgentState
    notice: str | None


Outcome = str | Exited | StateReached  # a string is the line that matched
Search = Callable[[str], re.Match[str] | None]


def wait_for_first(
    endpoint: Endpoint,
    session_ids: list[str],
    pattern: re.Pattern[str] | None,
    states: list[str],
    timeout: float | None,
) -> tuple[str, Outcome] | None:
    """The first session to match, or else the last to exit. None if time ran out."""
    deadline = time.monotonic() + (timeout or math.inf)
    threads = Threads[tuple[str, Outcome]]()

    # A slow pattern holds up every thread, so it runs where Ctrl-C can end it.
    search = pattern and (lambda text: threads.hand_over(partial(pattern.search, text)))

    def follow(session_id: str) -> tuple[str, Outcome]:
        return session_id, _wait_for(endpoint, session_id, search, states)

    threads.start(*(partial(follow, session_id) for session_id in session_ids))
    last = None
    try:
        for _ in session_ids:
            _, outcome = last = threads.next_outcome(deadline)
            if isinstance(outcome, str) or outcome["type"] != "exited" or not (pattern or states):
                break
    except TimeoutError:
        return None
    return last


def _wait_for(
    endpoint: Endpoint, session_id: str, search: Search | None, states: list[str]
) -> Outcome:
    def get(reply: type[T], suffix: str) -> T:
        return endpoint.call(reply, "GET", f"/sessions/{session_id}{suffix}", timeout=None)

    def shown(history: bool) -> str:
        try:
            text = get(ScreenText, f"/text?as_written=1&history={int(history)}")["text"]
        except NotFound:  # killed meanwhile; the link is about to say so
            return ""
        # Offer each line with and without its trailing spaces: they may be a prompt's, or padding.
        return "\n".join(
            [text, *(line.rstrip(" ") for line in text.split("\n") if line[-1:] == " ")]
        )

    if search is None:
        session = get(SessionInfo, f"?wait={','.join(states or ['exited'])}")
        if (state := session.get("agent_state")) and state in states:
            return StateReached(type=state, notice=session["agent_state_reason"])
        if session["activity"] == "exited":
            return cast(Exited, session["status"])
        return StateReached(type=session["activity"], notice=session["notice"])
    with contextlib.closing(ViewerLink(endpoint, session_id, every_byte=True)) as link:
        return _watch(link, search, shown)


def _watch(link: ViewerLink, search: Search, shown: Callable[[bool], str]) -> str | Exited:
    """Searches the stream, so no line is missed, and the screen, for text drawn in pieces."""
    unfinished, check_at = b"", math.inf
    while True:
        event = link.receive(check_at)
        if isinstance(event, bytes):
            lines, _, unfinished = (unfinished[-_LONGEST_LINE:] + event).rpartition(b"\n")
            text = plain_text(split_unfinished(lines)[0]) if lines else None
            check_at = min(check_at, time.monotonic() + _SCREEN_CHECK_SECONDS)
        elif event is None:
            text, check_at = shown(False), math.inf
        elif event["type"] == "snapshot" or event["type"] == "exited":
            text = shown(True)
            unfinished = b"\0"  # the line's start is unknown, so `^` must not match there
        else:
            continue
        if text is not None and (match := search(text)):
            return text[text.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0].lstrip("\0")
        if isinstance(event, dict) and event["type"] == "exited":
            return event
