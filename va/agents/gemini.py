"""Gemini CLI. It ignores the base URL unless its sign-in method is an API key."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from va.agents.base import Adapter, RenderContext, Rendering, read_settings
from va.agents.lines import Branching, Copies, Link, from_lines
from va.agents.parts import Said, function_results
from va.agents.state_rules import (
    KEY_HINT,
    REPORTS,
    REPORTS_QUESTION,
    StateRule,
    StateRules,
    near_end,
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
from va.core.errors import VaError
from va.core.files import read_json_object

if TYPE_CHECKING:
    from va.agents.wiring import ModelServer

_API_KEY_METHOD = "gemini-api-key"
_HARMLESS_METHODS = (_API_KEY_METHOD, "", None)
# Gemini CLI drops the override when it restarts itself, as it does once a folder is trusted. So
# Node sets it again in each new process, and hides that from the commands that the agent runs.
_PRELOAD = """\
process.env.GEMINI_CLI_AUTH_OVERRIDE = {method};
if (process.env.GEMINI_CLI_NO_RELAUNCH) process.env.NODE_OPTIONS = {node_options};
"""
# It also saves the override with any setting that the user changes, which would sign them out of
# their own account. So each write of its settings keeps the sign-in method that the file has.
_KEEP_SIGN_IN = r"""
const fs = require("fs"), path = require("path"), write = fs.writeFileSync;
const home = process.env.GEMINI_CLI_HOME || require("os").homedir();
const settings = path.resolve(home, ".gemini", "settings.json");
const override = /"selectedType"\s*:\s*"gemini-api-key"/;

function withOwnSignIn(text) {
  const saved = fs.existsSync(settings) ? fs.readFileSync(settings, "utf8") : "";
  const own = saved.match(/(?<!\/\/.*)"selectedType"\s*:\s*"[^"]*"/);
  if (own) return text.replace(override, () => own[0]);
  try {
    const parsed = JSON.parse(text);
    delete parsed.security.auth.selectedType;
    return JSON.stringify(parsed, null, 2);
  } catch {  // it has comments
    return text.replace(override, '"selectedType": ""');
  }
}

fs.writeFileSync = (file, text, ...rest) => {
  const isSettings = typeof file === "string"
    && path.resolve(path.dirname(file)) === path.dirname(settings)
    && /^\.?settings\.json(\..*\.tmp)?$/.test(path.basename(file));
  const hasOverride = isSettings && typeof text === "string" && override.test(text);
  return write(file, hasOverride ? withOwnSignIn(text) : text, ...rest);
};
require("module").syncBuiltinESMExports();
"""


def render(server: ModelServer, context: RenderContext) -> Rendering:
    if server.headers:
        raise server.wiring.needs_bridge("headers of its own")
    _check_project_settings(context.workspace)
    path, node_options = context.overlay(".cjs"), context.environ.get("NODE_OPTIONS", "")
    script = _PRELOAD.format(
        method=json.dumps(_API_KEY_METHOD), node_options=json.dumps(node_options)
    )
    env = {
        "NODE_OPTIONS": f"{node_options} --require {json.dumps(str(path), ensure_ascii=False)}",
        "GOOGLE_GEMINI_BASE_URL": server.root_url(),
        "GEMINI_API_KEY": server.key,
        "GOOGLE_API_KEY": "",
        "GEMINI_MODEL": server.model.id,
        "GEMINI_DEFAULT_AUTH_TYPE": _API_KEY_METHOD,
        "GEMINI_CLI_AUTH_OVERRIDE": _API_KEY_METHOD,  # beats the user's settings file
        "GEMINI_CLI_CUSTOM_HEADERS": "",
        "GOOGLE_GENAI_USE_GCA": "false",
        "GOOGLE_GENAI_USE_VERTEXAI": "false",
    }
    return Rendering(env, context.model_flag(server.model.id), {path: script + _KEEP_SIGN_IN})


def _check_project_settings(workspace: Path) -> None:
    """Nothing that a launch can set beats a sign-in method in the project's own settings."""
    path = workspace / ".gemini" / "settings.json"
    settings = {}
    with contextlib.suppress(VaError, OSError):  # Gemini CLI itself reports a broken file
        settings = {} if workspace.samefile(Path.home()) else read_settings(path)
    match settings:
        case {"security": {"auth": {"selectedType": method}}} if method not in _HARMLESS_METHODS:
            raise VaError(
                f"{path} sets security.auth.selectedType to {method!r}, so Gemini CLI would "
                "ignore the provider profile; remove that setting"
            )


def _transcripts(env: Env) -> list[TranscriptFolder]:
    return [chats_in(home(env, "GEMINI_CLI_HOME") / ".gemini", "session-*.json*")]


def is_trusted_in(root: Path, folder: Path) -> bool:
    """The rule for the nearest folder decides."""
    rules = read_settings(root / "trustedFolders.json")
    for each in (folder, *folder.parents):
        if rule := rules.get(str(each)):
            return rule in ("TRUST_FOLDER", "TRUST_PARENT")
        if any(rules[path] == "TRUST_PARENT" and Path(path).parent == each for path in rules):
            return True
    return False


def chats_in(root: Path, name: str) -> TranscriptFolder:
    pattern = f"*/chats/{name}"
    return TranscriptFolder(root / "tmp", pattern, _read_transcript, workspace_of=_workspace_of)


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    messages: Iterable[Any]
    if transcript.path.endswith(".jsonl"):
        meta, messages = transcript.first(), transcript.head(b'"user"')
        patches = (at(record, "$set", "summary") for record in transcript.latest(b'"summary"'))
        summary = next(filter(None, patches), meta.get("summary"))
    else:
        meta = transcript.whole()
        messages, summary = objects(meta.get("messages")), meta.get("summary")
    if meta.get("kind") == "subagent":
        return None
    prompts = (message.get("content") for message in messages if at(message, "type") == "user")
    title = summary or first_prompt(prompts)
    # With no prompt there is nothing that Gemini CLI would resume.
    return (
        TranscriptSummary(meta.get("sessionId"), None, title, meta.get("startTime"), None)
        if title
        else None
    )


def _workspace_of(folder: Path, likely: Sequence[str]) -> str:
    """A folder that is named by a hash can only be matched against known paths."""
    with contextlib.suppress(OSError), (folder / ".project_root").open("rb") as file:
        return os.fsdecode(file.read(8192)).strip("\r\n")
    slugs = {}
    with contextlib.suppress(VaError):
        listed = (read_json_object(folder.parent.parent / "projects.json") or {}).get("projects")
        slugs = listed if isinstance(listed, dict) else {}
    for path in (*slugs, *likely):
        digest = hashlib.sha256(path.encode(errors="replace")).hexdigest()
        if folder.name in (slugs.get(path), digest):
            return str(path)
    return ""


def _said_in(record: Record) -> Iterator[Said]:
    """A message is written again, under its id, as its tool calls go on."""
    id = record.get("id")
    if record.get("type") == "user":
        yield Said("prompt", record.get("displayContent") or record.get("content"), id=f"{id}")
    elif record.get("type") == "gemini":
        thoughts = [
            ": ".join(str(each[key]) for key in ("subject", "description") if each.get(key))
            for each in objects(record.get("thoughts"))
        ]
        yield Said("reasoning", "\n".join(thoughts), id=f"{id}.reasoning")
        yield Said("text", record.get("content"), id=f"{id}")
        for index, call in enumerate(objects(record.get("toolCalls"))):
            name, part_id = call.get("name"), f"{id}.{index}"
            yield Said("tool_call", call.get("args"), call.get("id"), name, id=part_id)
            for result in function_results(call.get("result")):
                yield result._replace(id=f"{part_id}.result")


def _start_of_copies(earlier: Iterable[tuple[int, Record]]) -> int | None:
    """A compression names the session, then writes a summary and the latest turns under new ids."""
    first, has_reply = None, False
    for offset, record in earlier:
        if at(record, "$set", "sessionId"):
            return first if has_reply else None
        if record.get("type") == "gemini" and isinstance(record.get("content"), list):
            has_reply = True  # the model's own reply is saved as a string
        elif record.get("type") != "user" and "$set" not in record:
            break
        first = offset
    return None


def _link_of(record: Record) -> Link | Copies | None:
    if at(record, "$patch", "removeIds"):
        return Copies(_start_of_copies)
    return Link(target, drops_target=True) if (target := record.get("$rewindTo")) else None


# A frame at the screen's end. Under a quoted one, there would be the prompt box and the footer.
_DIALOG = rf"^ ?│ (?:● +\d+\. |.*{KEY_HINT}).*\n(?: ?│.*\n)* ?╰.*(?:\n.*){{0,2}}\Z"
_STATES = StateRules(
    (
        REPORTS_QUESTION,
        StateRule("a dialog is in place of the prompt box", "blocked", screen=_DIALOG),
        StateRule("the title asks for action", "blocked", title="^✋"),
        *REPORTS,
        StateRule("the title shows work", "working", title="^[✦⏲]"),
        # The title can be switched off.
        StateRule(
            "the spinner turns",
            "working",
            title="^(?!◇)",
            screen=near_end(r"^ ?[⠀-⣿] |\(esc to cancel, \d", 12),
        ),
        StateRule(
            "an error is the last message",
            "failed",
            screen=r"^✕ \[?(?P<reason>.+(?:\n  .+)*)\n+(?:ℹ This request.*\n)?(?: .*\n|\n)*─",
        ),
        StateRule(
            "the title says Ready", "ready", title="^◇", screen=near_end(r"^[│ ] ?[>!*]( |$)", 16)
        ),
        StateRule(
            "the prompt box is empty", "ready", screen=near_end("[>!*] +Type your message", 6)
        ),
    ),
    above_question=r"^ ?╭.*\n",
    retrying=near_end(r"(?P<reason>(?:[A-Z][a-z ]+\. )?Cooling down)|ng a bit longer, we", 12),
    headless="-p|--prompt(=.*)?",
)

ADAPTER = Adapter(
    render=render,
    transcripts=_transcripts,
    read_parts=from_lines(_said_in, Branching("id", _link_of)),
    states=_STATES,
    trusts=lambda env, folder: is_trusted_in(home(env, "GEMINI_CLI_HOME") / ".gemini", folder),
)
