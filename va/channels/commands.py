"""The chat's commands."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

import trio

from va.channels.line import Line
from va.channels.record import Action, ChannelRecord, Subject
from va.channels.telling import Teller, title_of
from va.conversations.handover import Handovers
from va.core.errors import NotFound, VaError
from va.core.settings import LiveSettings
from va.core.workspaces import all_workspaces
from va.protocol.attention import needs_user, reason_of, state_of
from va.protocol.models import SessionInfo
from va.protocol.naming import session_named
from va.protocol.questions import SHOW, Question
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.sessions.cancelling import cancel_turn
from va.sessions.describe import describe_session
from va.sessions.pickup import PickupRequest
from va.sessions.request import SessionRequest
from va.sessions.start import SessionStarter
from va.sessions.submissions import Submissions

COMMANDS = {
    "sessions": "List the agents and their states",
    "switch": "Choose the agent that your messages go to: /switch NAME",
    "new": "Start a hosted agent: /new [AGENT] [WORKSPACE]",
    "cancel": "Interrupt the agent's turn",
    "pickup": "Go on with a conversation that was handed over: /pickup CODE",
    "help": "Show the commands",
}
HARMLESS = ("sessions", "switch", "help", "start")  # however late they come
HELP = "\n".join(
    [
        "Reply to a message about an agent to prompt that agent.",
        "Other messages go to the one that you chose or replied to last.\n",
        *(f"/{name} - {words}" for name, words in COMMANDS.items()),
    ]
)


class DaemonParts(NamedTuple):
    """The parts of the daemon that a chat works with."""

    sessions: SessionManager
    starter: SessionStarter
    handovers: Handovers
    settings: LiveSettings
    submissions: Submissions


def command_in(text: str) -> tuple[str, str] | None:
    """Its name and its argument. A prompt may begin with a path, which is no command."""
    first, *rest = text.split(maxsplit=1) or [""]
    name = first[1:].partition("@")[0].lower()
    return (name, "".join(rest).strip()) if first[:1] == "/" and name.isidentifier() else None


class ChatCommands:
    """Runs commands for the paired user."""

    def __init__(
        self, parts: DaemonParts, record: ChannelRecord, line: Line, teller: Teller
    ) -> None:
        self._parts, self._record, self._line, self._teller = parts, record, line, teller

    async def run(self, name: str, argument: str, action: Action) -> None:
        commands: dict[str, Callable[[str, Action], Awaitable[None]]] = {
            "sessions": self._list,
            "switch": self._switch if argument else self._list,
            "new": self._new,
            "cancel": self._cancel,
            "pickup": self._pick_up,
            "help": self._help,
            "start": self._help,
        }
        if name not in commands:
            raise NotFound(f"there is no command /{name}; see /help")
        if name in ("new", "pickup") or (name == "switch" and argument):
            self._record.current = None  # if this fails, what follows is not for the old agent
            await self._record.save()
        try:
            await commands[name](argument, action)
        except Question as question:
            self._ask(question, action)

    def session_of(self, action: Action) -> Session:
        if action.session_id is None:
            raise NotFound("no agent is chosen; reply to one's message, or use /sessions or /new")
        try:
            return self._parts.sessions.get(action.session_id)
        except NotFound:
            raise NotFound("that session is gone; see /sessions") from None

    def _ask(self, question: Question, action: Action) -> None:
        buttons = [
            Action(label=words, text=f"/switch {question.session_id}")
            if (question.topic, answer) == ("if_open", SHOW)
            else Action(
                label=words, text=action.text, answers={**action.answers, question.topic: answer}
            )
            for answer, words in question.choices.items()
        ]
        text = "\n".join([f"{question.text}.", "", *question.choices.values()])
        self._line.say(text, Subject(buttons=[*buttons, Action(kind="drop", label="Cancel")]))

    def _agents(self) -> list[SessionInfo]:
        return [info for info in map(describe_session, self._parts.sessions) if info["agent"]]

    async def _help(self, _: str, __: Action) -> None:
        self._line.say(HELP)

    async def _list(self, _: str, __: Action) -> None:
        lines, buttons = [], []
        for info in sorted(self._agents(), key=needs_user, reverse=True):
            mark = "▶ " if info["session_id"] == self._record.current else ""
            facts = " · ".join(filter(None, (state_of(info), reason_of(info))))
            lines.append(f"{mark}{title_of(info)}: {facts}")
            buttons.append(Action(label=title_of(info), text=f"/switch {info['session_id']}"))
        text = "\n".join(lines) or "No agent is running. /new starts one."
        self._line.say(text, Subject(buttons=buttons))

    async def _switch(self, name: str, _: Action) -> None:
        info = session_named(self._agents(), name, see="/sessions")
        await self._choose(info)
        await self._teller.tell_afresh(info["session_id"])

    async def _choose(self, info: SessionInfo) -> None:
        self._record.current = info["session_id"]
        await self._record.save()
        text = f"Your messages go to {title_of(info)}, in {info['directory']}."
        self._line.say(text, Subject(session_id=info["session_id"]))

    async def _new(self, argument: str, action: Action) -> None:
        settings = self._parts.settings.current
        agent, *rest = argument.split(maxsplit=1) or [settings.default_agent]
        place = "".join(rest) or None
        if place and not place.startswith(("/", "~")):
            known = await trio.to_thread.run_sync(all_workspaces, settings)
            found = [path for path in known if place in (path.name, str(path))]
            if len(found) != 1:
                raise VaError(f"give a path, or one of these: {', '.join(map(str, known))}")
            place = str(found[0])
        fields = {"tool": agent, "project_path": place, "answers": action.answers}
        wanted = SessionRequest.parse(
            fields | {"hosted": True, "use_preferred_provider": True}, "/new"
        )
        if wanted.agent_name is None:
            raise VaError("/new starts agents, and no shell")
        await self._choose(describe_session(await self._parts.starter.start(wanted)))

    async def _cancel(self, name: str, action: Action) -> None:
        if name:
            named = session_named(self._agents(), name, see="/sessions")
            action = Action(session_id=named["session_id"])
        session = self.session_of(action)
        title, about = title_of(describe_session(session)), Subject(session_id=session.id)
        if waiting := self._record.waiting.get(session.id):
            self._line.say(f"Messages that waited for {title} are dropped: {len(waiting)}.", about)
            waiting.clear()
            await self._record.save()
        await cancel_turn(session)
        self._line.say(f"Interrupted {title}.", about, quiet=True)

    async def _pick_up(self, code: str, action: Action) -> None:
        if not code:
            raise VaError("ask the agent to hand over, then send /pickup CODE")
        fields = {"code": code, "answers": action.answers, "hosted": True}
        asked = PickupRequest.parse(fields, "/pickup")
        with self._parts.handovers.redeeming(code) as handover:
            *_, session = await self._parts.starter.pick_up(handover, asked)
        assert session is not None
        await self._choose(describe_session(session))
