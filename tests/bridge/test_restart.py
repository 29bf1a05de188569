"""A Chat client has no field for a signature, so a restart loses the one behind its tool call."""

import json

import httpx2

from tests.bridge.live import Bridge
from tests.bridge.samples import ANTHROPIC, CHAT, GEMINI, RESPONSES, request_of
from tests.support.daemon import PATIENCE
from tests.support.mock_providers import Call, MockProvider, Turn, signature_of

THOUGHT = "I should read it."
TOOLS = [{"type": "function", "function": {"name": "read"}}]
PROVIDERS = [(ANTHROPIC, "m1"), (ANTHROPIC, "claude-opus-4-7"), (RESPONSES, "m1"), (GEMINI, "m1")]


def test_a_tool_loop_goes_on_through_a_restart(daemon):
    def script(request):
        return Turn("Done.") if len(request.results) == 3 else Turn("", [Call("read")], THOUGHT)

    def step(upstream, body):
        """The provider's checks apply. Returns the reply, and whether a signature went up."""
        message = bridge.post(CHAT, upstream, json=body).json()["choices"][0]["message"]
        body["messages"].append(message)
        for call in message.get("tool_calls", ()):
            body["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": "x"})
        signature = signature_of("read" if upstream == GEMINI else THOUGHT)
        return message["content"], signature in json.dumps(provider.requests[-1].body)

    with MockProvider(script) as provider, httpx2.Client(timeout=PATIENCE, trust_env=False) as http:
        bridge = Bridge(daemon, provider, http)
        loops = [
            (upstream, request_of(CHAT, model=model, tools=TOOLS, reasoning_effort="low"))
            for upstream, model in PROVIDERS
        ]
        for loop in loops:
            assert [step(*loop), step(*loop)] == [(None, False), (None, True)]
        daemon.restart()
        for loop in loops:
            assert [step(*loop), step(*loop)] == [(None, False), ("Done.", True)]
