"""`va bridge`: recent model calls and the keys of launches. Also `va session provider`."""

import re
import time
from urllib.parse import urlencode

from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.cli.sessions.addressing import add_session_argument, find_session
from va.core.errors import NotFound, VaError
from va.core.text import printable
from va.protocol.naming import SHORT_ID
from va.protocol.providers import BridgeCallInfo, SwitchedLaunch

_LOG_HEADER = (
    *("TIME", "LAUNCH", "AGENT", "PROFILE", "MODEL", "STATUS"),
    *("FIRST", "TOTAL", "IN", "CACHED", "OUT"),
)


def register(commands: Commands) -> None:
    bridge = commands.group("bridge", "inspect the model API bridge")
    log = bridge.add("log", show_log, "list recent calls")
    log.add_argument("--limit", type=int, default=50, metavar="N", help="how many (default: 50)")
    log.add_argument("--launch", default="", metavar="ID", help="only this launch's calls")
    bridge.add("keys", show_keys, "list the launches whose keys are valid")
    revocation = bridge.add("revoke", revoke, "end a launch's key")
    which = revocation.add_mutually_exclusive_group(required=True)
    which.add_argument("launch", nargs="?", metavar="ID", help="the launch id, or its start")
    which.add_argument(
        "--unused", type=float, metavar="DAYS", help="every key that made no call in that time"
    )


def register_switch(session: Commands) -> None:
    parser = session.add("provider", switch, "move a running agent to another provider profile")
    add_session_argument(parser, help="a session, or a launch id from `va bridge keys`")
    parser.add_argument("profile", metavar="PROFILE")
    parser.add_argument("--model", help="serves every call (default: the profile's models)")


def switch(invocation: Invocation) -> None:
    wanted, body = (
        invocation.args.session,
        {"profile_id": invocation.args.profile, "model": invocation.args.model},
    )
    try:
        path = f"/sessions/{find_session(invocation, wanted)['session_id']}"
    except NotFound:
        if not re.fullmatch(r"[0-9a-fA-F-]{4,36}", wanted):
            raise
        path = f"/bridge/launches/{wanted}"
    now = invocation.endpoint.call(SwitchedLaunch, "PUT", f"{path}/provider", body)
    serves = f"{now['profile_id']} ({printable(now['model'])})"
    invocation.done(f"From its next call, {now['agent']} runs on {serves}.", now)


def show_log(invocation: Invocation) -> None:
    query = urlencode({"limit": invocation.args.limit, "launch": invocation.args.launch.lower()})
    calls = invocation.endpoint.call(list[BridgeCallInfo], "GET", f"/bridge/log?{query}")
    invocation.show(
        calls, table(_LOG_HEADER, map(_log_row, calls)) if calls else "No bridge calls."
    )


def _log_row(entry: BridgeCallInfo) -> list[object]:
    counts: list[object] = [None] * 3
    if tokens := entry["tokens"]:
        prompt = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
        counts = [prompt, tokens["cache_read"], tokens["output"]]
    action = "" if entry["action"] == "generate" else f" ({entry['action']})"
    return [
        _local_time(entry["started_at"]),
        entry["launch_id"] and entry["launch_id"][:SHORT_ID],
        entry["agent"],
        f"{entry['profile']} (for {own})"
        if (own := entry.get("stands_in_for"))
        else entry["profile"],
        (entry["upstream_model"] or "-") + action,
        entry["status"] or entry["state"],
        *(None if ms is None else f"{ms} ms" for ms in (entry["first_byte_ms"], entry["total_ms"])),
        *counts,
    ]


def show_keys(invocation: Invocation) -> None:
    from va.providers.keys import list_uses

    uses = list_uses()
    rows = [
        (
            launch.launch_id[:SHORT_ID],
            launch.agent,
            launch.serving,
            *map(_local_time, (launch.created_at, used_at)),
        )
        for launch, used_at in uses
    ]
    text = table(("LAUNCH", "AGENT", "PROFILE", "CREATED", "USED"), rows)
    entries = [launch.model_dump() | {"used_at": used_at} for launch, used_at in uses]
    invocation.show(entries, text if rows else "No bridge keys.")


def revoke(invocation: Invocation) -> None:
    """Edits the data directory, so it also works while the daemon is down."""
    from va.providers.keys import list_uses, revoke_all, revoke_launch

    if (days := invocation.args.unused) is None:
        launch = revoke_launch(invocation.args.launch)
        invocation.done(f"Revoked the key of launch {launch.launch_id}.", launch.model_dump())
        return
    if not days >= 0:
        raise VaError("--unused takes a number of days, 0 or more")
    cutoff = time.time() - days * 24 * 3600
    ids = {launch.launch_id for launch, used_at in list_uses() if used_at < cutoff}
    unused = revoke_all(lambda launch: launch.launch_id in ids)
    text = f"Revoked {len(unused)} key{'' if len(unused) == 1 else 's'}."
    invocation.done(text, [launch.model_dump() for launch in unused])


def _local_time(seconds: float) -> str:
    return time.strftime("%m-%d %H:%M:%S", time.localtime(seconds))
