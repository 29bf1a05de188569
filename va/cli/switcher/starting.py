"""Starting a session from the switcher."""

import asyncio
import os
from typing import Any

from prompt_toolkit.completion import PathCompleter

from va.cli.attach.console import window_size
from va.cli.sessions.wording import short_path
from va.cli.switcher.calls import Calls
from va.cli.switcher.prompts import Prompts
from va.core.checkout import find_checkout
from va.core.paths import user_path
from va.core.text import printable
from va.protocol.launch import AgentList, LaunchOptions
from va.protocol.models import DIRECT, SHELL_TOOL, SessionInfo
from va.protocol.providers import ProfileSummary
from va.protocol.terminal import DEFAULT_SIZE

_START_SECONDS = 90


async def start_session(prompts: Prompts, call: Calls, near: SessionInfo | None) -> SessionInfo:
    """Asks what to run, where and under which name. Enter takes each default."""
    body = await _what_to_run(prompts, call)
    folders = PathCompleter(only_directories=True, expanduser=True)
    here = near["project"] if near else os.getcwd()
    body["project_path"] = str(user_path(await prompts.ask("Directory", short_path(here), folders)))
    body["name"] = await prompts.ask("Name (optional)") or None
    if await asyncio.to_thread(find_checkout, body["project_path"]):
        places = {"here": "Here, in this checkout", "worktree": "Worktree, on a new branch"}
        body["worktree"] = await prompts.choose("Work", places, "here") == "worktree"
    body |= (window_size() or DEFAULT_SIZE)._asdict()
    path = "/sessions?await_viewer=1"
    session = await call(SessionInfo, "POST", path, body, timeout=_START_SECONDS)
    for note in session.get("notes", [])[1:]:  # the first says only that there is a worktree
        await prompts.choose(printable(note), {"ok": "OK"})
    return session


async def _what_to_run(prompts: Prompts, call: Calls) -> dict[str, Any]:
    listed = await call(AgentList, "GET", "/agents")
    agents = [each for each in listed["agents"] if each["installed"] and not each["desktop_only"]]
    tools = {agent["id"]: agent["name"] for agent in agents} | {SHELL_TOOL: "Shell"}
    tool = await prompts.choose("Start", tools, listed["default_agent"])
    if tool == SHELL_TOOL:
        return {"tool": tool}
    providers = {
        profile["id"]: profile["label"]
        for profile in await call(list[ProfileSummary], "GET", "/profiles")
        if any(target["id"] == tool for target in profile["launch_targets"])
    }
    preferred = (await call(LaunchOptions, "GET", "/launch/options"))["preferred_providers"]
    if providers or preferred.get(tool, DIRECT) != DIRECT:
        choices = {DIRECT: "Its own account"} | providers
        if (provider := await prompts.choose("Provider", choices, preferred.get(tool))) != DIRECT:
            return {"profile_id": provider, "launch_target": tool}
    return {"tool": tool}
