"""Questions recorded from the real agents: at several sizes, and with unusual answers."""

import json
from pathlib import Path

import pytest

from tests.sessions.test_state_machine import UNKNOWN, WORKING, Run
from va.agents import adapter_of
from va.pty_runtime.screen.status import StatusReport
from va.sessions.evidence import Evidence, read

RESIZED = json.loads(Path(__file__).with_name("resized_questions.json").read_text("utf-8"))
AUTO_MODE = """\
────────────────────────────────────────
  Auto mode can't check actions in this
  session

  You can stay in auto mode and approve
  each action that needs the check.

  enter to stay in auto mode · shift+tab
  to leave for accept edits mode and
  stop · esc to cancel"""
REWIND = """\
  ❯ say-3                       18:24

╭──────────────────────────────────────────╮
│ Rewind to a previous point               │
│                                          │
│ ❯  3. say-3 (3m ago)                     │
│    2. say-2 (3m ago)                     │
│    1. say-1 (4m ago)                     │
│                                          │
│ ↑↓ Navigate · Enter Select · Esc Cancel  │
╰──────────────────────────────────────────╯"""


def reading(agent, screen, cols=80):
    evidence = Evidence(screen, report=StatusReport("blocked", ""), cols=cols)
    return read(adapter_of(agent).states, evidence)


def readings(agent):
    return [reading(agent, "\n".join(each["screen"]), each["cols"]) for each in RESIZED[agent]]


@pytest.mark.parametrize("agent", sorted(RESIZED))
def test_a_question_and_its_numbers_outlast_a_resize(agent):
    run, (wide, *narrower) = Run(), readings(agent)
    run.show(wide)
    first = run.status
    for shown in (*narrower, wide):
        run.machine.note_resize(run.now)
        assert run.show(UNKNOWN) == run.show(WORKING) == run.show(shown, 6) == "blocked"
        question = run.status.question
        assert (question["id"], run.status.since) == (first.question["id"], first.since)
        options = question["options"]
        found = [shown.dialog.find(options, index) for index in range(len(options))]
        hidden = len(first.question["options"]) - len(shown.dialog.options)
        assert found == [*shown.dialog.options, *[None] * hidden]


@pytest.mark.parametrize("cause", ["a key", "a late change"])
def test_the_next_question_is_new_even_after_a_resize(cause):
    run, (one, _, other) = Run(), readings("claude")
    run.show(one)
    first = run.status.question["id"]
    run.machine.note_resize(run.now)
    if cause == "a key":  # such as a digit, from a viewer of another size
        run.machine.note_key(run.now)
    else:
        run.show(one, 5)
    run.show(other)
    assert run.status.question["id"] != first


def test_keys_that_a_question_names_are_its_options():
    dialog = reading("claude", AUTO_MODE).dialog
    assert [(each["label"], each["keys"]) for each in dialog.options] == [
        ("Stay in auto mode", ["enter"]),
        ("Leave for accept edits mode and stop", ["shift-tab"]),
        ("Cancel", ["esc"]),
    ]
    assert dialog.text.endswith("needs the check.")
    form = "────────────\n  Name the branch\n\n  main\n\n  enter to confirm · esc to cancel"
    assert reading("claude", form).dialog.options == []


def test_a_list_may_count_down():
    dialog = reading("copilot", REWIND).dialog
    assert dialog.text == "Rewind to a previous point"
    assert [each["label"][:5] for each in dialog.options] == ["say-3", "say-2", "say-1"]
