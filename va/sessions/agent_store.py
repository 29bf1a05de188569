"""Which conversation the agent in a session is in. This blocks on the disk."""

import contextlib
import itertools
import weakref
from typing import NamedTuple

import psutil

from va.agents import adapter_of
from va.agents.conversation import Conversation
from va.agents.parts import Span
from va.agents.store import Env
from va.conversations import catalog
from va.conversations import log as launch_log
from va.conversations.reading import first_turn_since, read_page
from va.conversations.running import begun_by, homes_of_process, shown_by_process
from va.core.errors import Conflict
from va.protocol.conversations import ConversationPage, ConversationPart
from va.protocol.models import SHELL_TOOL
from va.pty_runtime.session import Session
from va.sessions.agent_state import agent_of
from va.sessions.box_text import squeezed
from va.sessions.by_hand import hand_started
from va.sessions.hosted.host import host_of

_MOST_CANDIDATES = 20
_COMPARED_CHARS = 40
_STAMP_SECONDS = 0.002  # agents round their times down to a millisecond
_FILE_STAMP_SECONDS = 2.0

# By session, the agent's process and the conversation that a prompt was last found in.
_prompted = weakref.WeakKeyDictionary[Session, tuple[int | None, str]]()


class AgentStore(NamedTuple):
    """The store of the agent that runs in a session, or that the session was started with."""

    session: Session
    agent: str
    pid: int | None
    env: Env
    workspace: str

    @classmethod
    def of(cls, session: Session) -> "AgentStore":
        status, pid = agent_of(session).status.value, agent_of(session).pid
        agent, command = status.agent if status else session.spec.tool, session.spec.command
        if agent == SHELL_TOOL:
            raise Conflict("no agent runs in this session")
        store = cls(session, agent, None, command.env, command.cwd)
        if pid and session.exit.value is None:
            with contextlib.suppress(psutil.Error):
                process, env = psutil.Process(pid), {**command.env, **homes_of_process(agent, pid)}
                store = cls(session, agent, pid, env, process.cwd())
        return store

    def shown(self) -> str | None:
        """The id, if the agent's process tells it."""
        if host := host_of(self.session):
            return host.conversation_id
        return shown_by_process(self.env, self.agent, self.pid) if self.pid else None

    def place(self) -> tuple[str, str]:
        """Where its prompts are looked for: its conversation, if it notes that from its start."""
        noted = adapter_of(self.agent).process_notes(self.env) and self.shown()
        return self.agent, noted or self.workspace

    def current(self) -> Conversation | None:
        """None until the agent has saved something, or if it could be in several."""
        log = launch_log.read_log()
        launch = self._launch(log)
        pid, prompted = _prompted.get(self.session, (None, None))
        known = self.shown() or (prompted if pid == self.pid else None)
        if launch and not known:
            known = launch.conversation_id or begun_by(self.env, launch, log)
        return catalog.find(self.env, self.agent, known) if known else None

    def page(self, span: Span) -> ConversationPage:
        return read_page(self.current(), span)

    def _launch(self, log: launch_log.Log) -> launch_log.LaunchRecord | None:
        """In a shell, the session's id may stand for an earlier agent."""
        if self.session.spec.tool != SHELL_TOOL:
            return log.launches.get(self.session.id)
        typed = hand_started(self.session)
        return log.launches.get(typed.launch_id) if typed else None

    def find_turn(self, prompt: str, moment: float) -> tuple[str, list[ConversationPart]] | None:
        """The conversation that got `prompt` at that moment, and the turn as it stands."""
        since, current = moment - _STAMP_SECONDS, self.current()
        if current and self.shown():
            turn = first_turn_since(current, since)
            return (self._remember(current.id), turn) if turn else None
        for each in filter(None, (current, *self._written_since(moment - _FILE_STAMP_SECONDS))):
            if (turn := first_turn_since(each, since)) and _is_prompt(turn[0], prompt):
                return self._remember(each.id), turn
        return None

    def _written_since(self, moment: float) -> list[Conversation]:
        found = catalog.conversations(self.env, [self.agent], [self.workspace])
        recent = itertools.takewhile(lambda each: each.updated >= moment, found)
        return [*itertools.islice(recent, _MOST_CANDIDATES)]

    def _remember(self, conversation_id: str) -> str:
        _prompted[self.session] = self.pid, conversation_id
        launch = self._launch(launch_log.read_log())
        if launch and launch.conversation_id != conversation_id:
            launch_log.record(launch.id, conversation_id=conversation_id)
        return conversation_id


def _is_prompt(part: ConversationPart, prompt: str) -> bool:
    """By either end, since an agent may rewrite the name of a file in it."""
    given, saved = squeezed(prompt), squeezed(part["text"])
    return given[:_COMPARED_CHARS] in saved or given[-_COMPARED_CHARS:] in saved
