"""A strict schema, at a provider that can only be told of it in words."""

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
        assert response.is_success or response.status_code == 422, response.text
        return "its answer does not fit" in response.text

    assert fails(Turn('{"n": "one"}'))
    assert fails(Turn("One."))
    assert not fails(Turn('{"n": 1}'))
    assert not fails(Turn('{"n": "one"}'), strict=False)
    assert not fails(Turn("Let me look.", calls=[Call("read")]))
    assert not fails(Turn('{"n', truncated=True))
    assert not fails(Turn("{}"), schema={"$ref": "#/nothing"})
    assert not fails(Turn("{}"), schema={"type": "OBJECT"})
