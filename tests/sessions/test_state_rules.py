"""Agents' rules on screens recorded from the real programs, in the size that is not run live."""

import json
from pathlib import Path

import pytest

from va.agents import adapter_of
from va.pty_runtime.screen.status import StatusReport
from va.sessions.evidence import Evidence, read

RECORDED = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in Path(__file__).with_name("screens").glob("*.json")
}
SIGNS = {
    "first run": "blocked",
    "idle": "ready",
    "working": "working",
    "permission": "blocked",
    "arrow": "blocked",
    "quoting": "ready",  # the answer quotes the whole permission question
    "ask": "blocked",
    "interrupted": "ready",
    "error": "failed",
    "retrying": "working",
    "menu": "blocked",
}


def reading(agent, step, *, signals=True):
    shown = RECORDED[agent]["steps"][step]
    told = {
        "title": shown.get("title", ""),
        "report": StatusReport(*shown["report"]) if "report" in shown else None,
        "shows_progress": shown.get("progress", False),
    }
    evidence = Evidence(
        screen="\n".join(shown["screen"]),
        cols=RECORDED[agent]["cols"],
        styled=lambda: "\n".join(shown.get("styled", [])),
        **(told if signals else {}),
    )
    return read(adapter_of(agent).states, evidence)


@pytest.mark.parametrize("agent", sorted(RECORDED))
def test_each_step_has_its_sign(agent):
    steps = RECORDED[agent]["steps"]
    assert {step: reading(agent, step).sign for step in steps} == {s: SIGNS[s] for s in steps}


@pytest.mark.parametrize("agent", sorted(RECORDED))
def test_the_screen_alone_tells_questions_and_work(agent):
    """As for an older version, or a user who has switched the title off."""
    for step in RECORDED[agent]["steps"]:
        sign = reading(agent, step, signals=False).sign
        if SIGNS[step] in ("blocked", "working"):
            assert sign == SIGNS[step], step
        else:
            assert sign not in ("blocked", "working"), step


@pytest.mark.parametrize("agent", sorted(RECORDED.keys() - {"pi"}))
def test_an_arrow_moves_the_selection_within_one_question(agent):
    before, after = reading(agent, "permission").dialog, reading(agent, "arrow").dialog
    assert "touch made.txt && rm made.txt" in before.text
    assert before.fingerprint == after.fingerprint
    back = "left" if agent == "opencode" else "up"
    assert [dialog.options[0]["keys"] for dialog in (before, after)] == [["enter"], [back, "enter"]]
    assert before.options[-1]["label"].startswith(("No", "Reject"))


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen-code", "opencode"])
def test_a_models_own_question_has_its_options(agent):
    dialog = reading(agent, "ask").dialog
    assert dialog.summary == "Which colour do you want?"
    assert [option["label"] for option in dialog.options[:2]] == ["Red: Warm", "Blue: Cold"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "pi"])
def test_a_retry_on_the_screen_is_the_reason(agent):
    assert reading(agent, "retrying").reason.startswith("Retrying: ")
    assert reading(agent, "working").reason is None


def test_opencodes_side_panel_is_no_part_of_what_it_says():
    found = {}
    for step, shown in json.loads(Path(__file__).with_name("side_panel.json").read_bytes()).items():
        styled = "\n".join(shown.get("styled", []))
        evidence = Evidence("\n".join(shown["screen"]), cols=shown["cols"], styled=styled.__str__)
        seen = read(adapter_of("opencode").states, evidence)
        labels = [option["label"] for option in seen.dialog.options] if seen.dialog else []
        found[step] = (seen.sign, seen.reason, *labels)
    error = '{"error": {"message": "bad request here", "type": "invalid_request_error"}}'
    permission = "△ Permission required ← Access external directory /usr/lib Patterns - /usr/lib/*"
    colours = ("Red: 暖かい色です", "Blue: Cold", "Type your own answer")
    assert found == {
        "error": ("failed", error),
        "ask": ("blocked", "Which colour do you want?", *colours),
        "permission": ("blocked", permission, "Allow once", "Allow always", "Reject"),
        "menu": ("blocked", "Commands"),
        "wider menu": ("blocked", "Commands"),
    }


def test_pi_asks_before_it_resumes_in_another_folder():
    screen = (
        "Session found in different project: /a\nFork this session into current directory? [y/N]"
    )
    found = read(adapter_of("pi").states, Evidence(screen))
    assert (found.sign, found.reason) == ("blocked", "Fork this session into current directory?")


def test_claude_code_is_ready_only_if_shells_are_all_that_still_runs():
    def sign_under(text):
        screen = f"{text}\n\n{'─' * 40}\n❯ \n{'─' * 40}\n  1 shell"
        evidence = Evidence(screen, report=StatusReport("working"))
        return read(adapter_of("claude").states, evidence).sign

    ended = "✻ Worked for 3s · done 3:11 AM · 1 shell still running"
    assert sign_under(ended) == "ready"
    assert sign_under(ended.replace("1 shell ", "2 shells\n  ")) == "ready"
    assert sign_under(f"{ended}\n\n❯ Go on\n\n✻ Cooking…") == "working"
    assert sign_under(f"● It showed:\n  {ended}") == "working"
    assert sign_under(ended.replace("1 shell", "1 shell, 1 local agent")) == "working"


def test_a_scrollbar_is_no_part_of_an_error():
    screen = "  ✕ [API Error: 400 provider  │\n    'work': bad request]      █\n────────────\n>"
    found = read(adapter_of("qwen-code").states, Evidence(screen))
    assert (found.sign, found.reason) == ("failed", "API Error: 400 provider 'work': bad request")


def test_a_sign_in_dialog_with_no_hint_of_keys_is_a_question():
    screen = "  ┌──────┐\n  │ › One │\n  │   Its description │\n  └──────┘"
    found = read(adapter_of("qwen-code").states, Evidence(screen))
    assert (found.sign, found.dialog.options) == ("blocked", [])


@pytest.mark.parametrize("agent", sorted(RECORDED))
def test_no_rule_backtracks_without_end_on_a_tall_screen(agent):
    for step in RECORDED[agent]["steps"].values():
        tall = [line for line in step["screen"][:-5] for _ in range(10)] + ["     █"] * 60
        assert read(adapter_of(agent).states, Evidence("\n".join(tall))).sign != "failed"
