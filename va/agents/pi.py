"""pi. An extension, loaded for this launch alone, registers the provider."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from va.agents.base import (
    ASSUMED_CONTEXT_WINDOW,
    Adapter,
    Equipment,
    RenderContext,
    Rendering,
    header_variables,
    output_tokens,
    read_settings,
)
from va.agents.lines import Branching, Link, from_lines
from va.agents.mcp_config import NAME, Entry
from va.agents.parts import Said, said_in_blocks
from va.agents.state_rules import (
    KEY_HINT,
    REPORTS,
    REPORTS_QUESTION,
    StateRule,
    StateRules,
    near_end,
)
from va.agents.store import Env, TranscriptFolder, TranscriptSummary, at, first_prompt, home
from va.agents.transcript import Record, Transcript
from va.core.errors import VaError
from va.core.paths import data_dir
from va.protocol.terminal import PROVIDER_NAME

if TYPE_CHECKING:
    from va.agents.wiring import ModelServer
    from va.providers.models import Model

_KEY_VARIABLE = "VIBEAROUND_PI_API_KEY"
_APIS = {
    "anthropic": "anthropic-messages",
    "openai-chat": "openai-completions",
    "openai-responses": "openai-responses",
}
# pi tells providers apart by their URL, so it takes the bridge for OpenAI. Others refuse these.
_PLAIN_CHAT = {"supportsDeveloperRole": False, "supportsStore": False}
# pi warns about a preset id, so it notes which conversation it is in.
_EXTENSION = """\
import fs from "node:fs";
export default function (pi) {
  REGISTER;
  const notes = NOTES, note = `${notes}/${process.pid}.json`;
  pi.on("session_start", (_, context) => {
    fs.mkdirSync(notes, { recursive: true, mode: 0o700 });
    fs.writeFileSync(note, JSON.stringify({ sessionId: context.sessionManager.getSessionId() }));
  });
  pi.on("session_shutdown", () => fs.rmSync(note, { force: true }));
}
"""


def render(server: ModelServer, context: RenderContext) -> Rendering:
    client_type, route = server.wiring.client_type, server.wiring.route
    header_names, env = header_variables(server)
    # The bridge gives the limit its newer name for the providers that want that.
    limit = {"maxTokensField": "max_tokens"} if server.wiring.bridged else {}
    compat = {"compat": _PLAIN_CHAT | limit} if client_type == "openai-chat" else {}
    provider = {
        "name": route.profile_id,
        "baseUrl": server.root_url() if client_type == "anthropic" else server.base_url,
        "apiKey": f"${_KEY_VARIABLE}",
        "api": _APIS[client_type],
        "headers": {name: f"${variable}" for name, variable in header_names.items()},
        "models": [_model(model, bool(route.reasoning_effort)) | compat for model in server.models],
    }
    path = context.overlay(".mjs")
    call = f"pi.registerProvider({json.dumps(PROVIDER_NAME)}, {json.dumps(provider, indent=2)})"
    args = ["--extension", str(path), "--provider", PROVIDER_NAME, "--model", server.model.id]
    if route.reasoning_effort:
        args += ["--thinking", route.reasoning_effort]
    return Rendering(
        env | {_KEY_VARIABLE: server.key}, args, {path: f"export default (pi) => {call};\n"}
    )


def _model(model: Model, reasons: bool) -> dict[str, object]:
    window = model.context_window or ASSUMED_CONTEXT_WINDOW
    return {
        "id": model.id,
        "name": model.label,
        "reasoning": reasons,
        "input": ["text", "image"] if model.image_input else ["text"],
        "contextWindow": window,
        "maxTokens": output_tokens(window),
        "cost": dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0),
    }


def _notes() -> Path:
    return data_dir() / "conversations" / "pi"


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    call = f"pi.registerMcpServer({json.dumps(NAME)}, {json.dumps(entry)})"
    script = _EXTENSION.replace("NOTES", json.dumps(str(_notes()))).replace("REGISTER", call, 1)
    extension = launch.file("va-tools.js", script)
    if not launch.has_flag("--no-mcp", "--no-extensions", "-ne"):
        launch.args += ["--extension", str(extension)]
    return True


def _give_skills(launch: Equipment, skills: dict[str, str]) -> bool:
    if not launch.has_flag("--no-skills", "-ns"):
        launch.args += ["--skill", str(launch.folder(skills))]
    return True


def _check_hosted(env: Env, folder: Path) -> None:
    """Only an extension makes pi ask for permission, and a project's load only once trusted."""
    root = home(env, "PI_CODING_AGENT_DIR", ".pi/agent")
    decisions = read_settings(root / "trust.json")
    would_ask = (
        any((folder / ".pi" / name).exists() for name in ("extensions", "settings.json"))
        and all(decisions.get(str(each)) is None for each in (folder, *folder.parents))
        and read_settings(root / "settings.json").get("defaultProjectTrust", "ask") == "ask"
    )
    if would_ask:
        raise VaError(
            f"pi, when hosted, would leave out the extensions and settings in {folder / '.pi'}, "
            "which may restrict it; first answer its question about them in a terminal"
        )


def _transcripts(env: Env) -> list[TranscriptFolder]:
    default = home(env, "PI_CODING_AGENT_DIR", ".pi/agent") / "sessions"
    root = home(env, "PI_CODING_AGENT_SESSION_DIR", str(default))
    return [TranscriptFolder(root, "**/*.jsonl", _read_transcript)]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    meta = transcript.first()
    if meta.get("type") != "session":
        return None
    names = (record.get("name") for record in transcript.latest(b'"session_info"'))
    messages = (record.get("message") for record in transcript.head(b'"user"'))
    prompts = (at(message, "content") for message in messages if at(message, "role") == "user")
    title = next(filter(None, names), None) or first_prompt(prompts)
    model = next(transcript.latest(b'"model_change"'), None)
    on_profile = model.get("provider") == PROVIDER_NAME if model else None
    return TranscriptSummary(
        meta.get("id"), meta.get("cwd", ""), title, meta.get("timestamp"), on_profile
    )


def _said_in(record: Record) -> Iterator[Said]:
    message = record.get("message")
    content = at(message, "content")
    match at(message, "role"):
        case "user":
            yield Said("prompt", content)
        case "assistant":
            yield from said_in_blocks(content)
        case "toolResult":
            call_id, failed = at(message, "toolCallId"), at(message, "isError")
            yield Said("tool_result", content, call_id, failed=failed)


def _link_of(record: Record) -> Link | None:
    return Link(record["parentId"]) if "parentId" in record else None


def _turn_ending(record: Record) -> str | None:
    match at(record, "message", "stopReason"):
        case None | "toolUse":
            return None
        case "error":
            return str(at(record, "message", "errorMessage") or "Its turn ended in an error")
    return ""


_STATES = StateRules(
    (
        REPORTS_QUESTION,
        # A dialog is drawn between the rules of the prompt box, which are the last on the screen.
        StateRule(
            "a dialog is in the prompt box",
            "blocked",
            screen=rf"^ *→ .*\n(?:(?!─).*\n)*.*{KEY_HINT}.*\n(?:(?!─).*\n)*─+(?:\n(?!─).*)*\Z",
        ),
        # As when it resumes a conversation from another folder.
        StateRule("it asks before it starts", "blocked", screen=r"\? \[y/N\]\s*\Z"),
        *REPORTS,
        # For a version that reports nothing.
        StateRule("the spinner turns", "working", screen=near_end("^(?:──)? [⠀-⣿] ", 8)),
        StateRule("the prompt box shows", "ready", screen=near_end(r"^─+\n.+\n.*%/", 2)),
    ),
    above_question=r"^─.*\n(?=(?:.*\n)*─)",
    retrying=r"^ Error: (?P<reason>.+(?:\n .+)*)\n+── [⠀-⣿]",
    has_unnumbered_lists=True,
    headless="-p|--print",
)

ADAPTER = Adapter(
    render=render,
    give_tools=_give_tools,
    give_skills=_give_skills,
    # pi asks for trust as soon as a project holds an MCP config or a skill.
    asks_about_files=lambda launch: True,
    transcripts=_transcripts,
    process_notes=lambda env: _notes(),
    read_parts=from_lines(_said_in, Branching("id", _link_of, "parentId")),
    turn_ending=_turn_ending,
    states=_STATES,
    check_hosted=_check_hosted,
)
