"""A strict model provider on loopback, which speaks all four dialects. It shares no code with va.

    with MockProvider([Turn(calls=[Call("read", {"p": "a.py"})]), Turn("done")]) as provider:
        ...  # a profile's base_url is provider.url, for any API type
        assert len(provider.requests) == 2 and provider.requests[1].results == ["..."]

A script is a list of replies, or a function from a `Seen` request to one. `tool_loop` suits a real
agent. A request that breaks the vendor SDK's types or the API's ordering rules gets a 400, and
fails the test when the `with` block ends.

As a process: `python -m tests.support.mock_providers --help`.
"""

from tests.support.mock_providers.replies import events, frames, signature_of, whole
from tests.support.mock_providers.script import Call, Raw, Seen, Turn, tool_loop
from tests.support.mock_providers.server import MockProvider

DIALECTS = ("anthropic", "openai-chat", "openai-responses", "gemini")

__all__ = [
    "DIALECTS",
    "Call",
    "MockProvider",
    "Raw",
    "Seen",
    "Turn",
    "events",
    "frames",
    "signature_of",
    "tool_loop",
    "whole",
]
