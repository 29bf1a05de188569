"""Rewound conversations, saved as each real agent was seen to save them."""

import contextlib
import json
import os
import random
import sqlite3
import uuid

import pytest

from tests.support.conversations import Sample
from va.agents import lines
from va.agents.parts import Span
from va.conversations import catalog
from va.conversations.listing import Query, list_conversations
from va.conversations.reading import read_page

AGENTS = ["claude", "codex", "gemini", "qwen-code", "pi", "copilot", "opencode"]


class Store:
    """A conversation of prompts. `kept` has each live one's text and its place in the store."""

    def __init__(self, agent, home):
        self.agent, self.sample, self.kept = agent, Sample(agent, home, at=1000), []
        self.last = "root"
        self.sample.path.touch()
        if agent == "opencode":
            self.sql(
                "ALTER TABLE session ADD revert; DROP TABLE part; CREATE TABLE message (id, data);"
                "CREATE TABLE part (id, message_id, session_id, time_created, data)"
            )
        else:
            self.sample.append({"uuid": "root", "id": "root"})
        self.first = self.texts(read_page(self.conversation, Span()))

    def sql(self, script):
        with contextlib.closing(sqlite3.connect(self.sample.path)) as database:
            database.executescript(f"{script}; UPDATE session SET time_updated = time_updated + 1")

    @property
    def conversation(self):
        return catalog.find(os.environ, self.agent, self.sample.id)

    @staticmethod
    def texts(page):
        return [part["text"] for part in page["parts"]]

    def say(self, text):
        sample, id, parent = self.sample, str(uuid.uuid4()), self.last
        self.kept.append((text, id, parent, sample.path, sample.path.stat().st_size))
        self.last, content = id, [{"type": "text", "text": text}]
        sample.at += 1
        if self.agent == "opencode":
            self.sql(
                "DELETE FROM part WHERE rowid >= (SELECT rowid FROM part WHERE message_id ="
                " (SELECT json_extract(revert, '$.messageID') FROM session));"
                "UPDATE session SET revert = NULL;"
                f"""INSERT INTO message VALUES ('{id}', '{{"role": "user"}}');"""
                f"INSERT INTO part VALUES ('{id}', '{id}', '{sample.id}', 1,"
                f" '{json.dumps(content[0])}')"
            )
            return
        user = {"type": "user", "uuid": id, "parentUuid": parent}
        message = {"type": "message", "role": "user", "content": content}
        records = {
            "claude": user | {"message": message},
            "qwen-code": user | {"message": {"parts": content}},
            "pi": {"id": id, "parentId": parent, "message": message},
            "gemini": {"id": id, "type": "user", "content": content},
            "codex": {"type": "response_item", "payload": message},
            "copilot": {"type": "user.message", "data": {"content": text}, "id": id},
        }
        sample.append(records[self.agent])

    def rewind(self, count):
        """Claude Code and pi save nothing until the next prompt."""
        sample, (_, id, self.last, path, size) = self.sample, self.kept[-count]
        del self.kept[-count:]
        sample.at += 1
        if self.agent == "gemini":
            sample.append({"$rewindTo": id}, {"$patch": {"updates": [{"id": self.last}]}})
        elif self.agent == "qwen-code":
            parent, self.last = self.last, str(uuid.uuid4())
            sample.append({"uuid": self.last, "parentUuid": parent, "subtype": "rewind"})
        elif self.agent == "copilot":
            os.truncate(path, size)
        elif self.agent == "opencode":
            self.sql(f"UPDATE session SET revert = '{json.dumps({'messageID': id})}'")
        elif self.agent == "codex":
            sample.path = path.with_name(f"rollout-2027-{sample.id}_{uuid.uuid4()}.jsonl")
            base = {"thread_id": path.stem[-36:], "end_byte_offset": size}
            meta = {"id": sample.id, "cwd": "/p", "history_base": base}
            sample.append({"type": "session_meta", "payload": meta})

    def read_back(self):
        pages = [read_page(self.conversation, Span())]
        while pages[0]["start"]:
            pages.insert(0, read_page(self.conversation, Span(before=pages[0]["start"])))
        return [text for page in pages for text in self.texts(page)], pages[-1]


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("stretch_bytes", [700, 1 << 21])
def test_a_reader_a_follower_and_a_search_see_only_kept_turns(
    agent, stretch_bytes, home, monkeypatch
):
    store, chance = Store(agent, home), random.Random(1)
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", stretch_bytes)
    followed, page = store.read_back()
    for number in range(30):
        if store.kept and chance.random() < 0.3:
            store.rewind(chance.randint(1, len(store.kept)))
        store.say(f"word{number}x")
        expected = [*store.first, *(each[0] for each in store.kept)]
        assert store.read_back()[0] == expected
        while True:
            page = read_page(store.conversation, Span(page["end"], mark=page["mark"]))
            followed += store.texts(page)
            if page["rewound"]:
                followed, page = store.read_back()
            if not page["more"]:
                break
        assert followed == expected
        if number % 10 == 9:
            words = [f"word{each}x" for each in range(number + 1)]
            found = [w for w in words if list_conversations(os.environ, Query(query=w), ())]
            assert found == expected[len(store.first) :]


def test_what_opencode_has_undone_is_hidden_before_it_is_deleted(home):
    store = Store("opencode", home)
    store.say("one")
    store.say("two")
    page = store.read_back()[1]
    store.rewind(1)
    assert store.read_back()[0] == ["one"]
    assert read_page(store.conversation, Span(page["end"], mark=page["mark"]))["rewound"]


def test_pi_returns_to_a_branch_that_it_had_left(home):
    store = Store("pi", home)
    store.say("one")
    left = store.last
    store.rewind(1)
    store.say("other")
    store.last = left
    store.say("two")
    assert store.read_back()[0] == ["hello", "one", "two"]


def test_claude_codes_parallel_calls_and_compaction_are_no_rewinds(home):
    store = Store("claude", home)
    store.say("one")

    def record(kind, id, parent, block):
        return {"type": kind, "uuid": id, "parentUuid": parent, "message": {"content": [block]}}

    store.sample.append(
        record("assistant", "a", store.last, {"type": "tool_use", "input": "call a"}),
        record("user", "ra", "a", {"type": "tool_result", "content": "result a"}),
        record("assistant", "b", "a", {"type": "tool_use", "input": "call b"}),
        record("user", "rb", "b", {"type": "tool_result", "content": "result b"}),
        {"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": None},
    )
    for store.last, text in (("c", "two"), ("never saved", "three")):
        store.say(text)
    calls = ["call a", "result a", "call b", "result b"]
    assert store.read_back()[0] == ["hello", "one", *calls, "two", "three"]


def test_claude_code_saves_a_prompt_that_comes_during_a_turn_as_an_attachment(home):
    store = Store("claude", home)
    store.say("one")
    for text, mode, origin in [
        ("two", "prompt", "human"),
        ("a task has ended", "task-notification", None),
        ("from another agent", "prompt", "peer"),
    ]:
        queued = {"type": "queued_command", "prompt": text, "commandMode": mode}
        record = {"type": "attachment", "uuid": text, "parentUuid": store.last}
        store.sample.append(record | {"attachment": queued | {"origin": {"kind": origin}}})
        store.last = text
    store.say("three")
    assert store.read_back()[0] == ["hello", "one", "two", "three"]


@pytest.mark.parametrize("stretch_bytes", [200, 1 << 21])
def test_what_gemini_cli_copies_as_it_compresses_is_said_once(stretch_bytes, home, monkeypatch):
    store = Store("gemini", home)
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", stretch_bytes)
    reopened, removal = {"$set": {"sessionId": "s"}}, {"$patch": {"removeIds": ["old"]}}
    store.sample.append(reopened)  # as on resuming
    store.say("unanswered")
    store.sample.append(removal, reopened)
    store.say("one")
    store.sample.append({"id": "reply", "type": "gemini", "content": "Yes."}, removal, reopened)
    for number, text in enumerate(["A summary", "Got it.", "one", "Yes."]):
        kind = "gemini" if number % 2 else "user"
        copy = {"id": f"copy{number}", "type": kind, "content": [{"text": text}]}
        store.sample.append(copy, {"$set": {"lastUpdated": "now"}})
    store.sample.append(removal)
    store.say("two")
    assert store.read_back()[0] == [*store.first, "unanswered", "one", "Yes.", "two"]
