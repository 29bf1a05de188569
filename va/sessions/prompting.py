"""Gives the agent in a session a prompt when it can take one, and collects its answer."""

import contextlib
import functools
import logging
import math
import operator
import time
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable

import trio
from trio_util import move_on_when

from va.core.errors import Conflict, LimitReached, VaError
from va.core.registry import find_agent
from va.daemon.tasks import TaskOwner
from va.protocol.conversations import ConversationPart, PromptOutcome, PromptReply
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.agent_store import AgentStore
from va.sessions.hosted.host import Host, host_of
from va.sessions.hosted.turn import HostedTurn
from va.sessions.late_tools import wait_for_tools
from va.sessions.state_machine import AgentStatus
from va.sessions.submissions import Receipt, Submission
from va.sessions.typist import HasDraft, Typist, as_typed

MOST_WAITING = 16
_TOO_MANY = f"{MOST_WAITING} prompts are already waiting for their turn"
_APPEAR_SECONDS = 2.0  # for an agent that has just been started in a shell
_BOX_SECONDS = 15.0
_RETRY_SECONDS = 0.5
_RECORD_SECONDS = 3.0
_FLUSH_SECONDS = 5.0
_STORE_LOOK_SECONDS = 0.2

logger = logging.getLogger(__name__)
_locks = weakref.WeakValueDictionary[Hashable, "_Queue"]()


class _Queue:
    """A lock that lasts as long as somebody holds it or waits for it."""

    def __init__(self) -> None:
        self._lock = trio.StrictFIFOLock()

    @contextlib.asynccontextmanager
    async def turn(
        self, unless: Callable[[], Awaitable[object]] = trio.sleep_forever
    ) -> AsyncIterator[bool]:
        """Whether it is held. It is not if `unless` returned first."""
        if self._lock.statistics().tasks_waiting >= MOST_WAITING:
            raise LimitReached(_TOO_MANY)
        is_held = False
        try:
            async with move_on_when(unless):
                await self._lock.acquire()
                is_held = True
            yield is_held
        finally:
            if is_held:
                self._lock.release()


class Prompt:
    """One prompt for one session. A `patient` one waits out questions and drafts."""

    def __init__(
        self, session: Session, text: str, *, patient: bool = False, receipt: Receipt | None = None
    ) -> None:
        self._session, self._text, self._patient = session, as_typed(text), patient
        self._status = agent_of(session).status
        self._receipt = receipt or Receipt()
        self._hosted_turn: HostedTurn | None = None
        self._conversation_id: str | None = None
        self._turn: list[ConversationPart] = []

    async def give(self, *, wait: bool = False, timeout: float | None = None) -> PromptReply:
        """Raises `Conflict` if it was not submitted. With `wait`, it lasts as long as the turn."""
        with trio.move_on_after(timeout or math.inf):
            if earlier := self._receipt.submission:
                return await self._rejoin(earlier, wait)
            self._refuse_if_blocked()
            # A patient prompt that is ahead keeps its place for as long as a question is open.
            refused = functools.partial(self._status.wait_value, self._is_refused_in)
            async with _locks.setdefault(self._session, _Queue()).turn(refused) as is_next:
                if earlier := self._receipt.submission:  # the request before was still typing
                    return await self._rejoin(earlier, wait)
                if not is_next:
                    raise _asking(self._status.value)
                if host := host_of(self._session):
                    return await self._give_to(host, wait)
                store, submission = await self._submit()
                return await self._answer(store, submission) if wait else self.reply("submitted")
        status = self._status.value
        return self.reply("timed_out", status and (status.reason or f"it is {status.state}"))

    async def _rejoin(self, submission: Submission, wait: bool) -> PromptReply:
        if not wait:
            return self.reply("submitted")
        if host_of(self._session):
            return self.reply("failed", "a hosted agent's turn cannot be followed a second time")
        try:
            store = await trio.to_thread.run_sync(AgentStore.of, self._session)
        except Conflict:
            return self._outcome(None)
        return await self._answer(store, submission)

    async def _give_to(self, host: Host, wait: bool) -> PromptReply:
        while not ((status := self._running()).takes_prompt and host.is_free):
            self._refuse_if_blocked()
            await self._status.wait_value(functools.partial(operator.ne, status))
        self._hosted_turn, self._conversation_id = host.submit(self._text), host.conversation_id
        self._receipt.note(submission := Submission(time.time(), status.turns_ended))
        if not wait:
            return self.reply("submitted")
        stopped = await self._stopped(status.turns_ended)
        # From the store if it can be, since over ACP some agents mix warnings into their text.
        store = await trio.to_thread.run_sync(AgentStore.of, self._session)
        await self._read_whole_turn(store, submission.at, stopped)
        self._conversation_id = self._conversation_id or host.conversation_id
        return self._outcome(stopped)

    async def typist(self) -> Typist:
        """Raises if the session has no agent that va can type into."""
        with trio.move_on_after(_APPEAR_SECONDS if self._session.exit.value is None else 0):
            await self._status.wait_value(lambda status: status is not None)
        return Typist(self._session, find_agent(self._running().agent), self._text, self._receipt)

    async def _submit(self) -> tuple[AgentStore, Submission]:
        typist = await self.typist()
        give_up = math.inf
        while True:
            if not (status := self._running()).takes_prompt:
                give_up = math.inf
                self._refuse_if_blocked()
                await self._status.wait_value(functools.partial(operator.ne, status))
                continue
            if not status.turns_ended:
                await wait_for_tools(self._session, status.since)
            give_up = min(give_up, trio.current_time() + _BOX_SECONDS)
            store = await trio.to_thread.run_sync(AgentStore.of, self._session)
            place = await trio.to_thread.run_sync(store.place)
            try:
                # In turn, or two agents in one place that get the same prompt could be confused.
                async with _locks.setdefault(place, _Queue()).turn():
                    await typist.attempt()
                    if submission := self._receipt.submission:
                        await self._find_conversation(store, submission.at)
                        return store, submission
            except HasDraft as draft:
                if not self._patient:
                    raise Conflict(str(draft)) from None
                await self._box_changes(typist)
            if trio.current_time() > give_up:
                if not self._patient:
                    raise Conflict("the agent shows no prompt box that takes text")
                await self._box_changes(typist)
            await trio.sleep(_RETRY_SECONDS)

    def _running(self) -> AgentStatus:
        status: AgentStatus | None = self._status.value
        if self._session.exit.value is not None:
            raise Conflict("the session has exited")
        if status is None:
            raise Conflict("no agent runs in this session")
        if status.state == "failed" and not status.takes_prompt:
            raise Conflict(f"the agent has failed: {status.reason}")
        return status

    def _is_refused_in(self, status: AgentStatus | None) -> bool:
        return status is not None and status.state == "blocked" and not self._patient

    def _refuse_if_blocked(self) -> None:
        if self._is_refused_in(self._status.value):
            raise _asking(self._status.value)

    async def _box_changes(self, typist: Typist) -> None:
        content = await typist.content()
        while self._running().takes_prompt and await typist.content() == content:
            await self._session.new_output.wait(trio.current_time() + _BOX_SECONDS)
            await trio.sleep(_RETRY_SECONDS)

    async def _find_conversation(self, store: AgentStore, submitted_at: float) -> None:
        with trio.move_on_after(_RECORD_SECONDS):
            while not self._conversation_id:
                self._conversation_id = await trio.to_thread.run_sync(store.shown)
                if not self._conversation_id:
                    await trio.sleep(_STORE_LOOK_SECONDS)
                    await self._read_turn(store, submitted_at)

    async def _read_turn(self, store: AgentStore, submitted_at: float) -> VaError | None:
        """The agent may be in the middle of a write, so a failure is returned for a later try."""
        try:
            found = await trio.to_thread.run_sync(store.find_turn, self._text, submitted_at)
        except VaError as error:
            return error
        if found is None:
            return VaError("the prompt was submitted, but is not in the agent's store")
        self._conversation_id, self._turn = found
        return None

    async def _stopped(self, turns_before: int) -> AgentStatus | None:
        def has_stopped(status: AgentStatus | None) -> bool:
            if status is None or status.state in ("blocked", "failed"):
                return True
            return status.turns_ended > turns_before

        status: AgentStatus | None = await self._status.wait_value(has_stopped)
        return status

    async def _answer(self, store: AgentStore, submission: Submission) -> PromptReply:
        turns_before = submission.turns_before
        while True:
            status = await self._stopped(turns_before)
            problem = await self._read_whole_turn(store, submission.at, status)
            if not (status and self._only_seemed_done(status)):
                return self._outcome(status, problem)
            turns_before = status.turns_ended

    def _only_seemed_done(self, status: AgentStatus) -> bool:
        """On a busy machine an agent may show its work only after va took the turn for over."""
        now = self._status.value
        has_gone_on = now and (
            now.state in ("working", "blocked") or now.turns_ended > status.turns_ended
        )
        return bool(has_gone_on) and _is_done(status) and not self._ends_in_text

    @property
    def _ends_in_text(self) -> bool:
        return bool(self._turn) and self._turn[-1]["kind"] == "text"

    async def _read_whole_turn(
        self, store: AgentStore, submitted_at: float, status: AgentStatus | None
    ) -> VaError | None:
        # An agent may save the end of its answer a moment after it has shown it.
        deadline, earlier = trio.current_time() + _FLUSH_SECONDS * _is_done(status), None
        while True:
            problem = await self._read_turn(store, submitted_at)
            if self._is_whole(earlier) or trio.current_time() >= deadline:
                return problem
            earlier = self._turn
            await trio.sleep(_STORE_LOOK_SECONDS)

    def _is_whole(self, earlier: list[ConversationPart] | None) -> bool:
        """Whether the turn ends in text that stays the same, or that a hosted agent sent last."""
        if not self._ends_in_text:
            return False
        sent = self._hosted_turn and self._hosted_turn.latest.strip()
        return self._turn == earlier or self._turn[-1]["text"].strip() == sent

    def _outcome(self, status: AgentStatus | None, problem: VaError | None = None) -> PromptReply:
        if status is None:
            return self.reply("failed", "the agent has exited")
        if _is_done(status):
            return self.reply("failed", str(problem)) if problem else self.reply("done")
        if status.state in ("blocked", "failed"):
            return self.reply("blocked" if status.state == "blocked" else "failed", status.reason)
        return self.reply("failed", "the turn was interrupted")

    @property
    def is_submitted(self) -> bool:
        return self._receipt.submission is not None

    def reply(self, outcome: PromptOutcome, reason: str | None = None) -> PromptReply:
        said = [part["text"].strip("\n") for part in self._turn if part["kind"] == "text"]
        if self._hosted_turn and not said:
            said = [self._hosted_turn.answer]
        return {
            "outcome": outcome,
            "submitted": self.is_submitted,
            "reason": reason,
            "answer": "" if outcome == "submitted" else "\n\n".join(said),
            "conversation_id": self._conversation_id,
        }


def _asking(status: AgentStatus | None) -> Conflict:
    reason = status and status.reason
    return Conflict(f"the agent is asking a question: {reason or 'see its screen'}")


def _is_done(status: AgentStatus | None) -> bool:
    """`done` becomes `idle` at a look. An interrupted turn is `idle` too, but has a reason."""
    return status is not None and (
        status.state == "done" or (status.state, status.reason) == ("idle", None)
    )


class PromptQueue(TaskOwner):
    """Holds prompts that nobody waits for, such as a new agent's first, until they can be given."""

    def __init__(self, sessions: SessionManager) -> None:
        self._sessions = sessions
        self._held: dict[Prompt, tuple[str, str]] = {}  # each with its session's id and its text

    def to_carry(self) -> list[tuple[str, str]]:
        return [held for prompt, held in self._held.items() if not prompt.is_submitted]

    def carry_on(self, held: list[tuple[str, str]]) -> None:
        for session_id, text in held:
            if session := self._sessions.find(session_id):
                self._hold(Prompt(session, text, patient=True), session_id, text)

    async def add(self, session: Session, text: str) -> PromptReply:
        prompt = Prompt(session, text, patient=True)
        await prompt.typist()
        if sum(session_id == session.id for session_id, _ in self._held.values()) >= MOST_WAITING:
            raise LimitReached(_TOO_MANY)
        self._hold(prompt, session.id, text)
        return prompt.reply("queued")

    def _hold(self, prompt: Prompt, session_id: str, text: str) -> None:
        self._held[prompt] = session_id, text
        self._start_soon(f"prompt for {session_id}", self._give, session_id, prompt)

    async def _give(self, session_id: str, prompt: Prompt) -> None:
        try:
            await prompt.give()
        except VaError as error:
            logger.warning("session %s did not get its prompt: %s", session_id, error)
        except Exception:
            logger.exception("session %s did not get its prompt", session_id)
        finally:
            del self._held[prompt]
