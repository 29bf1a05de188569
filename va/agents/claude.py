"""Claude Code. `env` in its settings beats the environment, and `--settings` beats both."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from va.agents.base import (
    ASSUMED_CONTEXT_WINDOW,
    Adapter,
    Equipment,
    RenderContext,
    Rendering,
    read_settings,
    with_repository,
)
from va.agents.lines import Branching, Link, from_lines
from va.agents.mcp_config import HARMLESS_TOOLS, NAME, Entry, NameTaken, check_name_is_free
from va.agents.parts import Said, said_in_blocks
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
    latest_value,
    objects,
    stem,
    texts,
    typed_prompt,
)
from va.agents.transcript import Record, Transcript
from va.core.errors import VaError
from va.core.files import read_json_object
from va.core.paths import data_dir
from va.core.registry import find_agent

if TYPE_CHECKING:
    from va.agents.wiring import ModelServer

# Each of these would send a request elsewhere, or add the user's own credentials to it.
_BLANKED = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_VERTEX",
)
_NOT_TYPED = re.compile(r"</?pasted_content\b[^>]*>|\A\[Request interrupted by user.*")
_TIERS = ("fable", "opus", "sonnet", "haiku")
# Claude Code asks about va's entry in .mcp.json, even when a flag gives the same server.
_SKIP_PROJECT_ENTRY = {"disabledMcpjsonServers": [NAME]}


def render(server: ModelServer, context: RenderContext) -> Rendering:
    if context.has_flag("--settings"):
        raise VaError("Claude Code reads only one --settings, and the provider profile needs it")
    model = server.model
    env = dict.fromkeys(_BLANKED, "") | {
        "ANTHROPIC_BASE_URL": server.root_url(),
        "ANTHROPIC_AUTH_TOKEN": server.key,
        "ANTHROPIC_MODEL": model.id,
    }
    for tier in _TIERS:
        match = server.model_for(f"claude-{tier}", "claude")
        env[f"ANTHROPIC_DEFAULT_{tier.upper()}_MODEL"] = match.id if match else ""
    if server.wiring.bridged:
        env["CLAUDE_CODE_ENABLE_GATEWAY_MODEL_DISCOVERY"] = "1"
    if not model.id.startswith("claude-"):
        env["ANTHROPIC_CUSTOM_MODEL_OPTION"] = model.id
        env["ANTHROPIC_CUSTOM_MODEL_OPTION_NAME"] = model.label
        env["ANTHROPIC_CUSTOM_MODEL_OPTION_DESCRIPTION"] = server.wiring.route.profile_id
    window = model.context_window
    if server.wiring.route.api_type != "anthropic" or not model.upstream_id.startswith("claude-"):
        # Deferred tools and the beta fields need Anthropic's own servers.
        env["ENABLE_TOOL_SEARCH"] = "false"
        env["CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"] = "1"
        env["CLAUDE_CODE_ATTRIBUTION_HEADER"] = "0"
        window = window or ASSUMED_CONTEXT_WINDOW
    if window:
        env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = env["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(window)

    # As a header, the key raises none of the questions that ANTHROPIC_API_KEY does.
    headers = {} if server.wiring.bridged else {"x-api-key": server.key} | server.headers
    lines = "\n".join(f"{name}: {value}" for name, value in headers.items())
    settings: dict[str, object] = {
        "env": env | {"ANTHROPIC_CUSTOM_HEADERS": lines},
        "apiKeyHelper": "",
    }
    if server.wiring.route.api_type != "anthropic" and not model.web_search:
        settings["permissions"] = {"deny": ["WebSearch"]}  # it is the provider that would search
    if _name_is_free(context.workspace):
        settings |= _SKIP_PROJECT_ENTRY
    path = context.overlay(".json")
    return Rendering(env, ["--settings", str(path)], {path: json.dumps(settings, indent=2)})


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    if launch.has_flag("--strict-mcp-config"):  # the user has named all the servers they want
        return True
    # Joined with "=", or these would swallow a prompt. The user's ask and deny rules beat them.
    launch.args += [
        f"--mcp-config={json.dumps({'mcpServers': {NAME: entry}})}",
        f"--allowedTools={','.join(f'mcp__{NAME}__{tool}' for tool in HARMLESS_TOOLS)}",
    ]
    if not launch.has_flag("--settings"):  # only the last one counts
        launch.args.append(f"--settings={json.dumps(_SKIP_PROJECT_ENTRY)}")
    return True


def _give_skills(launch: Equipment, skills: dict[str, str]) -> bool:
    plugin = {f"skills/{name}": text for name, text in skills.items()}
    plugin[".claude-plugin/plugin.json"] = json.dumps({"name": "va"})
    launch.args.append(f"--plugin-dir={launch.folder(plugin)}")
    return True


def _has_users_settings(launch: Equipment) -> bool:
    """Whether the user gave --settings. A provider profile's file is in va's data directory."""
    following = dict(zip(launch.own_args, launch.own_args[1:], strict=False))
    is_profiles = Path(following.get("--settings", "")).is_relative_to(data_dir())
    return launch.has_flag("--settings") and not is_profiles


def _name_is_free(workspace: Path) -> bool:
    config = find_agent("claude").mcp
    assert config is not None
    try:
        check_name_is_free(workspace, config)
    except NameTaken:
        return False
    return True


def _home(env: Env) -> Path:
    return home(env, "CLAUDE_CONFIG_DIR", ".claude")


def _trusts(env: Env, folder: Path) -> bool:
    projects = at(read_json_object(home(env, "CLAUDE_CONFIG_DIR") / ".claude.json"), "projects")
    return any(
        at(projects, each, "hasTrustDialogAccepted") is True for each in with_repository(folder)
    )


def _hosted_mode(env: Env, args: Sequence[str], mode: str) -> str:
    """Its adapter knows nothing of the flags, and may loosen the mode that the user chose.

    It resumes in a transcript's last mode, and accepts edits if the model has no auto mode.
    """
    if "--dangerously-skip-permissions" in args:
        return "bypassPermissions"
    words = [part for arg in args for part in arg.split("=", 1)]
    chosen = dict(itertools.pairwise(words)).get("--permission-mode")
    if chosen in ("auto", "manual"):
        return mode if mode == chosen else "default"
    if not chosen and mode in ("acceptEdits", "bypassPermissions"):
        own = at(read_settings(_home(env) / "settings.json"), "permissions", "defaultMode")
        return own if own in (mode, "plan", "dontAsk") else "default"
    return chosen or mode


def _transcripts(env: Env) -> list[TranscriptFolder]:
    return [TranscriptFolder(_home(env) / "projects", "*/*.jsonl", _read_transcript)]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    workspace = started = prompt = None
    for record in transcript.head(b'"cwd"'):
        if record.get("isSidechain"):
            return None  # a subagent's
        workspace, started = workspace or record.get("cwd"), started or record.get("timestamp")
        typed = record.get("type") == "user" and not record.get("isMeta")
        if typed and (prompt := typed_prompt(_as_typed(at(record, "message", "content")))):
            break
    title = latest_value(transcript, "customTitle") or latest_value(transcript, "aiTitle") or prompt
    route = next(transcript.latest(b'"api-request-route"'), {})
    on_profile = route.get("provider") == "customEndpoint" if route else None
    return (
        TranscriptSummary(stem(transcript), workspace, title, started, on_profile)
        if workspace
        else None
    )


def _said_in(record: Record) -> Iterator[Said]:
    if any(map(record.get, ("isSidechain", "isMeta", "isCompactSummary", "isApiErrorMessage"))):
        return
    content = at(record, "message", "content")
    if record.get("type") == "assistant":
        yield from said_in_blocks(content)
    elif record.get("type") == "user":
        for block in objects(content):
            if block.get("type") == "tool_result":
                call_id, failed = block.get("tool_use_id"), block.get("is_error")
                yield Said("tool_result", block.get("content"), call_id, failed=failed)
        yield Said("prompt", _as_typed(content))
    elif _is_typed_during_turn(attachment := record.get("attachment")):
        yield Said("prompt", _as_typed(at(attachment, "prompt")))


def _is_typed_during_turn(attachment: object) -> bool:
    """Tasks and other agents send their news through the same queue."""
    is_prompt = (at(attachment, "type"), at(attachment, "commandMode")) == (
        "queued_command",
        "prompt",
    )
    is_users = at(attachment, "origin", "kind") in (None, "human") and not at(attachment, "isMeta")
    return is_prompt and is_users


def _link_of(record: Record) -> Link | None:
    """A tool's result names its own call, and a compaction names nothing."""
    blocks = objects(at(record, "message", "content"))
    is_result = any(block.get("type") == "tool_result" for block in blocks)
    is_compaction = record.get("subtype") == "compact_boundary" or record.get("isCompactSummary")
    if "parentUuid" not in record or record.get("isSidechain") or is_result or is_compaction:
        return None
    return Link(record["parentUuid"], only_over_a_prompt=True)


def _as_typed(content: object) -> list[Record]:
    return [{"text": _NOT_TYPED.sub("", text).strip()} for text in texts(content)]


_BOX = r"^─{8}.*\n[❯!](?:\s.*)?\n(?:.*\n)*?─{8}"
# The line that closes a turn, which may wrap. Anything said since would begin at the left edge.
_LEFT_SHELLS = r"^✻ \S+ for (?:.*\n  )?.*·\s+\d+\s+shells?\s+still\s+running\n(?:(?: .*)?\n)*"
_STATES = StateRules(
    (
        REPORTS_QUESTION,
        SHOWS_DIALOG,
        # It reports work for as long as a dev server runs, but has answered and takes a prompt.
        StateRule("its turn left only shells running", "ready", screen=_LEFT_SHELLS + _BOX),
        *REPORTS,
        # For a version that reports nothing.
        StateRule(
            "the footer offers Esc", "working", screen=near_end(r"^─.*\n.*esc to interrupt", 2)
        ),
        StateRule("the prompt box shows", "ready", screen=_BOX),
    ),
    box=_BOX,
    above_question=r"^[─▔]{8}.*\n",
    retrying=near_end(r"^[^\w\s●⏺] (?P<reason>.+?) ·\s+[Rr]etrying", 10),
    has_unnumbered_lists=True,
    headless="-p|--print",
)

ADAPTER = Adapter(
    render=render,
    give_tools=_give_tools,
    give_skills=_give_skills,
    asks_about_files=_has_users_settings,
    transcripts=_transcripts,
    read_parts=from_lines(_said_in, Branching("uuid", _link_of, "parentUuid")),
    process_notes=lambda env: _home(env) / "sessions",
    states=_STATES,
    trusts=_trusts,
    hosted_mode=_hosted_mode,
)
