"""`va session restore`."""

import shlex
import sys

from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.cli.sessions.addressing import label
from va.cli.sessions.variables import add_env_flag, given_variables
from va.core.errors import NotFound, VaError
from va.core.paths import data_dir
from va.core.text import printable
from va.protocol.naming import SHORT_ID
from va.protocol.restore import ClosedSession, Forgotten, RestoreReply, UnstartedSession

_HEADER = ("ID", "NAME", "PROVIDER", "CONVERSATION", "FROM", "DIRECTORY", "NOT SAVED", "RUNS")


def register(session: Commands) -> None:
    summary = "reopen what was open when the daemon last stopped"
    parser = session.add("restore", restore, summary, takes_rest=True)
    parser.epilog = "Arguments after -- are added to an agent's saved ones."
    parser.flags_between_words = True
    parser.add_argument("names", nargs="*", metavar="SESSION", help="names or ids from --list")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--list", action="store_true", help="only list them")
    mode.add_argument("--forget", action="store_true", help="drop them from the list")
    mode.add_argument(
        "--run", dest="start", action="store_true", help="start them, though left unstarted"
    )
    add_env_flag(parser)


def restore(invocation: Invocation) -> int:

    args = invocation.args
    given = {"run": args.start, "env": given_variables(args), "args": args.rest}
    if any(given.values()) and (args.list or args.forget or not args.names):
        raise VaError("--run, --env and arguments go with the names of the sessions to start")
    call = invocation.ensure_daemon().call
    closed = call(list[ClosedSession], "GET", "/closed-sessions")
    if args.list:
        text = table(_HEADER, map(_row, closed)) if closed else "Nothing to restore"
        invocation.show(closed, text)
        return 0
    chosen = {"ids": [_find(closed, name) for name in args.names] or None}
    if args.forget:
        dropped = call(Forgotten, "POST", "/closed-sessions/forget", chosen)
        invocation.done(f"Forgot {dropped['forgotten']} of {len(closed)}", dropped)
        return 0
    reply = call(RestoreReply, "POST", "/closed-sessions/restore", chosen | given, timeout=None)
    lines = [
        printable(" ".join(filter(None, ["Restored", label(each["session"]), each["note"]])))
        for each in reply["restored"]
    ]
    lines += [printable(line) for each in reply["unstarted"] for line in _unstarted(each)]
    invocation.show(reply, "\n".join(lines) or "Nothing was restored")
    if invocation.wants_local_daemon and any(data_dir().glob("worktrees/*/*/*")):
        print("va has worktrees too; see `va session worktrees`", file=sys.stderr)
    for each in reply["failed"]:
        problem = f"cannot restore {each['name'] or each['id'][:SHORT_ID]}: {each['error']}"
        print(f"va: {printable(problem)}", file=sys.stderr)
    return 2 if reply["failed"] else 1 if args.names and reply["unstarted"] else 0


def _unstarted(saved: UnstartedSession) -> list[str]:
    short_id = saved["id"][:SHORT_ID]  # a name may be another closed session's too
    lines = [f"Not started: {saved['name'] or short_id}, since {saved['why_unstarted']}"]
    lines.append(f"  {_runs(saved)}  (in {saved['cwd']})")
    if not saved["problem"]:
        variables = [f"--env={each[1:]}" for each in saved["left_out"] if each.startswith("$")]
        start = shlex.join(["va", "session", "restore", short_id, "--run", *variables])
        lacks_options = len(variables) < len(saved["left_out"]) and not saved["command"]
        lines.append(f"  To start it: {start}{' [-- ITS OTHER ARGUMENTS]' * lacks_options}")
    return lines


def _runs(saved: UnstartedSession) -> str:
    if saved["tmux_session"]:
        return f"tmux:{saved['tmux_session']}"
    return shlex.join(saved["command"] or [saved["tool"], *saved["args"]])


def _row(saved: ClosedSession) -> tuple[object, ...]:
    return (
        saved["id"][:SHORT_ID],
        saved["name"],
        saved["profile_id"],
        saved["resume_session_id"],
        "an earlier run" if saved["earlier"] else "the last run",
        saved["cwd"],
        ", ".join(saved["left_out"]) or None,
        _runs(saved),
    )


def _find(closed: list[ClosedSession], wanted: str) -> str:
    for saved in closed:  # the last run's come first
        if wanted in (saved["name"], saved["id"], saved["id"][:SHORT_ID]):
            return saved["id"]
    raise NotFound(f"no closed session is called {wanted!r}; see `va session restore --list`")
