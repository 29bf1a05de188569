"""A program's reports of its own status (OSC 7501), which the emulator does not know."""

import base64

from va.pty_runtime.screen import Signal

# Agents report their status only to a terminal that answers this with the same.
STATUS_QUERY = "7501;?"
_NEEDS_USER = {"blocked": "Waiting for you", "done": "Finished", "error": "Failed"}


def read_signals(osc: str) -> list[Signal]:
    command, _, pairs = osc.partition(";")
    fields = dict(pair.partition("=")[::2] for pair in pairs.split(":"))
    state = fields.get("state", "")
    # A report with an id is about one of the program's own tasks.
    if command != "7501" or ("id" in fields and state != "blocked"):
        return []
    if state in _NEEDS_USER:
        notice = _decoded(fields.get("msg", "")) or _NEEDS_USER[state]
        return [Signal("idle"), Signal("attention", notice)]
    known = {"working": Signal("working"), "idle": Signal("idle"), "clear": Signal("unknown")}
    return [known[state]] if state in known else []


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text + "==").decode(errors="replace")
    except ValueError:
        return ""
