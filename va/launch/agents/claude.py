"""Claude Code. `env` in its settings beats the environment, and `--settings` beats both."""

import json

from va.errors import VaError
from va.launch.agents.rendering import ASSUMED_CONTEXT_WINDOW, Context, Rendering
from va.launch.wiring import ModelServer
from va.providers.models import match_model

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
_TIERS = ("fable", "opus", "sonnet", "haiku")


def render(server: ModelServer, context: Context) -> Rendering:
    if context.has_flag("--settings"):
        raise VaError("Claude Code reads only one --settings, and the provider profile needs it")
    model = server.model
    env = dict.fromkeys(_BLANKED, "") | {
        "ANTHROPIC_BASE_URL": server.root_url(),
        "ANTHROPIC_AUTH_TOKEN": server.key,
        "ANTHROPIC_MODEL": model.id,
    }
    for tier in _TIERS:
        match = match_model(server.models, f"claude-{tier}", "claude")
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
    settings = {"env": env | {"ANTHROPIC_CUSTOM_HEADERS": lines}, "apiKeyHelper": ""}
    path = context.overlay(".json")
    return Rendering(env, ["--settings", str(path)], {path: json.dumps(settings, indent=2)})
