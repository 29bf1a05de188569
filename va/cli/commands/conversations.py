"""`va launch sessions`, `archive` and `unarchive`. They need no daemon."""

import argparse
import contextlib
import os
import sys
import time
from collections.abc import Callable

from va.cli.invocation import Invocation, table
from va.client.endpoint import in_url
from va.core.errors import VaError
from va.core.paths import user_path
from va.core.text import printable
from va.protocol.conversations import ConversationInfo
from va.protocol.models import SessionInfo
from va.protocol.naming import is_running


def register(add_form: Callable[[str, str], argparse.ArgumentParser]) -> None:
    form = add_form("sessions", "list the agents' own conversations, newest first")
    form.set_defaults(run=list_sessions, takes_rest=False)
    add = form.add_argument
    add("agents", nargs="*", metavar="AGENT", help="default: all")
    add("-a", "--agent", action="append", default=[], help="the same as AGENT")
    add("--workspace", action="append", dest="workspaces", metavar="DIR", help="default: all")
    add("--search", default="", metavar="WORDS", help="in what was said, or in the columns")
    add("--archived", action="store_true", help="include the archived ones")
    add("--limit", type=int, default=25, help="1 to 100 (default: 25)")
    add("--offset", type=int, default=0, help="skip this many")
    for name, summary in ("archive", "hide a conversation"), ("unarchive", "list it again"):
        form = add_form(name, summary)
        form.set_defaults(run=archive, takes_rest=False)
        form.add_argument("conversation_id", metavar="ID")
        form.add_argument("-a", "--agent", required=True, help="whose conversation it is; required")
        form.add_argument(
            "--workspace", metavar="DIR", default=argparse.SUPPRESS, help="look only in this one"
        )


def list_sessions(invocation: Invocation) -> None:
    from va.conversations.listing import MOST_LISTED, Query, list_conversations

    args = invocation.args
    if args.limit < 1:
        raise VaError("--limit must be 1 or more")
    workspaces = args.workspaces or ([args.workspace] if "workspace" in args else [])
    query = {
        "agent_ids": args.agents + args.agent,
        "workspace_paths": [_path(invocation, path) for path in workspaces],
        "include_archived": args.archived,
        "query": args.search,
        "limit": args.limit,
        "offset": args.offset,
    }
    if invocation.wants_local_daemon:  # read here, so that this shell's home variables count
        parsed = Query.parse(query, "the command line")
        found = list_conversations(os.environ, parsed, _running_sessions(invocation))
    else:
        found = invocation.endpoint.call(list[ConversationInfo], "POST", "/launch-sessions", query)
    header = ("AGENT", "ID", "UPDATED", "PROVIDER", "TITLE", "WORKSPACE")
    heading, *rows = table(header, map(_row, found)).split("\n")
    for place, entry in enumerate(found):
        if snippet := entry.get("snippet"):
            rows[place] += f"\n    {printable(snippet)}"
    invocation.show(found, "\n".join([heading, *rows]) if found else "No conversations")
    if args.limit > len(found) == MOST_LISTED:
        print(f"va: at most {MOST_LISTED} are listed; --offset shows more", file=sys.stderr)


def _row(entry: ConversationInfo) -> tuple[object, ...]:
    marks = "[active] " * entry["active"] + "[archived] " * entry["archived"]
    return (
        entry["agent_id"],
        entry["session_id"],
        time.strftime("%b %d %H:%M", time.localtime(entry["updated_at"])),
        entry.get("profile_id"),
        marks + entry["title"],
        entry["workspace"],
    )


def _running_sessions(invocation: Invocation) -> list[str]:
    with contextlib.suppress(VaError):
        sessions = invocation.endpoint.call(list[SessionInfo], "GET", "/sessions", timeout=2)
        return [each["session_id"] for each in sessions if is_running(each)]
    return []


def archive(invocation: Invocation) -> None:
    from va.conversations.archive import set_archived
    from va.conversations.listing import store_of

    args = invocation.args
    agent = store_of(args.agent)
    workspace = _path(invocation, args.workspace) if "workspace" in args else None
    if invocation.wants_local_daemon:
        set_archived(os.environ, agent, args.conversation_id, workspace, args.form == "archive")
    else:
        route = f"/agents/{agent}/launch-sessions/{in_url(args.conversation_id)}/{args.form}"
        invocation.endpoint.request("POST", route, {"workspace_path": workspace})
    invocation.done(f"{args.form.capitalize()}d {printable(args.conversation_id)}")


def _path(invocation: Invocation, text: str) -> str:
    return str(user_path(text)) if invocation.wants_local_daemon else text
