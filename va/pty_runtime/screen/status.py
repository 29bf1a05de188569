"""The status (OSC 7501) and notification (OSC 99) sequences, which the emulator does not know."""

import base64

from va.pty_runtime.screen import Signal

# Agents report their status only to a terminal that answers this with the same.
STATUS_QUERY = "7501;?"
_NEEDS_USER = {"blocked": "Waiting for you", "done": "Finished", "error": "Failed"}


def read_signals(osc: str) -> list[Signal]:
    command, _, rest = osc.partition(";")
    pairs, _, text = rest.partition(";")
    fields = dict(pair.partition("=")[::2] for pair in pairs.split(":"))
    if command == "99" and text and fields.get("p", "title") in ("title", "body"):
        return [Signal("attention", _decoded(text) if fields.get("e") == "1" else text)]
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
