"""The schema of `settings.json`. Unknown keys are ignored, and null means the default."""

import threading
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator, model_validator

from va.core.agent_entries import agent_entries
from va.core.files import read_json_object
from va.core.paths import data_dir
from va.core.schema import Schema, Text
from va.core.switcher_key import DEFAULT_KEY, control_character


class Section(Schema):
    """A part of `settings.json`, in which null means the default."""

    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None}
        return value


class Integrations(Section):
    """What va adds to a project for its agents."""

    mcp_auto_install: bool = Field(default=True, description="Give agents va's MCP tools.")
    skill_auto_install: bool = Field(default=True, description="Give agents va's skills.")


class Tmux(Section):
    """How va attaches to tmux sessions."""

    detach_others: bool = Field(
        default=True,
        description="Attaching to a tmux session detaches its other clients. "
        "A restart or a restore never does.",
    )


class TerminalSettings(Section):
    """The settings of terminal sessions."""

    history_lines: int = Field(
        default=10_000,
        ge=0,
        le=100_000,
        description="The lines of history that a new session keeps.",
    )
    dead_viewer_seconds: float = Field(
        default=120,
        ge=1,
        description="Close a WebSocket that neither reads nor answers pings for this long.",
    )
    login_shell_seconds: float = Field(
        default=5,
        gt=0,
        le=60,
        description="How long the login shell may take to give its environment.",
    )
    switcher_key: str = Field(
        default=DEFAULT_KEY,
        description="Opens the switcher, from the next `attach` on: `ctrl-space`, `none`, or "
        "`ctrl-` and a letter other than h, i, j and m.",
    )

    @field_validator("switcher_key")
    @classmethod
    def _is_a_key(cls, key: str) -> str:
        control_character(key)
        return key


class Notify(Section):
    """How va tells the user that a session needs them."""

    terminal: bool = Field(
        default=True, description="Other sessions ring and notify through an attached terminal."
    )
    command: list[Text] = Field(
        default=[],
        description="A program and its arguments, run when a session that is on no screen needs "
        "you.",
    )
    timeout_seconds: float = Field(
        default=10, gt=0, le=300, description="How long that command may take."
    )
    max_per_minute: int = Field(
        default=10, ge=1, le=600, description="How often that command may run."
    )


class Proxy(Section):
    """The HTTP proxy for calls to providers."""

    enabled: bool | None = Field(
        default=None,
        description="`false` sends every provider call direct, whatever `HTTPS_PROXY` says.",
    )
    http_proxy: str | None = Field(
        default=None, description="An HTTP proxy, for the profiles that have `use_settings_proxy`."
    )
    no_proxy: str | None = Field(
        default=None, description="Hosts that skip that proxy, separated by commas."
    )


class Retry429(Section):
    """How the bridge retries a call that a provider rate-limited."""

    enabled: bool = Field(default=True, description="Retry a 429 that comes before any output.")
    max_retries: int = Field(default=2, ge=0, description="How many times to retry.")
    delay_seconds: float = Field(
        default=1,
        ge=0,
        description="The wait if there is no `Retry-After`. One over both this and 10 s is not "
        "waited for: the client gets the 429.",
    )


class ApiBridge(Section):
    """The settings of the model API bridge."""

    retry_429: Retry429 = Field(default_factory=Retry429)


class Settings(Section):
    """The whole of `settings.json`."""

    port: int | None = Field(
        default=None,
        ge=0,
        le=65535,
        description="The daemon's port, from its next start; 0 picks a free one. Unset, it is the"
        " last one, or 12358.",
    )
    allowed_hosts: list[str] = Field(
        default=[], description="Host names to accept, besides loopback and that of `public_url`."
    )
    public_url: str | None = Field(
        default=None, description="The dashboard's address behind a reverse proxy."
    )
    preview_base_url: str | None = Field(
        default=None, description="The address whose subdomains serve previews."
    )
    preview_port: int | None = Field(
        default=None, ge=0, le=65535, description="The port for previews. Unset, a free one."
    )
    workspaces: list[Text] = Field(
        default=[], description="Project directories. `~` and relative paths start at your home."
    )
    default_workspace: Text | None = Field(
        default=None,
        description="Where a session starts if it is given no directory. Unset, a shell starts at"
        " home and an agent in the built-in workspace.",
    )
    default_agent: str = Field(
        default=next(iter(agent_entries())), description="The agent that is offered first."
    )
    enabled_agents: list[str] | None = Field(
        default=None, description="The agents that `va agents` and the dashboard offer. Unset, all."
    )
    integrations: Integrations = Field(default_factory=Integrations)
    tmux: Tmux = Field(default_factory=Tmux)
    terminal: TerminalSettings = Field(default_factory=TerminalSettings)
    notify: Notify = Field(default_factory=Notify)
    proxy: Proxy = Field(default_factory=Proxy)
    api_bridge: ApiBridge = Field(default_factory=ApiBridge)
    # va-launch validates it with its other preference files
    launcher: dict[str, Any] = Field(
        default={},
        description="`terminal` and `agents`, as in `launcher.json` and `agents.json`, which win.",
    )

    @property
    def proxy_hosts(self) -> list[str]:
        return [*self.allowed_hosts, *filter(None, [self.public_url])]


def settings_path() -> Path:
    return data_dir() / "settings.json"


def load_settings() -> Settings:
    path = settings_path()
    return Settings.parse(read_json_object(path) or {}, path)


class LiveSettings:
    """The daemon's settings. A failed reload keeps the ones in force."""

    def __init__(self) -> None:
        self._turn = threading.Lock()  # or an older reading could replace a newer one
        self.current = load_settings()

    def reload(self) -> None:
        with self._turn:
            self.current = load_settings()
