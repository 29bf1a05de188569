"""An agent's state, and how evidence changes it. Plain data: no PTY, and the caller's clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from va.protocol.models import AgentQuestion, AgentState
from va.sessions.evidence import Reading

# How long a sign must last to count, since a screen is drawn in steps.
_QUESTION_SECONDS = 0.2
_UNDRAWN_SECONDS = 2.5  # an agent may report its question well before it draws it
_READY_SECONDS = 0.3
_FIRST_READY_SECONDS = 0.7  # some agents show their box for a moment before their first question
_GONE_SECONDS = 0.5
# How long a screen must stand still before va concludes something from that.
_NO_WORK_SECONDS = 5.0
_UNKNOWN_SECONDS = 10.0
_FIRST_UNKNOWN_SECONDS = 20.0
_INTERRUPT_SECONDS = 5.0  # a turn that ends so soon after Esc or Ctrl-C was ended by it
_ASKED_AGAIN_SECONDS = 1.0
_REDRAW_SECONDS = 4.0  # for an agent to draw its question anew after a resize
_KEY_SECONDS = 2.0  # for the effect of a key to show
_TROUBLE_SECONDS = 5.0  # agents show an error only between two tries
_FAILURES_IN_A_ROW = 2


@dataclass(frozen=True)
class AgentStatus:
    """What state an agent is in, since when, and why."""

    agent: str
    state: AgentState
    since: float  # Unix time
    reason: str | None = None
    question: AgentQuestion | None = None
    evidence: str = "it has shown nothing that va knows yet"
    turns_ended: int = 0
    has_exited: bool = False

    @property
    def takes_prompt(self) -> bool:
        return self.state in ("idle", "done", "failed") and not self.has_exited


@dataclass
class StateMachine:
    """Turns readings, keys and looks into one steady status. Times are Unix times."""

    status: AgentStatus
    has_started: bool = False  # it is past its first-run questions
    turn_began: float | None = None
    awaits_work: bool = False  # a prompt was submitted, and no work has shown yet
    entered_at: float | None = None  # Enter was pressed at its prompt box
    interrupted_at: float = 0
    trouble: str | None = None  # the last error that it showed while it tried again
    trouble_at: float = 0
    asked_at: float = 0
    answered_at: float | None = None
    resized_at: float | None = None
    key_at: float | None = None  # of the last one that could answer a question
    questions_asked: int = 0
    fingerprint: str | None = None  # of the open question
    sign: str | None = None  # of the last reading
    sign_since: float = 0

    @classmethod
    def load(cls, saved: dict[str, Any]) -> "StateMachine":
        """From a dict of its fields, also of another version of va, whose fields may differ."""
        status = AgentStatus(**_fields_of(AgentStatus, saved["status"]))
        return replace(cls(**_fields_of(cls, saved)), status=status)

    def observe(
        self, reading: Reading, now: float, still_since: float, calls: Sequence[int] = ()
    ) -> float:
        """Returns when to look again if nothing else happens.

        `still_since` is when the screen last changed, and `calls` are the statuses with which the
        provider answered in this turn.
        """
        sign = "ready" if reading.sign == "failed" else reading.sign
        if self.fingerprint and sign != "blocked" and now < self._redrawn_by:
            return self._redrawn_by
        if reading.dialog and self.status.state == "blocked":
            sign_now = f"{sign} {reading.dialog.fingerprint}"  # another question must settle too
        elif reading.dialog and not reading.dialog.is_drawn:
            sign_now = "undrawn"
        else:
            sign_now = str(sign)
        if sign_now != self.sign:
            self.sign, self.sign_since = sign_now, now
        if sign == "working":
            self.note_work(now)
            if reading.reason:
                self.trouble, self.trouble_at = reading.reason, now
            shown = self.trouble if now < self.trouble_at + _TROUBLE_SECONDS else None
            self._become("working", now, reading.rule, _provider_trouble(calls) or shown)
            return math.inf
        if sign == "blocked":
            return self._observe_question(reading, now)
        if sign == "ready":
            return self._observe_ready(reading, now, still_since, calls)
        return self._observe_unknown(now, still_since)

    def _observe_question(self, reading: Reading, now: float) -> float:
        dialog = reading.dialog
        assert dialog is not None
        is_same = dialog.fingerprint == self.fingerprint
        if is_same and self.answered_at is not None:
            due, is_same = self.answered_at + _ASKED_AGAIN_SECONDS, False
        else:
            settling = _QUESTION_SECONDS if dialog.is_drawn else _UNDRAWN_SECONDS
            due = now if is_same or reading.is_hosted else self.sign_since + settling
        if now < due:
            return due
        question: AgentQuestion = {
            "id": f"{self.questions_asked + 1}-{dialog.fingerprint}",
            "text": dialog.text or reading.reason or "",
            "options": dialog.options,
        }
        reason, old = reading.reason or "It asks a question", self.status.question
        is_redrawn = old and now < self._redrawn_by and dialog.adds_nothing_to(old)
        if not (old and (is_same or is_redrawn)):
            self.questions_asked, self.asked_at = self.questions_asked + 1, now
        elif old["id"].endswith(dialog.fingerprint):
            question |= {"id": old["id"], "options": dialog.labelled_as(old["options"])}
        else:  # this window may hide the command or some answers, so the first wording stays
            question = old | {"options": dialog.labelled_as(old["options"])}
            reason = self.status.reason or reason
        self._become("blocked", now, reading.rule, reason, question)
        self.fingerprint, self.awaits_work = dialog.fingerprint, False
        return math.inf

    @property
    def _redrawn_by(self) -> float:
        """Until then, a question that looks different is the open one at a new size."""
        if self.resized_at is None or self.resized_at < self.asked_at:
            return -math.inf
        may_be_answered = self.key_at and self.key_at > max(
            self.asked_at, self.resized_at - _KEY_SECONDS
        )
        return -math.inf if may_be_answered else self.resized_at + _REDRAW_SECONDS

    def _observe_ready(
        self, reading: Reading, now: float, still_since: float, calls: Sequence[int]
    ) -> float:
        if self.status.takes_prompt and self.turn_began is None:
            if not calls:
                return math.inf
            self.turn_began, self.sign_since = self.entered_at, now  # it was too short to show
        due = self.sign_since + (_READY_SECONDS if self.has_started else _FIRST_READY_SECONDS)
        if reading.is_hosted and self.turn_began is None:
            due = now  # after a turn the wait stays, so that the agent can save its answer
        if self.awaits_work and self.turn_began:
            due = max(self.turn_began, still_since) + _NO_WORK_SECONDS
        if now < due:
            return due
        self.has_started = True
        if self.turn_began is None:
            self._become("idle", now, reading.rule)
            return math.inf
        # An agent that reports its own state knows which of its calls mattered.
        calls_failed = not reading.is_reported and calls and min(calls) >= 400
        if self.interrupted_at > max(self.turn_began, self.sign_since - _INTERRUPT_SECONDS):
            self._become("idle", now, reading.rule, "Interrupted")
        elif reading.sign == "failed" or calls_failed:
            reason = reading.reason or _provider_trouble(calls, 1) or "Its turn ended in an error"
            evidence = reading.rule if reading.sign == "failed" else "its provider's calls failed"
            self._become("failed", now, evidence, reason)
        else:
            self._become("done", now, reading.rule, "Finished")
        self.status = replace(self.status, turns_ended=self.status.turns_ended + 1)
        self.turn_began = self.entered_at = self.trouble = None
        self.awaits_work = False
        return math.inf

    def _observe_unknown(self, now: float, still_since: float) -> float:
        if self.fingerprint is not None:
            if now < (due := self.sign_since + _GONE_SECONDS):
                return due
            busy = self.has_started or self.turn_began is not None
            self._become("working" if busy else "starting", now, "its question is gone")
        patience = _UNKNOWN_SECONDS if self.has_started else _FIRST_UNKNOWN_SECONDS
        if now < (due := max(self.sign_since, still_since) + patience):
            return due
        reason = "It shows something that va does not know"
        self._become("blocked", now, "no rule matches, and the screen stands still", reason)
        return math.inf

    def note_work(self, now: float) -> None:
        """The agent has shown that it works, perhaps too briefly for `observe` to see."""
        self.turn_began, self.awaits_work = self.turn_began or now, False
        self.sign, self.has_started = "working", True

    def prompt_submitted(self, now: float) -> None:
        self.turn_began, self.entered_at, self.awaits_work = now, None, True
        self._become("working", now, "a prompt was submitted")

    def note_enter(self, now: float) -> None:
        """Enter answers an open question. If the same one still shows later, it counts as new."""
        if self.fingerprint is not None:
            self.answered_at = now
        elif self.status.takes_prompt:
            self.entered_at = now

    def note_key(self, now: float, key: str = "") -> None:
        """An option's number or letter answers as Enter does."""
        self.key_at, question = now, self.status.question
        for number, option in enumerate(question["options"] if question else [], 1):
            if key == str(number) or option["label"].endswith(f" ({key})"):
                self.answered_at = now

    def note_resize(self, now: float) -> None:
        self.resized_at = now

    def note_interrupt(self, now: float) -> None:
        self.interrupted_at = now

    def seen(self, now: float) -> None:
        if self.status.state in ("done", "failed") and not self.status.has_exited:
            self._become("idle", now, "its last turn has been seen")

    def exited_badly(self, now: float, reason: str) -> None:
        self._become("failed", now, "its process has ended", reason)
        turns = self.status.turns_ended + (self.turn_began is not None)
        self.status = replace(self.status, has_exited=True, turns_ended=turns)

    def _become(
        self,
        state: AgentState,
        now: float,
        evidence: str,
        reason: str | None = None,
        question: AgentQuestion | None = None,
    ) -> None:
        old = self.status
        # Notifications go by `since`, so a question that follows another at once restarts it.
        # One with no options may be the same question, reported before it was drawn.
        before = old.question if old.question and old.question["options"] else None
        is_next_question = before and question and before["id"] != question["id"]
        since = old.since if state == old.state and not is_next_question else now
        self.status = AgentStatus(
            old.agent, state, since, reason, question, evidence, old.turns_ended
        )
        self.fingerprint = self.answered_at = None


def _fields_of(kind: type, saved: dict[str, Any]) -> dict[str, Any]:
    return {field.name: saved[field.name] for field in fields(kind) if field.name in saved}


def _provider_trouble(calls: Sequence[int], in_a_row: int = _FAILURES_IN_A_ROW) -> str | None:
    if len(calls) >= in_a_row and min(calls[-in_a_row:]) >= 400:
        return f"The provider answers {calls[-1]}"
    return None
