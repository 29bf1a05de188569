"""`va bridge`: recent model calls, and the keys that launched agents hold."""

import time
from typing import Any
from urllib.parse import urlencode

from va.cli.addressing import SHORT_ID
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands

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
    revocation.add_argument("launch", metavar="ID", help="the launch id, or its start")


def show_log(call: Invocation) -> None:
    query = urlencode({"limit": call.args.limit, "launch": call.args.launch.lower()})
    calls = call.endpoint.request("GET", f"/bridge/log?{query}")
    call.show(calls, table(_LOG_HEADER, map(_log_row, calls)) if calls else "No bridge calls.")


def _log_row(entry: dict[str, Any]) -> list[object]:
    counts: list[object] = [None] * 3
    if tokens := entry["tokens"]:
        prompt = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
        counts = [prompt, tokens["cache_read"], tokens["output"]]
    action = "" if entry["action"] == "generate" else f" ({entry['action']})"
    return [
        _local_time(entry["started_at"]),
        entry["launch_id"] and entry["launch_id"][:SHORT_ID],
        entry["agent"],
        entry["profile"],
        (entry["upstream_model"] or "-") + action,
        entry["status"] or entry["state"],
        *(None if ms is None else f"{ms} ms" for ms in (entry["first_byte_ms"], entry["total_ms"])),
        *counts,
    ]


def show_keys(call: Invocation) -> None:
    from va.providers.keys import list_launches

    launches = list_launches()
    rows = [
        (each.launch_id[:SHORT_ID], each.agent, each.profile_id, _local_time(each.created_at))
        for each in launches
    ]
    text = table(("LAUNCH", "AGENT", "PROFILE", "CREATED"), rows) if rows else "No bridge keys."
    call.show([launch.model_dump() for launch in launches], text)


def revoke(call: Invocation) -> None:
    """Edits the data directory, so it also works while the daemon is down."""
    from va.providers.keys import revoke_launch

    launch = revoke_launch(call.args.launch)
    call.done(f"Revoked the key of launch {launch.launch_id}.", launch.model_dump())


def _local_time(seconds: float) -> str:
    return time.strftime("%m-%d %H:%M:%S", time.localtime(seconds))
