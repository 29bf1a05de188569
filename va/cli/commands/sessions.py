"""`va sessions`, `va session ...`, `va pty kill` and `va tmux sessions`."""

import argparse
import os
import time
from typing import Any

from va.cli import restore, scripting
from va.cli.addressing import SHORT_ID, add_session_argument, describe_status, find_session, label
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.errors import VaError
from va.paths import user_path
from va.text import printable
from va.wire import DEFAULT_SIZE, SHELL_TOOL


def register(commands: Commands) -> None:
    commands.add("sessions", list_sessions, "list the sessions")
    session = commands.group("session", "create, attach to, script and kill sessions")
    _add_create(session)
    add_session_argument(
        session.add("attach", attach, "show a session in this terminal; Ctrl-] detaches"),
        nargs="?",
        help="a session's name, id or unique id prefix (default: the newest running one)",
    )
    scripting.register(session)
    restore.register(session)
    for group in (session, commands.group("pty", "another name for `session kill`")):
        add_session_argument(group.add("kill", kill, "end sessions and remove them"), nargs="+")
    commands.group("tmux", "your tmux sessions").add("sessions", list_tmux, "list them")


def _add_create(session: Commands) -> None:
    summary = "start your shell, an agent (its arguments follow --), or the command after --"
    parser = session.add("create", create, summary, takes_rest=True)
    add = parser.add_argument
    add("tool_name", nargs="?", metavar="TOOL", help="an agent from `va agents`, or generic")
    add("--tool", help="the same as TOOL")
    add("--name", help="a name to address it by")
    add("--project", "--cwd", metavar="DIR", help="where it starts (default: here)")
    add("--env", action="append", default=[], metavar="NAME[=VALUE]", help="set or pass a variable")
    add("--profile", metavar="ID", help="a provider profile, or `direct`; needs --target")
    add("--target", metavar="AGENT", help="the agent to run on that profile")
    add("--resume", metavar="ID", help="the agent's own session to resume")
    add("--tmux", metavar="NAME", help="attach to this tmux session, creating it if needed")
    add("--theme", choices=("dark", "light"), help="the colours that the child is told about")
    add("--cols", type=int)
    add("--rows", type=int)
    add("--attach", action="store_true", help="attach at once")


def list_sessions(invocation: Invocation) -> None:
    sessions = invocation.endpoint.request("GET", "/sessions")
    rows = [
        (
            session["session_id"][:SHORT_ID],
            session.get("name"),
            _running(session),
            _state(session),
            session.get("viewers"),
            time.strftime("%b %d %H:%M", time.localtime(session["created_at"])),
            session.get("cwd") or session["project_path"],
        )
        for session in sessions
    ]
    header = ("ID", "NAME", "RUNS", "STATUS", "VIEWERS", "STARTED", "DIRECTORY")
    invocation.show(sessions, table(header, rows) if rows else "No sessions")


def _state(session: dict[str, Any]) -> str:
    if session.get("activity", "exited") == "exited":
        return describe_status(session["status"])
    return ": ".join(filter(None, (session["activity"], (session["notice"] or "")[:40])))


def _running(session: dict[str, Any]) -> str:
    if session.get("tmux_session"):
        return f"tmux:{session['tmux_session']}"
    if session["tool"] == SHELL_TOOL:
        return str(os.path.basename(session.get("program", "shell")))
    return str(session["tool"])


def create(invocation: Invocation) -> int:
    from va.cli.background import ensure_daemon

    args = invocation.args
    if args.attach:
        _refuse_json(invocation)
    body = _request(args, local=invocation.wants_local_daemon)
    path = "/sessions?await_viewer=1" if args.attach else "/sessions"
    session = ensure_daemon(invocation).request("POST", path, body, timeout=90)
    if args.attach:
        return _attach(invocation, session)
    invocation.show(session, session["session_id"])
    return 0


def _request(args: argparse.Namespace, *, local: bool) -> dict[str, Any]:
    if args.tool and args.tool_name and args.tool != args.tool_name:
        raise VaError(f"two tools were given: {args.tool_name!r} and {args.tool!r}")
    tool = args.tool or args.tool_name
    if not (tool or args.rest or args.profile or args.target):
        tool = SHELL_TOOL
    rest = "args" if tool or args.target else "command"
    size = DEFAULT_SIZE
    if args.attach:
        from va.cli.attach.console import window_size

        size = window_size() or size
    directory = args.project
    # Another daemon may be on another machine, and a conversation resumes where it ran.
    if local and (directory or not args.resume):
        directory = str(user_path(directory or _here()))
    body = {
        "tool": tool,
        rest: args.rest or None,
        "name": args.name,
        "env": dict(map(_variable, args.env)) or None,
        "project_path": directory,
        "profile_id": args.profile,
        "launch_target": args.target,
        "use_preferred_provider": True,
        "resume_session_id": args.resume,
        "tmux_session": args.tmux,
        "theme": args.theme,
        "cols": size.cols if args.cols is None else args.cols,
        "rows": size.rows if args.rows is None else args.rows,
    }
    return {key: value for key, value in body.items() if value is not None}


def _here() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise VaError("the current directory no longer exists; pass --cwd") from None


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals and name not in os.environ:
        raise VaError(f"--env {name}: that variable is not set here")
    return name, value if equals else os.environ[name]


def attach(invocation: Invocation) -> int:
    _refuse_json(invocation)
    return _attach(invocation, find_session(invocation, invocation.args.session))


def _refuse_json(invocation: Invocation) -> None:
    if invocation.json:
        raise VaError("attaching has no --json output")


def _attach(invocation: Invocation, session: dict[str, Any]) -> int:
    from va.cli.attach.client import attach_here

    return attach_here(invocation.endpoint, session["session_id"], label(session))


def kill(invocation: Invocation) -> None:
    found = [find_session(invocation, name) for name in invocation.args.session]
    sessions = {session["session_id"]: label(session) for session in found}
    replies = [invocation.endpoint.request("DELETE", f"/sessions/{id}") for id in sessions]
    invocation.done(f"Killed {', '.join(sessions.values())}", "\n".join(replies))


def list_tmux(invocation: Invocation) -> None:
    reply = invocation.endpoint.request("GET", "/tmux/sessions")
    nothing = "No tmux sessions" if reply["available"] else "tmux is not installed"
    invocation.show(reply, "\n".join(map(printable, reply["sessions"])) or nothing)
