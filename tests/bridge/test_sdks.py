"""The official SDKs as clients, through a real daemon, to strict mock providers."""

import contextlib
import json

import pytest

from tests.bridge.samples import CHAT, GEMINI, PAIRS
from tests.support.mock_providers import DIALECTS, Call, Raw, Turn, events, frames, signature_of

THOUGHT = 'First "a.py",\nthen 界.'


@pytest.fixture
def connect(bridge):
    from tests.bridge.sdk_clients import CLIENTS  # seconds of imports, which collection is spared

    with contextlib.ExitStack() as stack:

        def connect(client, upstream, key=bridge.key):
            connected = CLIENTS[client](bridge.url(upstream), key)
            stack.enter_context(connected.sdk)
            return connected

        yield connect


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(("client", "upstream"), PAIRS)
def test_a_tool_loop(bridge, connect, client, upstream, stream):
    from tests.bridge.sdk_clients import SYSTEM, Heard

    first, second, third = [("read", {"path": path}) for path in ("a.py", 'é "界" 🚀', "c.py")]
    bridge.provider.script = [
        Turn("Let me look.", [Call(*first), Call(*second)], THOUGHT),
        Turn(calls=[Call(*third)], reasoning="One more."),
        Turn("All three 🚀."),
        Turn("You are wel", truncated=True),
    ]
    sdk = connect(client, upstream)
    end, tool_use, length = sdk.stops
    tokens = (1000, 900, 20)

    heard = sdk.ask("Read my files.", stream)
    assert heard == Heard("Let me look.", THOUGHT, [first, second], tool_use, tokens)
    assert sdk.ask(["one", "two"], stream) == Heard("", "One more.", [third], tool_use, tokens)
    assert sdk.ask(["three"], stream) == Heard("All three 🚀.", "", [], end, tokens)
    assert sdk.ask("Thanks.", stream) == Heard("You are wel", "", [], length, tokens)

    requests = bridge.provider.requests
    assert [request.stream for request in requests] == [stream] * 4
    assert (requests[-1].tools, requests[-1].results) == (["read"], ["one", "two", "three"])
    assert requests[-1].model == "m1"
    assert SYSTEM in json.dumps(requests[-1].body)
    returned = {CHAT: THOUGHT, GEMINI: signature_of("read")}.get(upstream, signature_of(THOUGHT))
    if client != upstream:
        assert all(json.dumps(returned) in json.dumps(request.body) for request in requests[1:])
    assert bridge.key not in str([request.headers for request in requests])


@pytest.mark.parametrize(("client", "upstream"), PAIRS)
@pytest.mark.parametrize("cut", [False, True], ids=["closed", "cut"])
def test_a_stream_that_breaks_raises(bridge, connect, client, upstream, cut):
    begun = events(upstream, Turn("one two three four five six seven eight"))[:6]
    bridge.provider.script = [Raw(frames(upstream, begun, done=False), cut=cut)]
    sdk = connect(client, upstream)
    with pytest.raises(sdk.errors, match="the stream broke before its end"):
        sdk.ask("hi", stream=True)
    assert [(call["state"], call["status"]) for call in bridge.log()] == [("failed", 502)]


@pytest.mark.parametrize("client", DIALECTS)
def test_a_wrong_key_raises(connect, client):
    sdk = connect(client, CHAT, key="va-wrong")
    with pytest.raises(sdk.errors, match=r"401.*bridge key is wrong"):
        sdk.ask("hi", stream=True)


@pytest.mark.parametrize("client", DIALECTS)
def test_models_are_listed(bridge, connect, client):
    bridge.configure({"models": [{"id": "m1"}, {"id": "org/m2", "context_window": 9000}]})
    assert connect(client, CHAT).models() == ["m1", "org/m2"]


@pytest.mark.parametrize(("client", "upstream"), [pair for pair in PAIRS if pair[0] != CHAT])
def test_tokens_are_counted_by_the_provider_or_estimated(bridge, connect, client, upstream):
    sdk = connect(client, upstream)
    estimate = sdk.count("word " * 700)
    assert 700 <= estimate <= 1100
    bridge.provider.token_count = 42
    assert sdk.count("word " * 700) == (estimate if upstream == CHAT else 42)
