"""Qwen Code. The user's `modelProviders` beat flags and variables; system settings beat them."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from va.agents.base import Adapter, Equipment, RenderContext, Rendering, read_settings
from va.agents.gemini import chats_in, is_trusted_in
from va.agents.lines import Branching, Link, from_lines
from va.agents.mcp_config import HARMLESS_TOOLS, NAME, Entry
from va.agents.parts import Said, function_results
from va.agents.state_rules import (
    REPORTS,
    REPORTS_QUESTION,
    SHOWS_DIALOG,
    StateRule,
    StateRules,
    near_end,
)
from va.agents.store import (
    Env,
    TranscriptFolder,
    TranscriptSummary,
    at,
    home,
    objects,
    typed_prompt,
)
from va.agents.transcript import Record, Transcript
from va.core.errors import VaError

if TYPE_CHECKING:
    from va.agents.wiring import ModelServer
    from va.providers.models import Model

_KEY_VARIABLE = "VIBEAROUND_QWEN_API_KEY"
_SETTINGS_VARIABLE = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
_DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_WAITS_VARIABLE = "QWEN_CODE_LEGACY_MCP_BLOCKING"
_SYSTEM_DIRECTORY = {
    "darwin": "/Library/Application Support/QwenCode",
    "win32": r"C:\ProgramData\qwen-code",
}.get(sys.platform, "/etc/qwen-code")


def render(server: ModelServer, context: RenderContext) -> Rendering:
    # The overlay stands in for the machine's own settings, so it carries them along.
    system, defaults = _system_files(context.environ)
    settings = read_settings(system) | {
        "modelProviders": {"openai": [_entry(server, model) for model in server.models]},
        "fastModel": "",
    }
    path = context.overlay(".json")
    env = {
        _KEY_VARIABLE: server.key,
        _SETTINGS_VARIABLE: str(path),
        _DEFAULTS_VARIABLE: str(defaults),
    }
    # For a model that the profile does not list.
    env |= {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": server.key}
    args = ["--auth-type", "openai", *context.model_flag(server.model.id)]
    return Rendering(env, args, {path: json.dumps(settings, indent=2)})


def _entry(server: ModelServer, model: Model) -> dict[str, object]:
    config: dict[str, object] = {"customHeaders": server.headers}
    config["modalities"] = {"image": model.image_input}  # or it goes by the model's name
    if model.context_window:
        config["contextWindowSize"] = model.context_window
    return {
        "id": model.id,
        "envKey": _KEY_VARIABLE,
        "baseUrl": server.base_url,
        "generationConfig": config,
    }


def _system_files(environ: Mapping[str, str]) -> tuple[Path, Path]:
    """The machine's settings, which beat the user's, and its defaults, which do not."""
    system = Path(environ.get(_SETTINGS_VARIABLE) or f"{_SYSTEM_DIRECTORY}/settings.json")
    return system, Path(environ.get(_DEFAULTS_VARIABLE) or system.with_name("system-defaults.json"))


def _may_have_other_servers(launch: Equipment) -> bool:
    root, project = home(launch.environ, "QWEN_HOME", ".qwen"), launch.workspace / ".qwen"
    if launch.has_flag("--mcp-config") or any(root.glob("extensions/*/")):
        return True
    files = root / "settings.json", project / "settings.json", launch.workspace / ".mcp.json"
    try:
        settings = map(read_settings, (*files, *_system_files(launch.environ)))
        return any(name != NAME for each in settings for name in each.get("mcpServers") or ())
    except (VaError, TypeError):
        return True


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    # With this it sends no prompt before its MCP servers are up, but one that hangs would hold it
    # for 10 minutes.
    if not (launch.variable(_WAITS_VARIABLE) or _may_have_other_servers(launch)):
        launch.env[_WAITS_VARIABLE] = "1"
    if launch.has_flag("--mcp-config"):  # it takes only one
        return False
    # In this order, or the list would swallow a prompt. The user's ask and deny rules beat it.
    launch.args += [
        f"--allowed-tools={','.join(f'mcp__{NAME}__{tool}' for tool in HARMLESS_TOOLS)}",
        f"--mcp-config={json.dumps({'mcpServers': {NAME: entry}})}",
    ]
    return True


def _give_skills(launch: Equipment, skills: dict[str, str]) -> bool:
    _, path = _system_files(launch.environ)
    defaults = read_settings(path)
    try:
        defaults.setdefault("skills", {}).setdefault("directories", []).append(
            str(launch.folder(skills))
        )
    except AttributeError:
        raise VaError(f"{path}: skills.directories should be a list") from None
    launch.env[_DEFAULTS_VARIABLE] = str(launch.file("defaults.json", json.dumps(defaults)))
    return True


def _transcripts(env: Env) -> list[TranscriptFolder]:
    root = home(env, "QWEN_RUNTIME_DIR" if env.get("QWEN_RUNTIME_DIR") else "QWEN_HOME", ".qwen")
    return [
        TranscriptFolder(root / "projects", "*/chats/*.jsonl", _read_transcript),
        chats_in(root, "session-*.json"),  # early versions kept Gemini CLI's format
    ]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    for record in transcript.head(b'"user"'):
        if record.get("type") == "user":
            names = (at(r, "systemPayload", "customTitle") for r in transcript.latest(b'"customT'))
            title = next(filter(None, names), None) or typed_prompt(at(record, "message", "parts"))
            workspace = record.get("cwd", "")
            return TranscriptSummary(
                record.get("sessionId"), workspace, title, record.get("timestamp"), None
            )
    return None


def _said_in(record: Record) -> Iterator[Said]:
    parts = at(record, "message", "parts")
    if record.get("type") == "user" and record.get("provenance", "real_user") == "real_user":
        yield Said("prompt", parts)
    elif record.get("type") == "tool_result":
        yield from function_results(parts)
    elif record.get("type") == "assistant":
        for part in objects(parts):
            if call := part.get("functionCall"):
                yield Said("tool_call", at(call, "args"), at(call, "id"), at(call, "name"))
            else:
                yield Said("reasoning" if part.get("thought") else "text", part.get("text"))


def _link_of(record: Record) -> Link | None:
    return Link(record.get("parentUuid")) if record.get("subtype") == "rewind" else None


_BOX = r"^─{8}.*\n[>!*](?: |$)"
_STATES = StateRules(
    (
        REPORTS_QUESTION,
        StateRule("the title asks for action", "blocked", title="^✳"),
        SHOWS_DIALOG,
        StateRule(
            "a framed dialog ends the screen",
            "blocked",
            screen=r"^ +[└╰]─+[┘╯]?\Z",
            without_box=True,
        ),
        *REPORTS,
        StateRule("the title shows work", "working", title="^[◐◑◒◓]"),
        # The title can be switched off.
        StateRule("the spinner turns", "working", screen=rf"esc\s+to\s+cancel\)\n{_BOX}"),
        StateRule(
            "an error is the last message",
            "failed",
            screen=rf"^  ✕ \[?(?P<reason>[^\]]+).*\n(?> {{4}}.*\n|[ █│]*\n)*+{_BOX}",
        ),
        StateRule("the prompt box shows", "ready", screen=rf"(?<!Initializing\.\.\.\n){_BOX}"),
    ),
    box=_BOX,
    above_question=r"^ {2,3}[╭┌].*\n|^(?=  \? )",
    retrying=near_end(r"^ +(?P<reason>\S.*)\n.*Retrying in \d", 10),
    headless="-p|--prompt(=.*)?",
)

ADAPTER = Adapter(
    render=render,
    give_tools=_give_tools,
    give_skills=_give_skills,
    transcripts=_transcripts,
    read_parts=from_lines(_said_in, Branching("uuid", _link_of)),
    process_notes=lambda env: home(env, "QWEN_HOME", ".qwen") / "sessions",
    states=_STATES,
    trusts=lambda env, folder: is_trusted_in(home(env, "QWEN_HOME", ".qwen"), folder),
)
