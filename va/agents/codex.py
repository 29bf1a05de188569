"""Codex. `-c` beats its config.toml."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from va.agents.base import (
    ASSUMED_CONTEXT_WINDOW,
    Adapter,
    Equipment,
    RenderContext,
    Rendering,
    header_variables,
    with_repository,
)
from va.agents.conversation import Conversation, as_title
from va.agents.lines import Segment, from_lines
from va.agents.mcp_config import NAME, Entry, NameTaken
from va.agents.parts import Said
from va.agents.state_rules import (
    KEY_HINT,
    REPORTS,
    REPORTS_QUESTION,
    StateRule,
    StateRules,
    near_end,
)
from va.agents.store import (
    Database,
    Env,
    TitleFile,
    TranscriptFolder,
    TranscriptSummary,
    at,
    first_prompt,
    home,
    select,
    timestamp,
)
from va.agents.transcript import Record, Transcript
from va.core import toml
from va.core.errors import Conflict, VaError
from va.core.files import read_text
from va.protocol.terminal import PROVIDER_NAME

if TYPE_CHECKING:
    import psutil

    from va.agents.wiring import ModelServer
    from va.providers.profile import ApiType

# Not OPENAI_API_KEY, which ~/.codex/.env would replace and the project's own code may need.
_KEY_VARIABLE = "VIBEAROUND_CODEX_API_KEY"
# After a rewind, the name also holds the id of the new file.
_ROLLOUT = re.compile(r"rollout-.*-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl$")
_FOLDERS = ("sessions", "archived_sessions")
_TITLES_BYTES = 4 * 1024 * 1024
DESKTOP_MARK = "# VIBEAROUND-CODEX-DESKTOP"  # on va's edits to config.toml for Codex Desktop

Value = str | int | bool | dict[str, str]


def render(server: ModelServer, context: RenderContext) -> Rendering:
    header_names, env = header_variables(server)
    provider = provider_table(server) | {"env_key": _KEY_VARIABLE}
    if header_names:
        provider["env_http_headers"] = header_names
    settings = root_settings(server, PROVIDER_NAME)
    settings |= {f"model_providers.{PROVIDER_NAME}.{key}": item for key, item in provider.items()}
    args = [arg for key, item in settings.items() for arg in ("-c", f"{key}={toml_value(item)}")]
    return Rendering(env | {_KEY_VARIABLE: server.key}, args)


def root_settings(server: ModelServer, provider_name: str) -> dict[str, Value]:
    settings: dict[str, Value] = {
        "model": server.model.id,
        "model_provider": provider_name,
        "model_reasoning_effort": server.wiring.route.reasoning_effort or "medium",
    }
    # Codex knows the windows of OpenAI's models alone.
    if server.model.context_window or not server.model.id.startswith("gpt-"):
        settings["model_context_window"] = server.model.context_window or ASSUMED_CONTEXT_WINDOW
    if not server.model.web_search:
        settings["web_search"] = "disabled"
    return settings


def provider_table(server: ModelServer) -> dict[str, Value]:
    return {
        # Codex takes the name "OpenAI" as a promise of that server's private features.
        "name": f"va {server.wiring.route.profile_id}",
        "base_url": server.base_url,
        "wire_api": "responses",
        "supports_websockets": False,
    }


def toml_value(value: Value) -> str:
    """On one line. JSON spells printable text, whole numbers and booleans as TOML does."""
    if isinstance(value, dict):
        pairs = (f"{toml_value(key)}={toml_value(item)}" for key, item in value.items())
        return f"{{{','.join(pairs)}}}"
    return json.dumps(value, ensure_ascii=False)


def config_file(environ: Env) -> Path:
    return _home(environ) / "config.toml"


def _preferred_target(provider: str) -> ApiType | None:
    """Other vendors' Responses APIs refuse or ignore Codex's namespaced tools.

    Translation to Chat flattens them. A custom server is trusted to take them.
    """
    return None if provider in ("openai", "azure", "custom") else "openai-chat"


def _check_own_account(env: Env) -> None:
    """The CLI reads the config.toml that va edited to put Codex Desktop on a provider profile."""
    path = config_file(env)
    with contextlib.suppress(OSError):
        if path.is_file() and DESKTOP_MARK.encode() in path.read_bytes():
            raise Conflict(
                f"{path} leads to the provider profile of codex-desktop, not to your own account; "
                "name a provider, or undo that with `va launch codex-desktop --provider direct`"
            )


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    """Codex needs no approval for the harmless tools, since their annotations say what they are."""
    launch.args += ["-c", "mcp_optional_startup_grace_ms=15000"]  # the first turn waits for it
    launch.args += ["-c", f"mcp_servers.{NAME}={{{', '.join(toml.assignments(entry))}}}"]
    return True


def _check_own_servers(launch: Equipment) -> None:
    """Codex merges servers of one name key by key, and refuses to start if their kinds differ."""
    path, settings = config_file(launch.environ), {}
    with contextlib.suppress(VaError):  # Codex itself reports a broken file
        settings = toml.parse(read_text(path) or "")
    match settings.get("mcp_servers"):
        case {"vibearound": {"url": _} | {"command": _}}:
            raise NameTaken(path)


def _home(env: Env) -> Path:
    return home(env, "CODEX_HOME", ".codex")


def _own_settings(env: Env) -> dict[str, Any]:
    path = config_file(env)
    return toml.parse(read_text(path) or "", path)


def _trust_level(settings: Mapping[str, Any], folder: Path) -> object:
    """That of the folder, or its checkout, or the repository that this is a worktree of."""
    places = with_repository(folder)
    if (link := Path(places[-1], ".git")).is_file():
        git_dir = link.parent / (read_text(link) or "").removeprefix("gitdir:").strip()
        if git_dir.parent.name == "worktrees":
            places.append(str(git_dir.resolve().parents[2]))
    return next(filter(None, (at(settings, "projects", p, "trust_level") for p in places)), None)


def _check_hosted(env: Env, folder: Path) -> None:
    """None of its adapter's modes asks before a command that only reads."""
    settings = _own_settings(env)
    if _trust_level(settings, folder) == "untrusted":
        setting = f"marks {folder} as untrusted"
    elif settings.get("approval_policy") == "untrusted":
        setting = 'sets approval_policy = "untrusted"'
    else:
        return
    raise VaError(
        f"{_home(env) / 'config.toml'} {setting}, so Codex asks before each command; "
        "when hosted it would not, so run it in a terminal session"
    )


def _hosted_mode(env: Env, args: Sequence[str], mode: str) -> str:
    """Its adapter follows the user's permission profile, but not their sandbox or approvals."""
    is_chosen = mode == env.get("INITIAL_AGENT_MODE") or mode.startswith("permission-profile:")
    return mode if is_chosen else "read-only"


def _transcripts(env: Env) -> list[TranscriptFolder]:
    root = _home(env)
    return [
        TranscriptFolder(root / "sessions", "**/*.jsonl", _read_transcript),
        TranscriptFolder(root / "archived_sessions", "*.jsonl", _read_transcript, archived=True),
    ]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    meta = transcript.first().get("payload")
    if not isinstance(meta, dict) or at(meta, "source", "subagent"):
        return None
    prompts = (
        at(record, "payload", "content")
        for record in transcript.head(b'"user"')
        if at(record, "payload", "role") == "user"
    )
    return TranscriptSummary(
        meta.get("id"),
        meta.get("cwd", ""),
        first_prompt(prompts),
        meta.get("timestamp"),
        meta.get("model_provider") == PROVIDER_NAME,
    )


def _database(env: Env) -> Database:
    return Database(home(env, "CODEX_SQLITE_HOME", str(_home(env))) / "state_5.sqlite", _read_rows)


def _read_rows(database: sqlite3.Connection, path: str) -> Iterator[Conversation]:
    optional = "name source model_provider created_at created_at_ms updated_at_ms rollout_path"
    for row in select(database, "threads", "id cwd title updated_at", f"archived {optional}"):
        transcript = str(row["rollout_path"] or path)
        if "subagent" not in str(row["source"]) and os.path.exists(transcript):
            yield Conversation(
                "codex",
                str(row["id"]),
                str(row["cwd"]),
                as_title(row["name"] or row["title"]),
                timestamp(row["updated_at_ms"]) / 1000 or timestamp(row["updated_at"]),
                timestamp(row["created_at_ms"]) / 1000 or timestamp(row["created_at"]) or None,
                transcript,
                archived=bool(row["archived"]),
                on_profile=row["model_provider"] == PROVIDER_NAME,
            )


def _read_titles(path: Path) -> Iterator[tuple[str, str]]:
    with path.open("rb") as file:
        lines = Transcript(file, str(path), path.stat().st_size).tail(_TITLES_BYTES).splitlines()
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError, LookupError, TypeError):
            record = json.loads(line)
            yield str(record["id"]), as_title(record["thread_name"])


def _open_conversations(process: psutil.Process) -> set[str]:
    # npm's command is a script that starts the real one.
    family = [process, *(each for each in process.children() if "codex" in each.name())]
    paths = (file.path for each in family for file in each.open_files())
    return {match[1] for match in map(_ROLLOUT.search, paths) if match}


def _conversation_of_call(meta: Mapping[str, Any]) -> str | None:
    sent = meta.get("threadId"), at(meta.get("x-codex-turn-metadata"), "thread_id")
    return next((item for item in sent if item and isinstance(item, str)), None)


def _said_in(record: Record) -> Iterator[Said]:
    item = record.get("payload") if record.get("type") == "response_item" else None
    call_id = at(item, "call_id")
    match at(item, "type"), at(item, "role"):
        case "message", "user":
            yield Said("prompt", at(item, "content"))
        case "message", "assistant":
            yield Said("text", at(item, "content"))
        case "reasoning", _:
            yield Said("reasoning", at(item, "summary") or at(item, "content"))
        case "function_call" | "custom_tool_call", _:
            arguments = at(item, "arguments") or at(item, "input")
            yield Said("tool_call", arguments, call_id, at(item, "name"))
        case "function_call_output" | "custom_tool_call_output", _:
            yield Said("tool_result", at(item, "output"), call_id)


def _earlier_segments(path: str) -> Sequence[Segment]:
    """A rewind or a fork begins a new file, which names how much of an older one comes first."""
    if not all(os.path.exists(each.path) for each in _find_earlier_segments(path)):
        _find_earlier_segments.cache_clear()  # one has been archived
    return _find_earlier_segments(path)


@functools.lru_cache(maxsize=64)
def _find_earlier_segments(path: str) -> tuple[Segment, ...]:
    folders = [each for each in Path(path).parents if each.name in _FOLDERS][:1]
    roots = [each.with_name(name) for each in folders for name in _FOLDERS]
    segments: list[Segment] = []
    while True:
        with open(path, "rb") as file:
            base = at(Transcript(file, path, 0).first(), "payload", "history_base")
        id, size = at(base, "thread_id"), at(base, "end_byte_offset")
        if not (isinstance(size, int) and re.fullmatch("[0-9a-f-]{36}", str(id))):
            return tuple(segments)
        path = next((str(each) for root in roots for each in root.rglob(f"*{id}.jsonl")), "")
        if not path or any(path == each.path for each in segments):
            return tuple(segments)
        segments.insert(0, Segment(path, max(0, min(size, os.stat(path).st_size))))


def _turn_ending(record: Record) -> str | None:
    if at(record, "payload", "type") != "task_complete":
        return None
    return str(at(record, "payload", "error", "message") or "")


_STATES = StateRules(
    (
        REPORTS_QUESTION,
        StateRule("the title asks for action", "blocked", title=r"^\[ . \] Action Required"),
        StateRule(
            "a dialog's keys are in place of the footer", "blocked", screen=near_end(KEY_HINT, 1)
        ),
        StateRule(
            "it reports an error, and shows it",
            "failed",
            report="error",
            screen=r"^■ (?P<reason>.+(?:\n.+)*)\n+› .*(?:\n(?!›).*)*\Z",
        ),
        *REPORTS,
        # For a version that reports nothing. Before its trust question, it has set no title.
        StateRule(
            "the status line offers Esc", "working", screen=near_end("esc to interrupt\\)", 8)
        ),
        StateRule("the prompt box shows", "ready", title=".", screen=near_end("^› ", 8)),
    ),
    # After a key, it reports a question a second before it draws it.
    box=near_end(r"esc to interrupt\).*\n(?:.*\n){0,6}› (?!\d+\. )", 8),
    above_question=r"^\S.*\n(?:\n* {4}.*\n)*",
    retrying=near_end(r"^. Reconnecting.*\n(?:.*\n)?? +└ (?P<reason>.+(?:\n {4}.+)*)", 8),
    headless="e|exec|review",
)

ADAPTER = Adapter(
    render=render,
    preferred_target=_preferred_target,
    check_own_account=_check_own_account,
    give_tools=_give_tools,
    check_name=_check_own_servers,
    transcripts=_transcripts,
    read_parts=from_lines(_said_in, earlier_segments=_earlier_segments),
    turn_ending=_turn_ending,
    database=_database,
    titles=lambda env: TitleFile(_home(env) / "session_index.jsonl", _read_titles),
    open_conversations=_open_conversations,
    conversation_of_call=_conversation_of_call,
    states=_STATES,
    trusts=lambda env, folder: _trust_level(_own_settings(env), folder) == "trusted",
    check_hosted=_check_hosted,
    hosted_mode=_hosted_mode,
)
