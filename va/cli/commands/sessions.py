"""`va session ...`, `va pty kill` and `va tmux sessions`."""

import argparse
import os
import sys
from typing import Any

from va.cli.commands import bridge, prompting, restore, scripting, states, worktrees
from va.cli.invocation import Invocation
from va.cli.parsing import Commands
from va.cli.sessions.addressing import (
    add_session_argument,
    describe_jobs,
    find_session,
    jobs_of,
    label,
    pick_session,
)
from va.cli.sessions.asking import post_answering
from va.cli.sessions.variables import add_env_flag, given_variables
from va.core.errors import VaError
from va.core.paths import user_path
from va.core.text import printable
from va.protocol.models import SHELL_TOOL, SessionInfo, TmuxSessions
from va.protocol.naming import is_running
from va.protocol.questions import add_hosted_flags, add_open_flags
from va.protocol.terminal import DEFAULT_SIZE

_KILLS_AT_ONCE = 16  # each may wait a second for a process that ignores SIGHUP


def register(commands: Commands) -> None:
    session = commands.group("session", "create, attach to, script and kill sessions")
    _add_create(session)
    add_session_argument(
        session.add("attach", attach, "show a session in this terminal; Ctrl-] detaches"),
        nargs="?",
        help="a session's name, id or unique id prefix (default: the newest running one)",
    )
    scripting.register(session)
    states.register(session)
    restore.register(session)
    bridge.register_switch(session)
    worktrees.register(session)
    renamer = session.add("rename", rename, "give a session another name")
    add_session_argument(renamer)
    renamer.add_argument("name", metavar="NAME")
    for group in (session, commands.group("pty", "another name for `session kill`")):
        killer = group.add("kill", kill, "end sessions and remove them")
        add_session_argument(killer, nargs="*", default=[])
        killer.add_argument(
            "--exited",
            action="store_true",
            help="remove all that have exited and left no job running",
        )
    commands.group("tmux", "your tmux sessions").add("sessions", list_tmux, "list them")


def _add_create(session: Commands) -> None:
    summary = "start your shell, an agent (its arguments follow --), or the command after --"
    parser = session.add("create", create, summary, takes_rest=True)
    add = parser.add_argument
    add("tool_name", nargs="?", metavar="TOOL", help="an agent from `va agents`, or generic")
    add("--tool", help="the same as TOOL")
    add("--prompt", metavar="TEXT", help="give it to the agent when that is ready; - reads it")
    add_hosted_flags(parser)
    add("--name", help="a name to address it by")
    add("--project", "--cwd", "--workspace", metavar="DIR", help="where it starts (default: here)")
    add(
        "--worktree",
        nargs="?",
        const=True,
        metavar="BRANCH",
        help="start in a new git worktree, on BRANCH (default: after the session's name)",
    )
    add_env_flag(parser)
    add("--provider", "--profile", metavar="ID", help="the agent's provider profile, or `direct`")
    add("--target", metavar="AGENT", help="the same as TOOL, with --provider")
    add("--resume", metavar="ID", help="the agent's own session to resume")
    add_open_flags(parser)
    add("--tmux", metavar="NAME", help="attach to this tmux session, creating it if needed")
    add("--theme", choices=("dark", "light"), help="the colours that the child is told about")
    add("--cols", type=int, metavar="N", help="the width until a viewer sets it")
    add("--rows", type=int, metavar="N", help="the height until a viewer sets it")
    add("--attach", action="store_true", help="attach at once")


def create(invocation: Invocation) -> int:

    args = invocation.args
    if args.attach:
        invocation.refuse_json_for_attach()
    body = _request(args, local=invocation.wants_local_daemon)
    agent = body.get("launch_target") or body.get("tool")
    prompt = None
    if args.prompt is not None:
        prompt = prompting.first_prompt(None if agent == SHELL_TOOL else agent, args.prompt)
    path = "/sessions?await_viewer=1" if args.attach else "/sessions"
    try:
        session = post_answering(SessionInfo, invocation, invocation.ensure_daemon(), path, body)
    except VaError as error:
        if args.tool_name and str(error).startswith("unknown agent"):
            raise VaError(f"{error}. Any other program goes after --") from None
        raise
    if prompt:
        prompting.queue_prompt(invocation, session["session_id"], prompt)
    for note in [] if invocation.json else session.get("notes", []):
        print(printable(note), file=sys.stderr)
    if args.attach:
        return _attach(invocation, session)
    invocation.show(session, session["session_id"])
    return 0


def _request(args: argparse.Namespace, *, local: bool) -> dict[str, Any]:
    size = DEFAULT_SIZE
    if args.attach:
        from va.cli.attach.console import window_size

        size = window_size() or size
    directory = args.project
    # Another daemon may be on another machine, and a conversation resumes where it ran.
    if local and (directory or not args.resume):
        directory = str(user_path(directory or _here()))
    body = {
        **_what_to_run(args),
        "name": args.name,
        "worktree": args.worktree,
        "hosted": args.hosted or None,
        "env": given_variables(args) or None,
        "project_path": directory,
        "use_preferred_provider": True,
        "resume_session_id": args.resume,
        "tmux_session": args.tmux,
        "theme": args.theme,
        "cols": size.cols if args.cols is None else args.cols,
        "rows": size.rows if args.rows is None else args.rows,
    }
    return {key: value for key, value in body.items() if value is not None}


def _what_to_run(args: argparse.Namespace) -> dict[str, Any]:
    tool, *others = dict.fromkeys(filter(None, (args.tool_name, args.tool, args.target))) or [None]
    if others:
        raise VaError(f"two tools were given: {tool!r} and {others[0]!r}")
    if tool is None and isinstance(args.worktree, str):
        from va.core.registry import all_agents

        if any(agent.id == args.worktree for agent in all_agents()):
            raise VaError(f"the agent goes first: `va session create {args.worktree} --worktree`")
    if tool in (None, SHELL_TOOL):
        if args.provider or args.resume:
            raise VaError("--provider and --resume need an agent; `va agents` lists them")
        if args.hosted:
            raise VaError("--hosted needs an agent; `va agents` lists them")
        return {"command": args.rest} if args.rest else {"tool": SHELL_TOOL}
    if args.provider:
        return {"profile_id": args.provider, "launch_target": tool, "args": args.rest}
    return {"tool": tool, "args": args.rest}


def _here() -> str:
    try:
        return os.getcwd()
    except OSError:
        raise VaError("the current directory no longer exists; pass --cwd") from None


def attach(invocation: Invocation) -> int:
    invocation.refuse_json_for_attach()
    invocation.share_login()
    return _attach(invocation, find_session(invocation, invocation.args.session))


def _attach(invocation: Invocation, session: SessionInfo) -> int:
    from va.cli.attach.client import attach_here

    return attach_here(invocation.endpoint, session["session_id"], label(session))


def rename(invocation: Invocation) -> None:
    session = find_session(invocation, invocation.args.session)
    path = f"/sessions/{session['session_id']}"
    renamed = invocation.endpoint.call(SessionInfo, "PATCH", path, {"name": invocation.args.name})
    invocation.done(f"Renamed {label(session)} to {label(renamed)}", renamed)


def kill(invocation: Invocation) -> None:
    from concurrent.futures import ThreadPoolExecutor

    args = invocation.args
    if not (args.session or args.exited):
        raise VaError("name the sessions to kill, or pass --exited")
    call = invocation.endpoint.call
    listed = call(list[SessionInfo], "GET", "/sessions")
    found = [pick_session(listed, name) for name in args.session]
    exited = [each for each in listed if args.exited and not is_running(each) and each not in found]
    found += [session for session in exited if not jobs_of(session)]
    doomed = {session["session_id"]: session for session in found}
    with ThreadPoolExecutor(_KILLS_AT_ONCE) as pool:
        kills = [pool.submit(call, str, "DELETE", f"/sessions/{id}") for id in doomed]
    lines = [f"Killed {', '.join(map(label, doomed.values()))}"] if doomed else []
    if ended := jobs_of(*doomed.values()):
        lines.append(f"Ended what was still running: {describe_jobs(ended)}")
    lines += [
        f"Kept {label(session)}, which still runs {describe_jobs(jobs)}; naming it ends that too"
        for session in exited
        if (jobs := jobs_of(session))
    ]
    message = "\n".join(lines) or "No session has exited"
    invocation.done(message, "\n".join(each.result() for each in kills))


def list_tmux(invocation: Invocation) -> None:
    reply = invocation.endpoint.call(TmuxSessions, "GET", "/tmux/sessions")
    nothing = "No tmux sessions" if reply["available"] else "tmux is not installed"
    invocation.show(reply, "\n".join(map(printable, reply["sessions"])) or nothing)
