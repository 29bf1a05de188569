"""`va sessions`."""

import json
import os
import sys
import time

from va.cli.columns import GAP, Column, fit_rows
from va.cli.invocation import Invocation
from va.cli.parsing import Commands
from va.cli.sessions.wording import changed_lines, provider_of, short_path, state_age, state_words
from va.core.text import printable
from va.protocol.attention import reason_of, what_runs
from va.protocol.models import SessionInfo
from va.protocol.naming import SHORT_ID
from va.protocol.terminal import DEFAULT_SIZE, Size

_COLUMNS = (
    Column("ID"),
    Column("NAME", least=12),
    Column("RUNS", rank=1, least=8),
    Column("STATUS", least=14),
    Column("FOR"),
    Column("BRANCH", rank=2, least=12),
    Column("LINES", rank=3),
    Column("PROVIDER", rank=5, least=10),
    Column("VIEWERS", rank=6),
    Column("STARTED", rank=7),
    Column("DIRECTORY", rank=4, least=16, keeps_end=True),
)
_LONGEST_REASON = 40
_OPEN_SCREEN, _CLOSE_SCREEN = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l"


def register(commands: Commands) -> None:
    parser = commands.add("sessions", list_sessions, "list the sessions")
    parser.add_argument("--watch", action="store_true", help="keep the list up to date")


def list_sessions(invocation: Invocation) -> None:
    sessions = invocation.endpoint.call(list[SessionInfo], "GET", "/sessions")
    if invocation.args.watch:
        _watch(invocation)
    else:
        invocation.show(sessions, "\n".join(_lines(sessions)))


def _lines(sessions: list[SessionInfo]) -> list[str]:
    if not sessions:
        return ["No sessions"]
    in_window = sys.stdout.isatty()
    rows = [_cells(session, in_window) for session in sessions]
    # A pipe gets every column, whole. A window does without those that say nothing.
    used = [not in_window or any(cells) for cells in zip(*rows, strict=True)]
    table = [
        [printable(cell or "-") if is_used else "" for cell, is_used in zip(row, used, strict=True)]
        for row in ([column.title for column in _COLUMNS], *rows)
    ]
    room = _window().cols if in_window else sys.maxsize
    return [GAP.join(row.values()).rstrip() for row in fit_rows(_COLUMNS, table, room)]


def _window() -> Size:
    size = Size(*os.get_terminal_size())
    return size if all(size) else DEFAULT_SIZE


def _cells(session: SessionInfo, in_window: bool) -> list[str]:
    directory = session.get("directory") or session.get("cwd") or session["project_path"] or ""
    reason = (reason_of(session) or "")[:_LONGEST_REASON]
    return [
        session["session_id"][:SHORT_ID],
        session.get("name") or "",
        what_runs(session),
        ": ".join(filter(None, (state_words(session), reason))),
        state_age(session),
        session.get("branch") or "",
        changed_lines(session),
        provider_of(session),
        str(session.get("viewers", "")),
        time.strftime("%b %d %H:%M", time.localtime(session["created_at"])),
        short_path(directory) if in_window else directory,
    ]


def _watch(invocation: Invocation) -> None:
    """Redraws a window each second, for the ages. A pipe gets a list after each change."""
    import signal

    from va.cli.attach import console
    from va.client.session_feed import SessionFeed

    feed, redraws = SessionFeed(invocation.endpoint), sys.stdout.isatty() and not invocation.json
    for number in console.STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())
    printed = None
    try:
        print(_OPEN_SCREEN * redraws, end="")
        for has_changed in feed.changes(most_seconds=1):
            if feed.sessions is not None and redraws:
                _draw([feed.problem] if feed.problem else _lines(feed.sessions))
            elif feed.sessions is not None and has_changed:
                listed = feed.sessions
                text = json.dumps(listed) if invocation.json else "\n".join([*_lines(listed), ""])
                if text != printed:
                    print(printed := text, flush=True)
    finally:
        print(_CLOSE_SCREEN * redraws, end="", flush=True)


def _draw(lines: list[str]) -> None:
    height = _window().rows
    if len(lines) > height:
        lines = [*lines[: height - 1], f"and {len(lines) - height + 1} more"]
    lines += [""] * (height - len(lines))
    print("\x1b[H" + "\r\n".join(f"\x1b[2K{line}" for line in lines), end="", flush=True)
