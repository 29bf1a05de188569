"""`va session diff`, `merge` and `worktrees`: reviewing and finishing a session's work."""

import sys

from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.cli.sessions.addressing import add_session_argument, pick_session
from va.client.endpoint import in_url
from va.core.errors import NotFound, VaError
from va.core.text import printable
from va.protocol.models import SessionInfo
from va.protocol.worktrees import ChangesReply, MergeReply, WorktreeInfo

_NAMED_IN_MESSAGE = 5  # files; a longer list is printed below it
_NONE = "No worktrees"
_WHOSE = "a session's name or id, or the name of a worktree whose session has gone"
_ADVICE = {
    "uncommitted": "Pass --commit to commit them first, or --leave-uncommitted",
    "conflict": "Merge {into} in the worktree and resolve it there, or ask the agent to",
    "in_the_way": "Commit or stash them first",
}


def register(session: Commands) -> None:
    parser = session.add("diff", diff, "show all that a session has changed since it began")
    add_session_argument(parser, help=_WHOSE)
    parser.add_argument("--stat", action="store_true", help="only list the files")

    parser = session.add("merge", merge, "merge a worktree into the branch that it came from")
    add_session_argument(parser, help=_WHOSE)
    add = parser.add_argument
    add("--squash", action="store_true", help="as one commit")
    add("-m", "--message", help="for the commits that this makes")
    add("--into", metavar="BRANCH", help="merge into this branch instead")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--commit", action="store_true", help="commit the uncommitted work first")
    either("--leave-uncommitted", action="store_true", help="merge only what is committed")

    add = session.add("worktrees", worktrees, "list or remove va's worktrees").add_argument
    add("names", nargs="*", metavar="NAME", help="worktrees or turns to remove; default: all")
    add("--remove", action="store_true", help="remove those that are unused and hold no work")
    add("--discard-ignored", action="store_true", help="ignored files, such as builds, are no work")


def _address(invocation: Invocation) -> str:
    """The session's path in the API, or else the worktree's."""
    name = invocation.args.session
    sessions = invocation.ensure_daemon().call(list[SessionInfo], "GET", "/sessions")
    try:
        session = pick_session(sessions, name)
    except NotFound:
        return f"/worktrees/{in_url(name.replace('/', '-'))}"
    return f"/sessions/{session['session_id']}"


def diff(invocation: Invocation) -> None:
    from va.cli.pager import page
    from va.cli.sessions.diff_text import patch_text, stat_text

    is_stat = invocation.args.stat
    path = f"{_address(invocation)}/diff?stat={int(is_stat)}"
    changes = invocation.endpoint.call(ChangesReply, "GET", path, timeout=None)
    if invocation.json:
        invocation.show(changes, "")
    elif changes["files"]:
        page(stat_text(changes) if is_stat else patch_text(changes))
    else:
        print("No changes", file=sys.stderr)


def merge(invocation: Invocation) -> int:
    args = invocation.args
    uncommitted = "commit" if args.commit else "leave" if args.leave_uncommitted else "refuse"
    body = {"uncommitted": uncommitted} | {k: vars(args)[k] for k in ("squash", "message", "into")}
    path = f"{_address(invocation)}/merge"
    reply = invocation.endpoint.call(MergeReply, "POST", path, body, timeout=None)
    advice = _ADVICE.get(reply["outcome"])
    if advice and not invocation.json:
        advice = advice.format(into=reply["into"])
        is_long = len(reply["files"]) > _NAMED_IN_MESSAGE
        files = "".join(f"\n  {printable(name)}" for name in reply["files"]) if is_long else ""
        said = printable(f"nothing was merged: {reply['message']}. {advice}")
        print(f"va: {said}{files}", file=sys.stderr)
    else:
        invocation.show(reply, printable(reply["message"]))
    return 1 if advice else 0


def worktrees(invocation: Invocation) -> None:
    args = invocation.args
    if (args.names or args.discard_ignored) and not args.remove:
        raise VaError("a NAME and --discard-ignored go with --remove")
    call = invocation.ensure_daemon().call
    if args.remove:
        body = {"names": args.names or None, "discard_ignored": args.discard_ignored}
        found = call(list[WorktreeInfo], "POST", "/worktrees/remove", body, timeout=None)
        invocation.show(found, "\n".join(printable(_outcome(each)) for each in found) or _NONE)
    else:
        found = call(list[WorktreeInfo], "GET", "/worktrees", timeout=None)
        header = ("NAME", "STATE", "COMMITS", "UNCOMMITTED", "BRANCH", "DIRECTORY")
        invocation.show(found, table(header, map(_row, found)) if found else _NONE)


def _row(found: WorktreeInfo) -> tuple[object, ...]:
    counts = (
        None if each is None else len(each)
        for each in (found.get("commits"), found.get("uncommitted"))
    )
    return found["name"], _state(found), *counts, found.get("branch"), found["worktree"]


def _state(found: WorktreeInfo) -> str:
    if found["in_use"]:
        return "in use"
    if found.get("unfinished"):
        return "unfinished"
    return "unreadable" if "git_error" in found else "unused"


def _outcome(found: WorktreeInfo) -> str:
    if not found["worktree_removed"]:
        reason = found["kept_because"] or ""
        advice = "; --discard-ignored deletes those" if "holds the ignored" in reason else ""
        return f"Kept {found['worktree']}: {reason}{advice}"
    if found.get("branch_removed"):
        return f"Removed {found['name']} and its branch"
    work = f"; its commits are on {found['branch']}" if found.get("commits") else ""
    return f"Removed {found['name']}{work}"
