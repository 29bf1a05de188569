"""GitHub Copilot CLI. Variables point it at a provider, and it then needs no GitHub login.

It is never given Chat Completions: after a resume it adds a key of its own to a message there,
which strict providers refuse.
"""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from va.agents.base import (
    Adapter,
    Equipment,
    RenderContext,
    Rendering,
    output_tokens,
    read_settings,
)
from va.agents.lines import from_lines
from va.agents.mcp_config import HARMLESS_TOOLS, NAME, Entry
from va.agents.parts import Said
from va.agents.state_rules import (
    REPORTS,
    REPORTS_QUESTION,
    SHOWS_DIALOG,
    StateRule,
    StateRules,
)
from va.agents.store import (
    Env,
    TranscriptFolder,
    TranscriptSummary,
    at,
    first_prompt,
    home,
    objects,
)
from va.agents.transcript import Record, Transcript

if TYPE_CHECKING:
    import psutil

    from va.agents.wiring import ModelServer

# Each is blanked unless va sets it: the user's value would beat va's, or reach the wrong provider.
_PROVIDER_VARIABLES = (
    *("API_KEY_COMMAND", "BEARER_TOKEN", "GHES_HOST", "GHES_TOKEN", "TRANSPORT"),
    *("MODEL_ID", "MODEL_LIMITS_ID", "WIRE_MODEL", "MAX_PROMPT_TOKENS", "MAX_OUTPUT_TOKENS"),
)
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")  # it refuses any other
_SKILLS_VARIABLE = "COPILOT_SKILLS_DIRS"
_HELD_FILE = re.compile(r"([0-9a-f-]{36})[/\\]inuse\.\d+\.hold$")
_GIVEN_NAME = re.compile(r"^name: (['\"]?)(.*)\1\nuser_named: true$", re.MULTILINE)
_PLAN_MODE = "https://agentclientprotocol.com/protocol/session-modes#plan"


def render(server: ModelServer, context: RenderContext) -> Rendering:
    client_type, effort = server.wiring.client_type, server.wiring.route.reasoning_effort
    provider = dict.fromkeys(_PROVIDER_VARIABLES, "") | {
        "TYPE": "anthropic" if client_type == "anthropic" else "openai",
        "WIRE_API": "completions" if client_type == "anthropic" else "responses",
        "BASE_URL": server.root_url() if client_type == "anthropic" else server.base_url,
        "API_KEY": server.key,
        "HEADERS": "\n".join(f"{name}: {value}" for name, value in server.headers.items()),
    }
    if window := server.model.context_window:
        provider["MAX_PROMPT_TOKENS"] = str(window - output_tokens(window))
        provider["MAX_OUTPUT_TOKENS"] = str(output_tokens(window))
    env = {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
    # A file of providers that the user has named would beat the variables.
    no_providers = context.overlay(".json")
    env |= {"COPILOT_PROVIDERS_CONFIG": str(no_providers), "COPILOT_MODEL": server.model.id}
    args = context.model_flag(server.model.id)  # a resumed conversation has a model of its own
    if effort in _EFFORTS:
        args.append(f"--reasoning-effort={effort}")
    return Rendering(env, args, {no_providers: "{}"})


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    # Both flags add to the user's own, and a denial beats them.
    launch.args += [f"--allow-tool={NAME}({tool})" for tool in HARMLESS_TOOLS]
    launch.args.append(f"--additional-mcp-config={json.dumps({'mcpServers': {NAME: entry}})}")
    return True


def _give_skills(launch: Equipment, skills: dict[str, str]) -> bool:
    folders = launch.variable(_SKILLS_VARIABLE), str(launch.folder(skills))
    launch.env[_SKILLS_VARIABLE] = ",".join(filter(None, folders))
    return True


def _trusts(env: Env, folder: Path) -> bool:
    config = read_settings(home(env, "COPILOT_HOME", ".copilot") / "config.json")
    trusted = config.get("trustedFolders")
    return isinstance(trusted, list) and any(
        str(each) in trusted for each in (folder, *folder.parents)
    )


def _hosted_mode(env: Env, args: Sequence[str], mode: str) -> str:
    """Over ACP it ignores a flag or a setting that asks for plan mode."""
    words = [part for arg in args for part in arg.split("=", 1)]
    chosen = "plan" if "--plan" in args else dict(itertools.pairwise(words)).get("--mode")
    root = home(env, "COPILOT_HOME", ".copilot")
    own = read_settings(root / "config.json") | read_settings(root / "settings.json")
    return _PLAN_MODE if (chosen or own.get("defaultMode")) == "plan" else mode


def _transcripts(env: Env) -> list[TranscriptFolder]:
    root = home(env, "COPILOT_HOME", ".copilot") / "session-state"
    return [TranscriptFolder(root, "*/events.jsonl", _read_transcript)]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    start = transcript.first()
    if start.get("type") != "session.start":
        return None
    prompts = (at(record, "data", "content") for record in transcript.head(b'"user.message"'))
    calls = (at(record, "data", "usage") for record in transcript.latest(b'"session.usage_record"'))
    on_profile = at(next(calls, None), "isByok")  # "bring your own key": any provider but GitHub
    return TranscriptSummary(
        at(start, "data", "sessionId"),
        at(start, "data", "context", "cwd") or "",
        _given_name(Path(transcript.path).with_name("workspace.yaml")) or first_prompt(prompts),
        at(start, "data", "startTime"),
        on_profile if isinstance(on_profile, bool) else None,
    )


def _given_name(path: Path) -> str | None:
    """The name from `--name` or `/rename`."""
    found = _GIVEN_NAME.search(path.read_text("utf-8", "replace")) if path.is_file() else None
    return found[2].replace("''", "'") if found else None


def _open_conversations(process: psutil.Process) -> set[str]:
    # npm's command is a script that starts the real one.
    paths = (file.path for each in (process, *process.children()) for file in each.open_files())
    return {match[1] for match in map(_HELD_FILE.search, paths) if match}


def _said_in(record: Record) -> Iterator[Said]:
    data = record.get("data")
    match None if record.get("agentId") else record.get("type"):  # a subagent's have an id
        case "user.message" if at(data, "source") in (None, "user"):
            yield Said("prompt", at(data, "content"))
        case "assistant.message":
            yield Said("reasoning", at(data, "reasoningText"))
            yield Said("text", at(data, "content"))
            for call in objects(at(data, "toolRequests")):
                call_id, name = call.get("toolCallId"), call.get("name")
                yield Said("tool_call", call.get("arguments"), call_id, name)
        case "tool.execution_complete":
            output = at(data, "result", "content") or at(data, "error", "message")
            failed = not at(data, "success")
            yield Said("tool_result", output, at(data, "toolCallId"), failed=failed)


def _turn_ending(record: Record) -> str | None:
    match None if record.get("agentId") else record.get("type"):
        case "session.error":
            return str(at(record, "data", "message") or "Its turn ended in an error")
        case "assistant.message" if not at(record, "data", "toolRequests"):
            return ""
    return None


_BOX = r"^(?:╻▄+\n(?:┃.*\n)+╹▀+|─+\n❯.*\n(?:.*\n)*?─+)$"  # the second form is for NO_COLOR
# It goes on showing work for as long as a dev server runs, but has answered and takes a prompt.
_IN_TURN = r"\A(?!.* - Waiting for background shells - GitHub Copilot\Z)"
_STATES = StateRules(
    (
        REPORTS_QUESTION,
        SHOWS_DIALOG,
        *REPORTS,
        StateRule("it shows progress", "working", progress=True, title=_IN_TURN),
        StateRule(
            "the footer shows work",
            "working",
            screen=rf"{_BOX}\n(?:.*\n)?.*\besc (?:edit|int)",
            title=_IN_TURN,
        ),
        StateRule(
            "an error is the last message",
            "failed",
            screen=rf"^ ✗ (?P<reason>.+(?:\n   .+)*)\n(?:[ ┃]*\n)*(?:.*\n){{1,2}}{_BOX}",
        ),
        StateRule("the prompt box shows", "ready", screen=_BOX),
    ),
    box=_BOX,
    above_question=r"^[╭─].*\n|\A +Current +Sessions\b.*\n",  # a frame, or else its tabs
    has_unnumbered_lists=True,
    headless="-p|--prompt(=.*)?",
)

ADAPTER = Adapter(
    render=render,
    give_tools=_give_tools,
    give_skills=_give_skills,
    transcripts=_transcripts,
    read_parts=from_lines(_said_in),
    turn_ending=_turn_ending,
    open_conversations=_open_conversations,
    states=_STATES,
    trusts=_trusts,
    hosted_mode=_hosted_mode,
)
