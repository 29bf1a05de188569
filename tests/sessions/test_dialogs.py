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

NARROW = """\
╭────────────────────────────────────────╮
│ Do you want to run this command?       │
│                                        │
{}
│                                        │
│ ↑/↓ to navigate · enter to select ·    │
│ esc to cancel                          │
╰────────────────────────────────────────╯"""
YES_SELECTED = """\
│ ❯ 1. Yes                               │
│   2. No, and tell Copilot what to do   │
│   differently (Esc to stop)            │"""
NO_SELECTED = """\
│   1. Yes                               │
│ ❯2. No, and tell Copilot    (Esc to    │
│     what to do differently stop)       │"""
NOT_YET_DRAWN = """\
• Working (0s • esc to interrupt)


› Ask Codex to do anything

  m1 medium · ~/p
  ← for agents · ? for shortcuts"""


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
        assert question["text"].split() == first.question["text"].split()
        options = question["options"]
        assert options == first.question["options"]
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


@pytest.mark.parametrize("agent", sorted(RESIZED))
def test_a_question_with_other_words_is_new_though_no_key_was_pressed(agent):
    """As when a hook or an editor answers the first one, just after a resize."""
    run, narrow = Run(), RESIZED[agent][1]
    run.show(readings(agent)[0])
    first = run.status.question["id"]
    run.machine.note_resize(run.now)
    run.show(reading(agent, "\n".join(narrow["screen"]).replace("touch", "shred"), narrow["cols"]))
    assert run.status.question["id"] != first
    assert "shred" in run.status.question["text"]


def test_a_digit_ends_a_question_though_a_small_window_shows_the_next_one_alike():
    run, (wide, _, small) = Run(), readings("claude")
    run.show(wide)
    first = run.status.question["id"]
    run.machine.note_resize(run.now)
    run.show(small, 5)
    run.machine.note_key(run.now, "1")
    run.show(small, 2)
    assert run.status.question["id"] != first
    assert run.status.question["text"] == "Do you want to proceed?"


def test_a_label_that_wraps_anew_when_selected_can_be_chosen():
    yes, no = (reading("copilot", NARROW.format(each), 42) for each in (YES_SELECTED, NO_SELECTED))
    run = Run()
    run.show(yes)
    first = run.status.question
    run.show(no)
    now = run.status.question
    assert (now["id"], now["options"][1]["label"]) == (first["id"], first["options"][1]["label"])
    assert no.dialog.find(now["options"], 1)["keys"] == ["enter"]


def test_codexs_footer_is_not_the_question_that_it_has_yet_to_draw():
    run = Run()
    run.show(WORKING)
    assert run.show(reading("codex", NOT_YET_DRAWN), 1.5) == "working"
    run.show(readings("codex")[0])
    assert run.status.question["id"].startswith("1-")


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
