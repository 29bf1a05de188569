import json
import os
import random

import pytest

from tests.support.conversations import Sample
from tests.support.daemon import va
from tests.support.launching import Recorder
from va.agents import lines
from va.agents.parts import Span
from va.conversations import catalog
from va.conversations.listing import Query, list_conversations
from va.conversations.reading import read_page


def said(text):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}


def test_stretches_join_up_in_both_directions(home, monkeypatch):
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", 1000)
    chance, sample = random.Random(1), Sample("claude", home)
    texts = [f"{n} " + "x" * chance.choice([0, 50, 400, 850, 2500]) for n in range(200)]
    sample.append(*map(said, texts))
    conversation = catalog.find(os.environ, "claude", sample.id)
    forward = [read_page(conversation, Span(after=0))]
    while forward[-1]["more"]:
        forward.append(read_page(conversation, Span(after=forward[-1]["end"])))
    backward = [read_page(conversation, Span())]
    while backward[0]["start"]:
        backward.insert(0, read_page(conversation, Span(before=backward[0]["start"])))
    for pages in (forward, backward):
        found = [part["text"] for page in pages for part in page["parts"]]
        assert found == ["hello", *(text for text in texts if len(text) < 1000)]

    end, line = forward[-1]["end"], json.dumps(said("late")) + "\n"
    for piece, expected in ((line[:20], []), (line[20:], ["late"])):
        with sample.path.open("a") as file:
            file.write(piece)
        page = read_page(conversation, Span(after=end))
        assert [part["text"] for part in page["parts"]] == expected
        end = page["end"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "qwen-code", "pi", "copilot"])
def test_records_of_any_shape_are_passed_over(agent, home):
    chance, sample = random.Random(1), Sample(agent, home)
    keys = [
        "type",
        "role",
        "message",
        "payload",
        "data",
        "content",
        "parts",
        "text",
        "toolCalls",
        "functionResponse",
    ]
    words = [
        "user",
        "assistant",
        "gemini",
        "response_item",
        "message",
        "tool_result",
        "assistant.message",
    ]

    def anything(depth):
        if not depth or chance.random() < 0.3:
            return chance.choice([*words, None, 1, True])
        if chance.random() < 0.3:
            return [anything(depth - 1)]
        return {key: anything(depth - 1) for key in chance.sample(keys, 4)}

    conversation = catalog.find(os.environ, agent, sample.id)
    sample.append(*(anything(4) for _ in range(1000)))
    page = read_page(conversation, Span(after=0))
    assert page["end"] == sample.path.stat().st_size
    assert all(isinstance(part["text"], str) for part in page["parts"])


def test_a_conversation_is_addressed_as_it_is_listed(home, daemon, monkeypatch):
    claude = Recorder(home / "bin/claude")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    ids = ["01a2d6e5-a605-7d33", "01a2d6e5-a7ff-7d33", "77777777-a605-7d33"]
    for at, id in enumerate(ids):
        Sample("claude", home, id=id, at=1000 - at)
    listed = [each["short_id"] for each in list_conversations(os.environ, Query(), ())]
    assert listed == ["01a2d6e5-a6", "01a2d6e5-a7", "77777777"]

    launch = ("launch", "claude", "--terminal=current")
    for command in (
        (*launch, "--resume", listed[0]),
        (*launch, "--", f"--resume={listed[0]}"),
        ("session", "create", "claude", "--resume", listed[0]),
    ):
        assert va(*command, cwd=home).returncode == 0
        assert ids[0] in " ".join(claude.seen()["argv"])
    assert "give more of the id" in va(*launch, "--resume", "01a2d6e5").stderr
    page = daemon.api("GET", "/agents/claude/launch-sessions/77777777")
    assert (page["conversation_id"], page["parts"][0]["text"]) == (ids[2], "hello")
    assert va("launch", "archive", "-a", "claude", "77777777").returncode == 0
    assert len(list_conversations(os.environ, Query(), ())) == 2
