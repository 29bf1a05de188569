"""Qwen Code. The user's `modelProviders` beat flags and variables; system settings beat them."""

import json
import sys
from pathlib import Path

from va.launch.agents.rendering import Context, Rendering, read_settings
from va.launch.wiring import ModelServer
from va.providers.models import Model

_KEY_VARIABLE = "VIBEAROUND_QWEN_API_KEY"
_SETTINGS_VARIABLE = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
_DEFAULTS_VARIABLE = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
_SYSTEM_DIRECTORY = {
    "darwin": "/Library/Application Support/QwenCode",
    "win32": r"C:\ProgramData\qwen-code",
}.get(sys.platform, "/etc/qwen-code")


def render(server: ModelServer, context: Context) -> Rendering:
    # The overlay stands in for the machine's own settings, so it carries them along.
    system = Path(context.environ.get(_SETTINGS_VARIABLE) or f"{_SYSTEM_DIRECTORY}/settings.json")
    defaults = context.environ.get(_DEFAULTS_VARIABLE) or system.with_name("system-defaults.json")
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
    if model.context_window:
        config["contextWindowSize"] = model.context_window
    return {
        "id": model.id,
        "envKey": _KEY_VARIABLE,
        "baseUrl": server.base_url,
        "generationConfig": config,
    }
