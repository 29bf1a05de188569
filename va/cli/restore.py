"""`va session restore`."""

import os
import sys
from typing import Any

from va.cli.addressing import SHORT_ID, label
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.errors import NotFound
from va.paths import data_dir
from va.text import printable


def register(session: Commands) -> None:
    parser = session.add("restore", restore, "reopen what was open when the daemon last stopped")
    parser.add_argument("names", nargs="*", metavar="SESSION", help="names or ids from --list")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="only list them")
    mode.add_argument("--forget", action="store_true", help="drop them from the list")


def restore(invocation: Invocation) -> int:
    from va.cli.background import ensure_daemon

    args, request = invocation.args, ensure_daemon(invocation).request
    closed = request("GET", "/closed-sessions")
    if args.list:
        header = ("ID", "NAME", "RUNS", "PROVIDER", "CONVERSATION", "FROM", "DIRECTORY")
        invocation.show(
            closed, table(header, map(_row, closed)) if closed else "Nothing to restore"
        )
        return 0
    chosen = {"ids": [_find(closed, name) for name in args.names] or None}
    if args.forget:
        reply = request("POST", "/closed-sessions/forget", chosen)
        invocation.done(f"Forgot {reply['forgotten']} of {len(closed)}", reply)
        return 0
    reply = request("POST", "/closed-sessions/restore", chosen, timeout=None)
    lines = [
        printable(" ".join(filter(None, ["Restored", label(each["session"]), each["note"]])))
        for each in reply["restored"]
    ]
    invocation.show(reply, "\n".join(lines) or "Nothing was restored")
    if invocation.wants_local_daemon and any(data_dir().glob("worktrees/*/*/*")):
        print("Subagents have worktrees too; see `va session worktrees`", file=sys.stderr)
    for each in reply["failed"]:
        problem = f"cannot restore {each['name'] or each['id'][:SHORT_ID]}: {each['error']}"
        print(f"va: {printable(problem)}", file=sys.stderr)
    return 2 if reply["failed"] else 0


def _row(saved: dict[str, Any]) -> tuple[object, ...]:
    runs = os.path.basename(saved["command"][0]) if saved["command"] else saved["tool"]
    return (
        saved["id"][:SHORT_ID],
        saved["name"],
        f"tmux:{saved['tmux_session']}" if saved["tmux_session"] else runs,
        saved["profile_id"],
        saved["resume_session_id"],
        "an earlier run" if saved["earlier"] else "the last run",
        saved["cwd"],
    )


def _find(closed: list[dict[str, Any]], wanted: str) -> str:
    for saved in closed:  # the last run's come first
        if wanted in (saved["name"], saved["id"], saved["id"][:SHORT_ID]):
            return str(saved["id"])
    raise NotFound(f"no closed session is called {wanted!r}; see `va session restore --list`")
