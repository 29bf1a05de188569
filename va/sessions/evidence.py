"""What an agent's terminal shows, and what its rules make of that. No I/O."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from va.agents.state_rules import Sign, StateRule, StateRules
from va.core.text import width_of
from va.pty_runtime.screen.status import StatusReport
from va.sessions.dialogs import Dialog, one_line, read_dialog


@dataclass(frozen=True)
class Evidence:
    """One look at an agent's terminal."""

    screen: str = ""
    title: str = ""
    report: StatusReport | None = None
    shows_progress: bool = False
    cols: int = 80
    styled: Callable[[], str] = str  # the screen with its colours, which is seldom needed


class Reading(NamedTuple):
    """What the evidence shows, if anything, and the rule that says so."""

    sign: Sign | None
    rule: str = "no rule matches"
    reason: str | None = None
    dialog: Dialog | None = None
    is_reported: bool = False  # the agent itself says so
    is_hosted: bool = False  # it comes from messages, not from a screen that may be half drawn


def read(rules: StateRules, whole: Evidence) -> Reading:
    main = _without_panel(rules, whole)
    has_box = bool(rules.box and _search(rules.box, main.screen))
    for rule in rules.rules:
        evidence = whole if rule.over_panel else main
        if (rule.without_box and has_box) or (found := _match(rule, evidence)) is None:
            continue
        reason, dialog = found.get("reason"), None
        if rule.report and evidence.report:
            reason = reason or evidence.report.message
        if rule.sign == "blocked":
            screen = "" if has_box else evidence.screen
            dialog = read_dialog(rules, screen, evidence.cols, evidence.styled)
            reason = reason or dialog.summary
        elif rule.sign == "working":
            retrying = rules.retrying and _search(rules.retrying, evidence.screen)
            why = retrying and (retrying["reason"] or "the provider does not answer")
            reason = f"Retrying: {why}" if why else None
        return Reading(rule.sign, rule.name, one_line(reason), dialog, rule.report is not None)
    return Reading(None)


def _without_panel(rules: StateRules, evidence: Evidence) -> Evidence:
    if not (rules.panel and (panel := _search(rules.panel, evidence.screen))):
        return evidence
    cols = width_of(evidence.screen[: panel.start()].rpartition("\n")[2])

    def cut(line: str) -> str:
        line = line[:cols]
        while (excess := width_of(line) - cols) > 0:
            line = line[: -((excess + 1) // 2)]
        return line.rstrip()

    screen = "\n".join(map(cut, evidence.screen.split("\n"))).rstrip()
    return replace(evidence, screen=screen, cols=cols)


def _match(rule: StateRule, evidence: Evidence) -> dict[str, str] | None:
    """The named groups of the rule's patterns, if all of them match."""
    if rule.progress and not evidence.shows_progress:
        return None
    groups: dict[str, str] = {}
    for pattern, text in (
        (rule.report, evidence.report.state if evidence.report else ""),
        (rule.title, evidence.title),
        (rule.screen, evidence.screen),
    ):
        if pattern is not None:
            if not (match := _search(pattern, text)):
                return None
            groups |= match.groupdict("")
    return None if rule.styled and not _search(rule.styled, evidence.styled()) else groups


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.MULTILINE)
