"""A program's reports of its own status (OSC 7501), which the emulator does not know."""

import base64
import functools
from typing import NamedTuple

from va.pty_runtime.screen import Signal

# Agents report their status only to a terminal that answers this with the same.
STATUS_QUERY = "7501;?"
_NEEDS_USER = {"blocked": "Waiting for you", "done": "Finished", "error": "Failed"}


class StatusReport(NamedTuple):
    """One status sequence. One with a `task` is about a part of the program's work."""

    state: str
    message: str = ""
    task: str = ""


@functools.lru_cache(maxsize=64)  # programs say the same few things again and again
def read_report(osc: str) -> StatusReport:
    fields = dict(pair.partition("=")[::2] for pair in osc.partition(";")[2].split(":"))
    return StatusReport(
        fields.get("state", ""), _decoded(fields.get("msg", "")), fields.get("id", "")
    )


def read_signals(osc: str) -> list[Signal]:
    if not osc.startswith("7501;") or osc == STATUS_QUERY:
        return []
    (state, message, task), signals = read_report(osc), [Signal("report", osc)]
    if task and state != "blocked":
        return signals
    if state in _NEEDS_USER:
        return [*signals, Signal("idle"), Signal("attention", message or _NEEDS_USER[state])]
    known = {"working": Signal("working"), "idle": Signal("idle"), "clear": Signal("unknown")}
    return [*signals, known[state]] if state in known else signals


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text + "==").decode(errors="replace")
    except ValueError:
        return ""
