"""The launch log, which is read as it grows."""

import json
import math

from va.agents.conversation import Conversation
from va.conversations import log as launch_log
from va.conversations.origin import provider_of


def start(id, conversation, started=1.0):
    launch = launch_log.LaunchRecord(id, "claude", "/w", "direct", started, True, {}, conversation)
    launch_log.record_start(launch)


def test_only_new_lines_are_parsed_and_an_earlier_reading_stays_as_it_was(monkeypatch):
    for number in range(100):
        start(f"old{number}", f"c{number}")
    before, parsed, loads = launch_log.read_log(), [], json.loads
    monkeypatch.setattr(json, "loads", lambda line: parsed.append(line) or loads(line))
    start("old99", "later", started=2.0)
    after = launch_log.read_log()
    assert len(parsed) == 2
    assert after.last_in["claude", "c99"].id == "old99@1.0"
    assert (len(before.launches), before.last_in["claude", "c99"].id) == (100, "old99")


def test_a_line_that_is_read_half_written_counts_once_and_a_new_file_afresh():
    start("a", "c")
    start("a", "d", started=2.0)
    start("b", "c")
    launch_log.record("b", ended=3.0)
    path = launch_log.records_directory() / "launches.jsonl"
    data = path.read_bytes()
    for content in [*(data[:size] for size in range(len(data) + 1)), data.replace(b'"a"', b'"aa"')]:
        path.write_bytes(content)
        read, whole = launch_log.read_log(), launch_log.Log(content.split(b"\n"))
        assert (read.launches, read.last_in) == (whole.launches, whole.last_in)


def test_a_switch_of_provider_leaves_an_earlier_conversation_where_it_ran():
    def provider(id, updated=5.0):
        conversation = Conversation("claude", id, "/w", "", updated, 2.0, "", on_profile=True)
        return provider_of(conversation, launch_log.read_log())

    launch_log.record_start(launch_log.LaunchRecord("a", "claude", "/w", "p", 1.0, True, {}, "old"))
    launch_log.record("a", conversation_id="new")
    for profile in "qr":
        launch_log.record_switch("a", profile, "")
    assert provider("old", updated=math.inf) == "r"  # the agent has gone back to it
    for _ in range(2):
        assert [provider(id) for id in ("old", "never logged", "new")] == ["p", "p", "r"]
        launch_log.record("a", ended=9.0)
        start("a", "another", started=10.0)
