"""The chat with the paired user: their messages and presses become prompts, answers or commands."""

import contextlib
import itertools
import logging
import secrets
import time
from collections.abc import Iterator

import trio

from va.channels.base import ChatMessage, Incoming, Messenger, Press
from va.channels.commands import HARMLESS, HELP, ChatCommands, DaemonParts, command_in
from va.channels.line import Line
from va.channels.record import Action, ChannelRecord, Subject
from va.channels.telling import Teller, title_of
from va.core.errors import Conflict, LimitReached, NotFound, VaError
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.answering import answer_question
from va.sessions.describe import describe_session
from va.sessions.prompting import MOST_WAITING, Prompt
from va.sessions.state_machine import AgentStatus
from va.sessions.submissions import Receipt

_LATE_SECONDS = 120
_STALE = "That is no longer open."

logger = logging.getLogger(__name__)


class PairedChat:
    """One channel at work. An event is on disk as taken before it has any effect."""

    _nursery: trio.Nursery

    def __init__(self, parts: DaemonParts, record: ChannelRecord, messenger: Messenger) -> None:
        self.line = Line(record, messenger)
        self._record, self._sessions = record, parts.sessions
        self._submissions = parts.submissions
        self._teller = Teller(parts.sessions, record, self.line)
        self._commands = ChatCommands(parts, record, self.line, self._teller)

    async def run(self) -> None:
        async with trio.open_nursery() as self._nursery:
            self._nursery.start_soon(self.line.deliver)
            if self._record.user:
                self._nursery.start_soon(self._teller.run)
            left, self._record.waiting = self._record.waiting, {}
            for action in itertools.chain(*left.values()):
                if not self._submissions.find(action.key):
                    self._ask_first(action, "while va restarted")
            for session in self._sessions:
                if session.id in left and (status := agent_of(session).status.value):
                    self._record.waiting[session.id] = []  # the chat is owed how its turn ends
                    turns = status.turns_ended if status.state in ("working", "blocked") else None
                    self._nursery.start_soon(self._give_waiting, session, turns)
            await self.line.receive(self._take)
            self._nursery.cancel_scope.cancel()

    @contextlib.contextmanager
    def _reporting(self, lead: str = "Not done", about: Subject | None = None) -> Iterator[None]:
        try:
            yield
        except VaError as error:
            self.line.say(f"{lead}: {error}", about)
        except Exception:
            logger.exception("%s: a message could not be handled", self._record.kind)
            self.line.say(f"{lead}: this is a bug in va; the daemon's log has the details", about)

    async def _take(self, event: Incoming) -> None:
        record, content = self._record, event.content
        with self._reporting():
            if content and event.user == record.user:
                await self.line.settled()
                await (self._press(content) if isinstance(content, Press) else self._read(content))
            elif isinstance(content, ChatMessage) and record.pair(
                content.text, event.user, event.user_name
            ):
                logger.info("%s is paired with the user %s", record.kind, record.user)
                self.line.say(f"Paired. You will hear when an agent needs you.\n\n{HELP}")
                self._nursery.start_soon(self._teller.run)
                await record.save()

    async def _read(self, message: ChatMessage) -> None:
        record, command = self._record, command_in(message.text)
        session_id = record.current
        if message.replies_to:  # never another agent than the one that was meant
            session_id = record.subjects.get(message.replies_to, Subject()).session_id
        if not command:
            record.remember(message.id, Subject(session_id=session_id))
            record.current = session_id or record.current  # also if this one cannot be sent
        await record.save()
        if not message.text.strip():
            raise VaError("va takes only text")
        if message.replies_to and not (session_id or command):
            raise NotFound("the message that you replied to is about no agent; see /sessions")
        action, waited = (
            Action(text=message.text, session_id=session_id),
            time.time() - message.sent_at,
        )
        if waited > _LATE_SECONDS and not (command and command[0] in HARMLESS):
            self._ask_first(action, f"for {waited / 60:.0f} minutes")
        else:
            await self._run(action)

    def _ask_first(self, action: Action, how_long: str) -> None:
        command, target = command_in(action.text), ""
        if not command or command == ("cancel", ""):
            with contextlib.suppress(NotFound):
                target = f" to {title_of(describe_session(self._commands.session_of(action)))}"
        buttons = [
            action.model_copy(update={"label": "Send it"}),
            Action(kind="drop", label="Drop it"),
        ]
        self.line.say(
            f"This message{target} has waited {how_long}. Send it now?\n\n{action.text}",
            Subject(session_id=action.session_id, buttons=buttons),
        )

    async def _press(self, press: Press) -> None:
        action = self._record.take_button(press.message_id, press.button)
        await self._record.save()
        if action is None or (action.kind == "answer" and not self._is_open(action)):
            if not await self.line.acknowledge(press, _STALE):
                self.line.say(_STALE)
            return
        await self.line.acknowledge(press, action.label)
        if action.kind == "answer":
            await self._answer(action)
        elif action.kind == "run":
            await self._run(action)

    def _is_open(self, action: Action) -> bool:
        return any(
            (info["session_id"], info["pid"], question["id"])
            == (action.session_id, action.pid, action.question_id)
            for info in map(describe_session, self._sessions)
            if (question := info["agent_question"])
        )

    async def _answer(self, action: Action) -> None:
        session = self._commands.session_of(action)
        title, about = title_of(describe_session(session)), Subject(session_id=session.id)
        with self._reporting(f"{title} was not answered", about):
            await answer_question(session, action.question_id, action.option)
            self.line.say(f"Answered {title}: {action.label}", about, quiet=True)
            return
        if self._is_open(action):  # its buttons are used up
            await self._teller.tell_afresh(session.id)

    async def _run(self, action: Action) -> None:
        if command := command_in(action.text):
            await self._commands.run(*command, action)
            return
        session, record = self._commands.session_of(action), self._record
        info, about = describe_session(session), Subject(session_id=session.id)
        title, state = title_of(info), info["agent_state"]
        if state is None:
            raise Conflict(f"no agent runs in {title} now")
        if state == "blocked":
            self.line.say(f"Not sent: {title} is asking a question. Answer it first.", about)
            await self._teller.tell_afresh(session.id)
            return
        if session.id not in record.waiting:
            self._nursery.start_soon(self._give_waiting, session)
        waiting = record.waiting.setdefault(session.id, [])
        if len(waiting) >= MOST_WAITING:
            raise LimitReached(f"{MOST_WAITING} messages are already waiting for {title}")
        is_busy = waiting or state in ("starting", "working")
        waiting.append(Action(session_id=session.id, text=action.text, key=secrets.token_hex(8)))
        note = f"{title} is busy, and gets this next." if is_busy else f"Sending to {title}."
        self.line.say(note, about, quiet=True)
        await record.save()

    async def _give_waiting(self, session: Session, turns_before: int | None = None) -> None:
        """Tells how each turn ends before the next begins, so that no answer is missed."""
        waiting, about = self._record.waiting[session.id], Subject(session_id=session.id)
        title = title_of(describe_session(session))
        await self._see_turn_out(session, turns_before)
        while waiting:
            action, turns_before = waiting[0], None
            receipt = Receipt(self._submissions, action.key)
            with self._reporting(f"{title} did not take your message", about):
                await Prompt(session, action.text, receipt=receipt).give()
            if submission := receipt.submission:
                turns_before = submission.turns_before
            if action in waiting:  # /cancel drops them all
                waiting.remove(action)
            with self._reporting():
                await self._record.save()
            await self._see_turn_out(session, turns_before)
        del self._record.waiting[session.id]

    async def _see_turn_out(self, session: Session, turns_before: int | None) -> None:
        """`turns_before` is None unless the turn is one that the chat began."""

        def is_over(status: AgentStatus | None) -> bool:
            if status is None or status.state == "failed":
                return True
            is_later = turns_before is None or status.turns_ended > turns_before
            return is_later and status.state in ("idle", "done")

        status = await agent_of(session).status.wait_value(is_over)
        info = describe_session(session)
        if turns_before is not None:
            if status is None:
                about = Subject(session_id=session.id)
                self.line.say(f"The agent in {title_of(info)} has exited.", about)
            elif (info["agent_state"], info["agent_state_reason"]) == ("idle", None):
                info["agent_state"] = "done"  # a viewer has seen it, but the chat has not
        await self._teller.tell(info)
