"""Whatever an agent's store holds, or a user searches for, the reply is well formed."""

import contextlib
import json
import os
import random
import sqlite3

import msgspec
import pytest

from tests.support.conversations import Sample
from tests.support.mutation import ODD_VALUES, ROUNDS, mutated, mutated_json
from va.agents.parts import Span
from va.conversations import catalog
from va.conversations.listing import Query, list_conversations
from va.conversations.reading import read_page
from va.protocol.conversations import ConversationPage

TEXT = [{"type": "text", "text": "some words"}]
CALL = {"id": "c", "name": "run", "input": {"a": 1}, "args": {"a": 1}, "arguments": {"a": 1}}
BLOCKS = [*TEXT, {"type": "thinking", "thinking": "hm"}, {"type": "tool_use", **CALL}]
RESULTS = [{"functionResponse": {"id": "c", "response": {"output": "done"}}}]
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": TEXT, "is_error": True}
RECORDS = {
    "claude": [
        {"type": "assistant", "message": {"content": BLOCKS}},
        {"type": "user", "message": {"content": [RESULT, *TEXT]}},
    ],
    "codex": [
        {"type": "response_item", "payload": {"call_id": "c", **item}}
        for item in (
            {"type": "message", "role": "assistant", "content": TEXT},
            {"type": "reasoning", "summary": TEXT},
            {"type": "function_call", **CALL},
            {"type": "function_call_output", "output": "done"},
        )
    ],
    "gemini": [
        {
            "id": "m",
            "type": "gemini",
            "content": "some words",
            "thoughts": [{"subject": "a", "description": "b"}],
            "toolCalls": [{**CALL, "result": RESULTS}],
        }
    ],
    "qwen-code": [
        {"type": "assistant", "message": {"parts": [*TEXT, {"functionCall": CALL}]}},
        {"type": "tool_result", "message": {"parts": RESULTS}},
    ],
    "pi": [
        {"message": {"role": "assistant", "content": BLOCKS}},
        {"message": {"role": "toolResult", "toolCallId": "c", "content": TEXT}},
    ],
    "copilot": [
        {"type": "assistant.message", "data": {"content": "some words", "toolRequests": [CALL]}},
        {"type": "tool.execution_complete", "data": {"result": {"content": "done"}}},
    ],
}


def assert_readable(sample):
    conversation = catalog.find(os.environ, sample.agent, sample.id)
    for span in (Span(), Span(after=0)):
        page = read_page(conversation, span)
        msgspec.convert(page, ConversationPage)
        json.dumps(page, allow_nan=False)
        assert {"text", "tool_call", "tool_result"} <= {part["kind"] for part in page["parts"]}
    assert list_conversations(os.environ, Query(query="some words"), ())


@pytest.mark.parametrize("agent", RECORDS)
def test_a_damaged_record_costs_only_itself(agent, home):
    chance, sample = random.Random(agent), Sample(agent, home)
    records = [each | {"timestamp": "2027-01-02T08:00:00Z"} for each in RECORDS[agent]]
    with sample.path.open("ab") as file:
        file.writelines(mutated_json(chance.choice(records), chance) + b"\n" for _ in range(ROUNDS))
    sample.append(*records)
    assert_readable(sample)


def test_a_damaged_row_costs_only_itself(home):
    chance, sample = random.Random(1), Sample("opencode", home)
    state = {"status": "completed", "input": {"a": 1}, "output": "done"}
    parts = [*TEXT, {"type": "tool", "callID": "c", "tool": "run", "state": state}]
    message = {"role": "assistant", "time": {"completed": 1}}

    def text_of(value):
        damaged = mutated_json(value, chance).decode(errors="replace")
        return damaged if chance.random() < 0.3 else json.dumps(value)

    with contextlib.closing(sqlite3.connect(sample.path)) as database, database:
        database.executescript(
            "DROP TABLE part; CREATE TABLE message (id, data);"
            "CREATE TABLE part (id, message_id, session_id, time_created, data)"
        )
        for n in range(ROUNDS):
            database.execute("INSERT INTO message VALUES (?, ?)", (n, text_of(message)))
            row = n, n, sample.id, chance.choice([1, None, "x", 1e300]), text_of(parts[n % 2])
            database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", row)
    assert_readable(sample)


def test_any_query_is_words_and_no_syntax(home):
    chance = random.Random(1)
    Sample("claude", home).append(*RECORDS["claude"])
    seed = 'some AND "words" NEAR(a b) text:x* -y ^z 项目 ไทย'.encode()
    for _ in range(ROUNDS // 5):
        words = mutated(seed, chance).decode(errors="surrogateescape")[:900].split()
        odd = str(chance.choice(ODD_VALUES))[:90]
        query = " ".join([*chance.sample(words, min(len(words), 1)), odd])
        with contextlib.suppress(UnicodeEncodeError):  # the schema refuses half a character
            query.encode()
            assert len(list_conversations(os.environ, Query(query=query), ())) <= 1
    assert list_conversations(os.environ, Query(query='"some" wor'), ())
    assert not list_conversations(os.environ, Query(query="some OR absent"), ())
