"""A strict schema, at a provider that can only be told of it in words."""

import json
import re

import pytest

from tests.bridge.samples import CHAT, RESPONSES, request_of
from tests.support.mock_providers import Call, Turn
from tests.support.mock_providers.vendors import VENDORS

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("client", [CHAT, RESPONSES])
def test_only_an_answer_that_does_not_fit_fails(bridge, client, stream):
    bridge.provider.strict, bridge.provider.vendors = False, [VENDORS["deepseek schema"]]

    def fails(turn, schema=SCHEMA, strict=True):
        bridge.provider.script = lambda _: turn
        details = {"name": "output", "schema": schema, "strict": strict}
        asked = {
            CHAT: {"response_format": {"type": "json_schema", "json_schema": details}},
            RESPONSES: {"text": {"format": {"type": "json_schema", **details}}},
        }
        body = request_of(client, stream=stream) | asked[client]
        response = bridge.post(client, CHAT, json=body)
        if response.is_success:
            assert ("event-stream" in response.headers["content-type"]) == stream
            assert not stream or re.search(r"\[DONE\]|response\.(in)?complete", response.text)
            return False
        assert response.status_code == 422
        return "its answer does not fit" in response.text

    assert fails(Turn('{"n": "one"}'))
    assert fails(Turn("One."))
    assert not fails(Turn('{"n": 1}'))
    assert not fails(Turn('{"n": "one"}'), strict=False)
    assert not fails(Turn("Let me look.", calls=[Call("read")]))
    assert not fails(Turn('{"n', truncated=True))
    assert not fails(Turn("{}"), schema={"$ref": "#/nothing"})
    assert not fails(Turn("{}"), schema={"type": "OBJECT"})


def test_a_pattern_that_never_ends_is_given_up(bridge):
    bridge.provider.strict, bridge.provider.vendors = False, [VENDORS["deepseek schema"]]
    details = {"name": "output", "schema": {"pattern": r"^(\w+\s?)*$"}, "strict": True}
    body = request_of(CHAT, stream=True)
    body["response_format"] = {"type": "json_schema", "json_schema": details}
    bridge.provider.script = lambda _: Turn(json.dumps("a" * 99 + "!"))
    response = bridge.post(CHAT, CHAT, json=body)
    assert response.status_code == 422
    assert "could not check its answer in 5 s" in response.text
    bridge.provider.script = lambda _: Turn('"a few words"')
    assert bridge.post(CHAT, CHAT, json=body).is_success
