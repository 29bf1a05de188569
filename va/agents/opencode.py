"""opencode. OPENCODE_CONFIG_CONTENT beats the user's and the project's opencode.json."""

from __future__ import annotations

import contextlib
import json
import re
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from va.agents.base import (
    ASSUMED_CONTEXT_WINDOW,
    Adapter,
    Equipment,
    RenderContext,
    Rendering,
    header_variables,
    output_tokens,
)
from va.agents.conversation import Conversation, as_title
from va.agents.mcp_config import NAME, Entry
from va.agents.parts import Said, Span, Stretch
from va.agents.state_rules import REPORTS, REPORTS_QUESTION, StateRule, StateRules, near_end
from va.agents.store import Database, Env, at, home, open_database, select, timestamp, yielding_gil
from va.agents.transcript import MAX_RECORD_BYTES, Record, parse_record
from va.core import jsonc
from va.core.errors import VaError
from va.core.files import read_text
from va.protocol.terminal import PROVIDER_NAME

if TYPE_CHECKING:
    from va.agents.wiring import ModelServer
    from va.providers.models import Model

_CONFIG_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_KEY_VARIABLE = "VIBEAROUND_OPENCODE_API_KEY"
_ROWS_AT_ONCE = 200
_PARTS = f"""
SELECT part.rowid AS position, part.id, message_id, part.time_created AS created,
    CASE WHEN json_valid(part.data) THEN
        substr(json_remove(part.data, '$.url', '$.state.metadata', '$.state.attachments'),
            1, {MAX_RECORD_BYTES})
    ELSE '' END AS data,
    CASE WHEN json_valid(message.data) THEN json_remove(message.data, '$.summary')
    ELSE '' END AS message
FROM part JOIN message ON message.id = message_id
WHERE part.session_id = ? AND part.rowid < ? AND part.rowid {{}} ? ORDER BY part.rowid {{}} LIMIT ?
"""
_LAST_PART = "SELECT id FROM part WHERE session_id = ? AND rowid < ? ORDER BY rowid DESC LIMIT 1"
_PAST_ALL_ROWS = 2**62
_UNTITLED = "New session - "
_PACKAGES = {
    "anthropic": "@ai-sdk/anthropic",
    "openai-chat": "@ai-sdk/openai-compatible",
    "openai-responses": "@ai-sdk/openai",
}
# The user may have given each of these a model of its own.
_BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "title", "summary", "compaction")
_FRONT_MATTER = re.compile(r"---\s*\n(.*?)\n---", re.DOTALL)
_FIELD = re.compile(r"""^(name|model):[ \t]*["']?(.*?)["']?[ \t\r]*$""", re.MULTILINE)


def render(server: ModelServer, context: RenderContext) -> Rendering:
    config = jsonc.parse(context.environ.get(_CONFIG_VARIABLE, ""), _CONFIG_VARIABLE)
    agents = config.get("agent") or {}
    if not isinstance(agents, dict) or not all(isinstance(each, dict) for each in agents.values()):
        raise VaError(f"{_CONFIG_VARIABLE}: agent should be an object of objects")
    header_names, env = header_variables(server)
    provider = {
        "npm": _PACKAGES[server.wiring.client_type],
        "name": server.wiring.route.profile_id,
        "options": {
            "baseURL": server.base_url,
            "apiKey": f"{{env:{_KEY_VARIABLE}}}",
            "headers": {name: f"{{env:{variable}}}" for name, variable in header_names.items()},
        },
        "models": {model.id: _model(model) for model in server.models},
    }
    model = f"{PROVIDER_NAME}/{server.model.id}"
    pinned = [*_BUILT_IN_AGENTS, *_pinned_elsewhere(agents, context)]
    config |= {
        "provider": {PROVIDER_NAME: provider},
        "enabled_providers": [PROVIDER_NAME],
        "model": model,
        "small_model": model,
        "agent": agents | {n: agents.get(n, {}) | {"model": model} for n in pinned},
    }
    return Rendering(env | {_KEY_VARIABLE: server.key, _CONFIG_VARIABLE: json.dumps(config)})


def _pinned_elsewhere(inline: dict[str, Any], context: RenderContext) -> Iterator[str]:
    """The user's agents that name another provider's model, which this launch cannot reach."""
    folders, files = _config_places(context.workspace, context.environ)
    configs = [{"agent": inline}]
    for path in files:
        with contextlib.suppress(VaError):  # opencode reports a broken file itself
            configs.append(jsonc.parse(read_text(path) or ""))
    agents = [c["agent"] for c in configs if isinstance(c.get("agent"), dict)]
    models = [(name, at(agent, "model")) for each in agents for name, agent in each.items()]
    for root in (folder / kind for folder in folders for kind in ("agent", "agents")):
        for path in root.rglob("*.md"):
            with contextlib.suppress(VaError):
                head = _FRONT_MATTER.match(read_text(path) or "")
                fields = dict(_FIELD.findall(head[1] if head else ""))
                name = fields.get("name") or path.relative_to(root).with_suffix("").as_posix()
                models.append((name, fields.get("model")))
    return (
        name for name, model in models if model and not str(model).startswith(f"{PROVIDER_NAME}/")
    )


def _model(model: Model) -> dict[str, object]:
    window = model.context_window or ASSUMED_CONTEXT_WINDOW
    inputs = {"text": True, "image": model.image_input, "pdf": model.file_input}
    return {
        "limit": {"context": window, "output": output_tokens(window)},
        "modalities": {
            "input": [kind for kind, taken in inputs.items() if taken],
            "output": ["text"],
        },
    }


def _give_tools(launch: Equipment, entry: Entry) -> bool:
    _extend_config(launch, "mcp", lambda servers: {NAME: entry} | servers)
    return True


def _give_skills(launch: Equipment, skills: dict[str, str]) -> bool:
    _, files = _config_places(launch.workspace, {**launch.environ, **launch.env})
    if any('"skills"' in (read_text(path) or "") for path in files):
        return False  # va's list of folders would replace the user's
    folder = str(launch.folder(skills))
    _extend_config(launch, "skills", lambda own: own | {"paths": [*own.get("paths", []), folder]})
    return True


def _config_places(workspace: Path, env: Env) -> tuple[list[Path], list[Path]]:
    """The folders that may hold agents, and the config files."""
    own = home(env, "XDG_CONFIG_HOME", ".config") / "opencode"
    above = []
    for folder in (workspace, *workspace.parents):
        above.append(folder)
        if (folder / ".git").exists():  # opencode looks no further
            break
    folders = [own, *(folder / ".opencode" for folder in (*above, Path.home()))]
    folders += map(Path, filter(None, [env.get("OPENCODE_CONFIG_DIR")]))
    files = [own / "config.json", *map(Path, filter(None, [env.get("OPENCODE_CONFIG")]))]
    names = ("opencode.json", "opencode.jsonc")
    return folders, files + [folder / name for folder in (*folders, *above) for name in names]


def _extend_config(launch: Equipment, key: str, extend: Callable[[Any], object]) -> None:
    config = jsonc.parse(launch.variable(_CONFIG_VARIABLE), _CONFIG_VARIABLE)
    try:
        config[key] = extend(config.get(key, {}))
    except (TypeError, AttributeError):
        raise VaError(f"{_CONFIG_VARIABLE} does not hold an opencode config") from None
    launch.env[_CONFIG_VARIABLE] = json.dumps(config)


def _database(env: Env) -> Database:
    directory = home(env, "XDG_DATA_HOME", ".local/share") / "opencode"
    return Database(directory / (env.get("OPENCODE_DB") or "opencode.db"), _read_rows)


def _read_rows(database: sqlite3.Connection, path: str) -> Iterator[Conversation]:
    optional = "parent_id time_created time_archived model"
    for row in select(database, "session", "id directory title time_updated", optional):
        title = as_title(row["title"])
        if not row["parent_id"]:
            yield Conversation(
                "opencode",
                str(row["id"]),
                str(row["directory"]),
                "" if title.startswith(_UNTITLED) else title,
                timestamp(row["time_updated"]) / 1000,
                timestamp(row["time_created"]) / 1000 or None,
                path,
                archived=bool(row["time_archived"]),
                on_profile=f'"{PROVIDER_NAME}"' in str(row["model"]) if row["model"] else None,
            )


def _holds(conversation: Conversation, text: str) -> bool:
    query = "SELECT 1 FROM part WHERE session_id = ? AND instr(data, ?)"
    with contextlib.suppress(sqlite3.Error), open_database(Path(conversation.path)) as database:
        return bool(database.execute(query, (conversation.id, text)).fetchone())
    return False


def _read_parts(conversation: Conversation, span: Span) -> Stretch:
    with open_database(Path(conversation.path)) as database:
        return _read_stretch(database, conversation.id, span)


def _first_undone_row(database: sqlite3.Connection, id: str) -> int:
    """What `/undo` took back stays until the next prompt, for `/redo`."""
    session = database.execute("SELECT * FROM session WHERE id = ?", [id]).fetchone()
    revert = parse_record(str(dict(session or {}).get("revert")))
    if not isinstance(message := revert.get("messageID"), str):
        return _PAST_ALL_ROWS
    query = "SELECT min(rowid) FROM part WHERE message_id = ?"
    return database.execute(query, [message]).fetchone()[0] or _PAST_ALL_ROWS


def _read_stretch(database: sqlite3.Connection, id: str, span: Span) -> Stretch:
    """A position is a row's number. The rows of a message change until it is complete."""
    forward = span.after is not None
    query = _PARTS.format(*((">=", "ASC") if forward else ("<", "DESC")))
    position = span.after if forward else _PAST_ALL_ROWS if span.before is None else span.before
    undone = _first_undone_row(database, id)
    rows = database.execute(query, (id, undone, position, _ROWS_AT_ONCE)).fetchall()

    def mark(end: int) -> str:
        """Row numbers are given again once the undone rows are deleted, but ids are not."""
        row = database.execute(_LAST_PART, (id, min(end, undone))).fetchone()
        return str(row["id"]) if row else ""

    is_full, parts = len(rows) == _ROWS_AT_ONCE, []
    more = is_full if forward else span.before is not None
    rows.sort(key=lambda row: row["position"])
    end = rows[-1]["position"] + 1 if rows else span.after or 0
    for row in yielding_gil(rows):
        message = parse_record(row["message"])
        is_users = message.get("role") == "user"
        is_last = row["message_id"] == rows[-1]["message_id"] and not more
        if is_last and not is_users and not at(message, "time", "completed"):
            end = min(end, row["position"])
        for index, said in enumerate(_said_in(parse_record(row["data"]), is_users)):
            parts.append(said.as_part(f"{row['id']}.{index}", timestamp(row["created"]) / 1000))
    start = span.after or (rows[0]["position"] if is_full and not forward else 0)
    is_rewound = span.after is not None and span.mark not in (None, mark(span.after))
    return Stretch([*filter(None, parts)], start, end, more, mark(end), is_rewound)


def _said_in(part: Record, is_users: bool) -> Iterator[Said]:
    match part.get("type"):
        case "text" if not part.get("synthetic"):
            yield Said("prompt" if is_users else "text", part.get("text"))
        case "reasoning":
            yield Said("reasoning", part.get("text"))
        case "tool":
            state, call_id = part.get("state"), part.get("callID")
            yield Said("tool_call", at(state, "input"), call_id, part.get("tool"))
            if at(state, "status") in ("completed", "error"):
                error = at(state, "error")
                yield Said("tool_result", error or at(state, "output"), call_id, failed=error)


_BOX_END = r"^ +╹▀{8}"
_STATES = StateRules(
    (
        REPORTS_QUESTION,
        StateRule(
            "a question is in place of the prompt box",
            "blocked",
            screen=near_end(r"^  ┃ .*(?:⇆ select|enter (?:con|submit|toggle)|esc dismiss)", 4),
            without_box=True,
        ),
        *REPORTS,
        StateRule(
            "the footer shows work",
            "working",
            screen=near_end(rf"{_BOX_END}.*\n(?: +[⬝■]{{4}}|.*esc (?:again to )?interrupt)", 3),
        ),
        StateRule(
            "a menu is open",
            "blocked",
            screen=r" {4}(?P<reason>[A-Z][\w ]{2,30}\w) {8,}esc(?: {2}|$)",
            styled=r"mesc\x1b",  # in a quote, this word has no colour of its own
            over_panel=True,
        ),
        # A turn that went well shows how long it took.
        StateRule(
            "an error is the last message",
            "failed",
            screen=r"(?P<reason>(?:^  ┃  \S.*\n)+)  ┃\n\s+▣  [^·\n]+ · [^·\n]+\n\s+(?:┃.*\n +)+╹",
        ),
        StateRule("the prompt box shows", "ready", screen=_BOX_END),
    ),
    box=r"^  ╹▀{8}",  # a quoted one is indented further
    panel=r"  • OpenCode \S+\s*\Z",  # in a window of over 120 columns
    above_question=r"^(?!  ┃).*\n",
    buttons=r"Allow once +Allow always +Reject|Confirm +Cancel",
    selects_by_colour=True,
    retrying=near_end(r"^ +[⬝■]+ (?P<reason>.+?) \[retry", 3),
    headless="run",
)

ADAPTER = Adapter(
    render=render,
    give_tools=_give_tools,
    give_skills=_give_skills,
    database=_database,
    holds=_holds,
    read_parts=_read_parts,
    states=_STATES,
)
