"""Tells the chat when an agent is blocked, done or failed: with its question, or its answer."""

import contextlib

import trio

from va.agents.parts import Span
from va.channels.line import Line
from va.channels.record import Action, ChannelRecord, Subject
from va.core.errors import VaError
from va.protocol.attention import News, headline, name_of, occasion, place_words, reason_of
from va.protocol.conversations import ConversationPart
from va.protocol.models import SessionInfo
from va.protocol.naming import SHORT_ID
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions.agent_store import AgentStore
from va.sessions.describe import describe_session
from va.sessions.notifying import is_unseen, still_calling, watch_news

_ON_SCREEN_SECONDS = 20.0
_DRAWING_SECONDS = 2.0
_LONGEST_TEXT = 12_000
_LONGEST_UNASKED_ANSWER = 3000
_FLUSH_LOOKS = 15
_LOOK_SECONDS = 0.2


def title_of(session: SessionInfo) -> str:
    return session["name"] or f"{name_of(session)} ({session['session_id'][:SHORT_ID]})"


def _news_key(session: SessionInfo) -> str | None:
    """Tells one piece of news from the next. Each question is news, as it has its own buttons."""
    call, question = occasion(session), session["agent_question"]
    return f"{call} {question['id']}" if call and question else call


class Teller:
    """Tells each piece of news once, also across a restart."""

    def __init__(self, sessions: SessionManager, record: ChannelRecord, line: Line) -> None:
        self._sessions, self._record, self._line = sessions, record, line
        self._told = {s.session_id: s.occasion for s in record.subjects.values() if s.occasion}

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            await watch_news(
                self._sessions,
                News(_news_key, from_the_start=True),
                lambda news: nursery.start_soon(self._tell_unless_seen, news),
            )

    async def _tell_unless_seen(self, news: SessionInfo) -> None:
        if news["agent_state"] == "blocked" and not news["agent_question"]:
            await trio.sleep(_DRAWING_SECONDS)  # an agent may report a question before it shows it
        # Someone who has it on screen gets time to see to it, but may have walked away.
        if not self._is_asked(news) and not is_unseen(self._sessions, news):
            await trio.sleep(_ON_SCREEN_SECONDS)
        if still_calling(self._sessions, news, _news_key):
            await self.tell(news)

    def _is_asked(self, news: SessionInfo) -> bool:
        return news["session_id"] in self._record.waiting

    async def tell(self, news: SessionInfo, *, again: bool = False) -> None:
        """Does nothing unless an agent calls for its user."""
        id, call, state = news["session_id"], _news_key(news), news["agent_state"]
        if not (call and state) or (self._told.get(id) == call and not again):
            return
        listed = {session.id for session in self._sessions}
        self._told = {each: told for each, told in self._told.items() if each in listed}
        self._told[id] = call
        is_owed = self._is_asked(news) and state != "blocked"
        text, longest, buttons = reason_of(news) or "", _LONGEST_TEXT, []
        if question := news["agent_question"]:
            asked = Action(
                kind="answer", session_id=id, question_id=question["id"], pid=news["pid"]
            )
            buttons = [
                asked.model_copy(update={"label": f"{number}. {each['label']}", "option": number})
                for number, each in enumerate(question["options"], 1)
            ]
            text = "\n".join([question["text"] or text, "", *(each.label for each in buttons)])
        elif state == "done":
            text = await self._answer(news)
            if not (is_owed or id == self._record.current):
                longest = _LONGEST_UNASKED_ANSWER
        if state == "blocked" and not buttons:
            text = f"{text.rstrip()}\n\nAnswer this in the dashboard, or with `va session attach`."
        self._line.say(
            f"{headline(news)}\n{place_words(news)}\n\n{_shortened(text, longest)}".strip(),
            Subject(session_id=id, occasion=call, buttons=buttons),
            holds=lambda: is_owed or still_calling(self._sessions, news, _news_key) is not None,
        )

    async def tell_afresh(self, session_id: str) -> None:
        await self.tell(describe_session(self._sessions.get(session_id)), again=True)

    async def _answer(self, news: SessionInfo) -> str:
        """An agent may save the end of its answer a moment after it has shown it."""
        turn: list[ConversationPart] = []
        for _ in range(_FLUSH_LOOKS):
            with contextlib.suppress(VaError):  # it may be in the middle of a write
                parts = await trio.to_thread.run_sync(
                    _latest_parts, self._sessions.get(news["session_id"])
                )
                earlier, turn = turn, _turn_at(parts, news["agent_state_since"] or 0)
                if turn and turn == earlier and turn[-1]["kind"] == "text":
                    break
            await trio.sleep(_LOOK_SECONDS)
        said = [part["text"].strip("\n") for part in turn if part["kind"] == "text"]
        return "\n\n".join(said) or "va found no text of this turn."


def _latest_parts(session: Session) -> list[ConversationPart]:
    return AgentStore.of(session).page(Span())["parts"]


def _turn_at(parts: list[ConversationPart], moment: float) -> list[ConversationPart]:
    """What followed the last prompt before that moment. The next turn may have begun since."""
    turn: list[ConversationPart] = []
    for part in parts:
        if part["kind"] != "prompt":
            turn.append(part)
        elif (part["time"] or 0) > moment:
            break
        else:
            turn = []
    return turn


def _shortened(text: str, longest: int) -> str:
    if len(text) <= longest:
        return text
    gap = f"[{len(text) - longest:,} characters left out; the dashboard has them]"
    return f"{text[: longest // 2]}\n\n{gap}\n\n{text[-longest // 2 :]}"
