"""The interface of an agent's module: `Adapter`, and what its members take and give."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from va.core import jsonc
from va.core.files import read_text

if TYPE_CHECKING:
    import psutil

    from va.agents.conversation import Conversation
    from va.agents.mcp_config import Entry
    from va.agents.parts import PartReader
    from va.agents.state_rules import StateRules
    from va.agents.store import Database, Env, TitleFile, TranscriptFolder
    from va.agents.transcript import Record
    from va.agents.wiring import ModelServer
    from va.providers.profile import ApiType

# For agents that must be given a figure, when the profile has none.
ASSUMED_CONTEXT_WINDOW = 128_000
ASSUMED_OUTPUT_TOKENS = 32_000

# From a file's path and text (None if it is missing) to its new text.
Edit = Callable[[Path, str | None], str]
# From a file's path, its text, and its text before va's edit, to its new text (None deletes it).
Revert = Callable[[Path, str, str | None], str | None]


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """The code that va needs for one agent: its module's `ADAPTER`. Plain facts are in agents.json.

    Every member has a default, for an agent that lacks the feature. Any may block on the disk.
    """

    # Running on a provider profile. The registry's `dialects` say that the agent can.

    # Points a CLI at the server. This must beat whatever the user has set for the agent.
    render: Callable[[ModelServer, RenderContext], Rendering] = lambda *_: Rendering({})
    # Does the same for a desktop app, which takes no flags.
    app_config: AppConfig | None = None
    # The API type that the bridge should call this provider in, if the provider offers it.
    preferred_target: Callable[[str], ApiType | None] = lambda provider: None
    # Raises if a launch on the agent's own account would reach a provider profile instead.
    check_own_account: Callable[[Env], None] = lambda env: None

    # Taking va's tools and skills for one launch. These must only add to the user's settings.

    # These two return False if flags cannot do it. The project's files are then used.
    give_tools: Callable[[Equipment, Entry], bool] = lambda launch, entry: False
    give_skills: Callable[[Equipment, dict[str, str]], bool] = lambda launch, files: False
    # Whether va's files in the project would make this launch ask the user a question.
    asks_about_files: Callable[[Equipment], bool] = lambda launch: False
    # Raises `NameTaken` if a server outside the project would clash with va's.
    check_name: Callable[[Equipment], None] = lambda launch: None

    # Being hosted. None may be looser than the agent is in a terminal.

    # Whether its own records say that the user trusts this folder, whose links are resolved.
    trusts: Callable[[Env, Path], bool] = lambda env, folder: False
    # Raises if the user has restricted it in this folder in a way that ACP would not keep.
    check_hosted: Callable[[Env, Path], None] = lambda env, folder: None
    # The ACP mode to go on in, given its arguments and the mode that it has started in.
    hosted_mode: Callable[[Env, Sequence[str], str], str] = lambda env, args, mode: mode
    # For an agent that reports no provider's failure over ACP. If this record of its transcript
    # ends a turn: the error, or "" if the turn went well.
    turn_ending: Callable[[Record], str | None] | None = None

    # How it shows its state. Without rules, va goes by its status sequences and its output.

    states: StateRules | None = None

    # Its store of conversations.

    transcripts: Callable[[Env], Sequence[TranscriptFolder]] = lambda env: ()
    database: Callable[[Env], Database | None] = lambda env: None
    titles: Callable[[Env], TitleFile | None] = lambda env: None
    # Reads the prompts, text, reasoning and tool calls of a conversation.
    read_parts: PartReader | None = None
    # Whether a text was said lately. By default, the end of the transcript is searched.
    holds: Callable[[Conversation, str], bool] | None = None

    # Which conversation a running agent is in.

    # The folder where each process writes {"sessionId": ...} to PID.json.
    process_notes: Callable[[Env], Path | None] = lambda env: None
    # The ids that the process holds open. It holds its current one as soon as that is saved.
    open_conversations: Callable[[psutil.Process], set[str]] | None = None
    # The id, from the `_meta` of an MCP tool call.
    conversation_of_call: Callable[[Mapping[str, Any]], str | None] = lambda meta: None


class AppConfig(NamedTuple):
    """How a desktop app's own files are pointed at a provider profile, and back."""

    edits: Callable[[ModelServer, str, Env], dict[Path, Edit]]  # is given the profile's label
    revert: Revert


@dataclass(frozen=True)
class RenderContext:
    """The launch that a provider profile is rendered for."""

    workspace: Path
    environ: Mapping[str, str]  # what the agent would get without a profile
    user_args: Sequence[str]  # these follow the rendered arguments
    overlay_stem: Path

    def overlay(self, suffix: str) -> Path:
        """A private file that lasts as long as the launch."""
        return self.overlay_stem.with_suffix(suffix)

    def has_flag(self, *flags: str) -> bool:
        return _has_flag(self.user_args, flags)

    def model_flag(self, model_id: str) -> list[str]:
        """Empty if the user named a model, since agents refuse to be given two."""
        return [] if self.has_flag("-m", "--model") else [f"--model={model_id}"]


@dataclass(frozen=True)
class Rendering:
    """The variables, arguments and private files that put a CLI on a provider profile."""

    env: dict[str, str] = field(repr=False)
    args: list[str] = field(default_factory=list)
    files: dict[Path, str] = field(default_factory=dict, repr=False)


@dataclass
class Equipment:
    """What gives one launch va's tools and skills: an adapter adds to it."""

    workspace: Path
    environ: Mapping[str, str]
    own_args: Sequence[str]
    state_directory: Path  # holds the files
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    files: dict[Path, str] = field(default_factory=dict)  # to write before it starts

    def variable(self, name: str) -> str:
        return self.env.get(name, self.environ.get(name, ""))

    def has_flag(self, *flags: str) -> bool:
        return _has_flag(self.own_args, flags)

    def folder(self, files: Mapping[str, str]) -> Path:
        """A folder of va's that holds `files`. Named after them, so launches can share it."""
        name = hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
        folder = self.state_directory / "at-launch" / name
        self.files |= {folder / relative: text for relative, text in files.items()}
        return folder

    def file(self, name: str, text: str) -> Path:
        return self.folder({name: text}) / name


def _has_flag(args: Sequence[str], flags: Sequence[str]) -> bool:
    return any(arg.partition("=")[0] in flags for arg in args)


def header_variables(server: ModelServer) -> tuple[dict[str, str], dict[str, str]]:
    """A variable's name for each header, and those variables: a header may hold a secret."""
    names = {name: f"VIBEAROUND_AUTH_HEADER_{n}" for n, name in enumerate(server.headers)}
    return names, {names[name]: value for name, value in server.headers.items()}


def read_settings(path: Path) -> dict[str, Any]:
    """An agent's own settings file, which may hold comments or be missing."""
    return jsonc.parse(read_text(path) or "", path)


def with_repository(folder: Path) -> list[str]:
    """The folder, and then the top of the git repository that holds it."""
    tops = [each for each in (folder, *folder.parents) if (each / ".git").exists()]
    return [str(each) for each in (folder, *tops[:1])]


def output_tokens(context_window: int) -> int:
    return min(ASSUMED_OUTPUT_TOKENS, context_window // 4)
