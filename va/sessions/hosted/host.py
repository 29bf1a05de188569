"""A hosted agent's life: its turns, its questions, and a new process whenever it needs one."""

import contextlib
import importlib
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

import trio
from trio_util import AsyncValue, move_on_when, wait_any

from va.agents import adapter_of
from va.conversations import catalog
from va.conversations import log as launch_log
from va.core.errors import VaError
from va.daemon.logged_work import run_logged_in_thread
from va.protocol.models import AgentOption
from va.protocol.questions import Question
from va.protocol.terminal import SESSION_VARIABLE, Size
from va.pty_runtime.process.pty import Command, Exit, OpenPty, Pty
from va.pty_runtime.session import Session
from va.sessions.agent_state import ENDED_BY_USER, agent_of
from va.sessions.dialogs import Dialog, one_line
from va.sessions.evidence import Reading
from va.sessions.hosted.chat import Chat
from va.sessions.hosted.failure import saved_failure
from va.sessions.hosted.process import AgentProcess, Refused, running
from va.sessions.hosted.turn import HostedTurn, Permission, images_in
from va.sessions.late_tools import forget_listing, wait_for_tools
from va.sessions.plan import PlannedSession
from va.sessions.resuming import alone_in

if TYPE_CHECKING:
    from va.sessions.hosted.acp_client import AcpClient

_START_SECONDS = 120
_CANCEL_SECONDS = 10
_LEAVING_SECONDS = 4.0  # for the process that an earlier daemon left, which is being swept
_RETRY_SECONDS = 0.3
_MOST_LINES = 16
_MOST_QUESTIONS = 64
_STOPS = {
    "max_tokens": "Its answer reached the model's limit",
    "max_turn_requests": "Its turn reached its limit of requests",
    "refusal": "The model refused to go on",
}
_WORKING = Reading("working", "its ACP prompt is under way")
_READY = Reading("ready", "it has no ACP prompt under way")

_hosts: dict[Session, "Host"] = {}


def host_of(session: Session) -> "Host | None":
    """None unless the session is hosted and has not exited."""
    return _hosts.get(session) if session.exit.value is None else None


class Host:
    """Stands in for the PTY of a hosted session, so that all else treats that as any other.

    Give `open` to the session manager, and then `serve` the session that it made.
    """

    def __init__(self, spec: PlannedSession, open_pty: OpenPty, old_pid: int | None = None) -> None:
        """With the `old_pid` of an earlier daemon's agent, it is paused, and starts none yet."""
        self.pid = old_pid or 0
        self.exit: Exit | None = None
        self.conversation_id = spec.conversation_id
        self.turn = AsyncValue[HostedTurn | None](None)
        self._spec, self._open_pty, self._is_first = spec, open_pty, old_pid is None
        self._chat = Chat(spec.size.cols, self._take_line, self.cancel)
        self._chat.pause(not self._is_first)
        self._questions: list[Permission] = []
        self._lines, self._typed = trio.open_memory_channel[str](_MOST_LINES)
        self._cancelled = trio.Event()
        self._served, self._exited = trio.Event(), trio.Event()
        self._session: Session

    @contextlib.asynccontextmanager
    async def open(self, command: Command, size: Size) -> AsyncIterator[Pty]:
        try:
            async with trio.open_nursery() as nursery:
                refusal = await nursery.start(self._run, command, name="hosted agent")
                if not refusal:
                    nursery.start_soon(self._submit_lines)
                    yield self
                nursery.cancel_scope.cancel()
        finally:
            if self._served.is_set():
                del _hosts[self._session]
        if refusal:
            raise refusal

    def serve(self, session: Session) -> None:
        self._session, _hosts[session] = session, self
        self._served.set()
        if not self._is_first:
            self._find_old_state()

    def pause(self) -> None:
        """The daemon is handing over, so its screen must stand still."""
        self._chat.pause(True)

    def resume(self) -> None:
        self._chat.pause(False)

    def submit(self, prompt: str) -> HostedTurn:
        """Only while the agent's status `takes_prompt`."""
        turn = self.turn.value = HostedTurn(prompt)
        self._cancelled = trio.Event()
        agent_of(self._session).prompt_submitted()
        self._tell(_WORKING)
        self._chat.say("prompt", prompt)
        return turn

    def cancel(self) -> bool:
        """False if no turn is under way."""
        if self.turn.value:
            self.turn.value.is_cancelled = True
            self._cancelled.set()
        return self.turn.value is not None

    def answer(self, number: int) -> None:
        """Chooses that option, from 1, of the open question."""
        question = self._questions.pop(0)
        question.reply(number - 1)
        self._chat.say("prompt", question.labels[number - 1])
        self._tell(_WORKING)  # between two questions too, so that the next has its own id
        self._show_question()
        if not (self._questions or self.turn.value):
            self._tell(_READY)

    def ask(self, permission: Permission) -> None:
        is_cancelled = self.turn.value and self.turn.value.is_cancelled
        if is_cancelled or not permission.labels or len(self._questions) >= _MOST_QUESTIONS:
            permission.reply(None)
            return
        self._questions.append(permission)
        if len(self._questions) == 1:
            self._show_question()

    def hear(self, text: str | None) -> None:
        if self.turn.value:
            self.turn.value.hear(text)

    def _show_question(self) -> None:
        for title, text, labels, _ in self._questions[:1]:
            options = [AgentOption(label=label, keys=[], selected=False) for label in labels]
            listed = (f"  {number}. {label}" for number, label in enumerate(labels, 1))
            self._chat.say("question", "\n".join([text, *listed]))
            reason = one_line(f"Allow this? {title}")
            self._tell(Reading("blocked", "it asks over ACP", reason, Dialog(text, options)))

    def _drop_questions(self) -> None:
        while self._questions:
            self._questions.pop().reply(None)

    def _tell(self, reading: Reading) -> None:
        self._chat.invite({"working": None, "blocked": "Number: "}.get(str(reading.sign), "> "))
        agent_of(self._session).tell(reading)

    def _take_line(self, line: str) -> bool:
        if not self._questions:
            with contextlib.suppress(trio.WouldBlock):
                self._lines.send_nowait(line)
                return True
        elif line in map(str, range(1, len(self._questions[0].labels) + 1)):
            self.answer(int(line))
            return True
        return False

    async def _submit_lines(self) -> None:
        async for line in self._typed:
            await self._served.wait()
            status = agent_of(self._session).status
            while not (status.value and status.value.takes_prompt and self.is_free):
                await wait_any(status.wait_transition, self.turn.wait_transition)
            self.submit(line)

    @property
    def is_free(self) -> bool:
        """Its status takes a moment to show a question."""
        return not (self.turn.value or self._questions)

    async def _run(self, command: Command, task_status: trio.TaskStatus[VaError | None]) -> None:
        if self._is_first:
            try:
                async with running(self._spec, command, self._open_pty) as process:
                    self.pid = process.pty.pid
                    task_status.started(None)
                    await self._served.wait()
                    await self._converse(process, command)
            except VaError as error:
                task_status.started(error)
                return
        else:
            task_status.started(None)
        while self.exit is None:
            await self.turn.wait_value(lambda turn: turn is not None)
            try:
                await self._resume(command)
            except VaError as error:
                self._end_turn(error.text if isinstance(error, Question) else str(error))
        self._exited.set()

    def _find_old_state(self) -> None:
        agent = agent_of(self._session)
        agent.pid = None
        if agent.machine and (agent.machine.turn_began or agent.machine.fingerprint):
            self._chat.say("note", "")
            self._end_turn("va restarted during this turn. The next prompt resumes it")
        else:
            self._tell(_READY)

    async def _resume(self, command: Command) -> None:
        self.conversation_id = await trio.to_thread.run_sync(self._saved_conversation, command)
        async with contextlib.AsyncExitStack() as held:
            async with contextlib.AsyncExitStack() as starting:
                give_up = trio.current_time() + _LEAVING_SECONDS
                while self.conversation_id:
                    try:
                        alone = alone_in(command.env, self._spec.tool, self.conversation_id, None)
                        await starting.enter_async_context(alone)
                        break
                    except Question:
                        if trio.current_time() > give_up:
                            raise
                        await trio.sleep(_RETRY_SECONDS)
                forget_listing(self._session)
                started = running(self._spec, command, self._open_pty)
                process = await held.enter_async_context(started)
                self.pid = self._session.pid = agent_of(self._session).pid = process.pty.pid
                await run_logged_in_thread(launch_log.record_process, self._session.id, self.pid)
            await self._converse(process, command)

    def _saved_conversation(self, command: Command) -> str | None:
        """An agent that has had no prompt has saved nothing that it could load."""
        launch = launch_log.read_log().launches.get(command.env[SESSION_VARIABLE])
        known = self.conversation_id or (launch and launch.conversation_id)
        return known if known and catalog.find(command.env, self._spec.tool, known) else None

    async def _converse(self, process: AgentProcess, command: Command) -> None:
        """Returns when the process is of no more use."""
        is_ready = False
        try:
            client = await self._connect(process, command)
            is_ready = True
            if not self.turn.value:
                self._tell(_READY)
            started_for = self.turn.value
            while True:
                async with move_on_when(process.ended.wait):
                    await self.turn.wait_value(lambda turn: turn is not None)
                if process.ended.is_set() or not self.turn.value:
                    break
                is_later = self.turn.value is not started_for
                if is_later and await trio.to_thread.run_sync(process.has_lost_agent):
                    return  # a new process takes this turn
                await self._take_turn(self.turn.value, client, process)
        except VaError as error:
            process.end(str(error))
        agent_of(self._session).pid = None
        # As in a terminal, an agent that was told to end, as for a handover, ends its session.
        if is_ready and (exit := process.pty.exit) and exit.code in ENDED_BY_USER:
            self.exit = exit
            self._chat.invite(None)
            return
        if process.last_words:
            self._chat.say("reasoning", process.last_words)
        self._end_turn(f"{process.problem.rstrip('.')}. The next prompt starts it again")

    async def _connect(self, process: AgentProcess, command: Command) -> "AcpClient":
        await trio.to_thread.run_sync(importlib.import_module, "va.sessions.hosted.acp_client")
        from va.sessions.hosted.acp_client import AcpClient

        client, is_first = AcpClient(process, self._chat, self), self._is_first
        self._is_first = False
        problem = VaError("The agent did not get ready")
        with trio.move_on_after(_START_SECONDS):
            async with move_on_when(self._cancelled.wait):
                try:
                    self.conversation_id = await client.open(
                        command.cwd, self.conversation_id, shows_history=is_first
                    )
                    if client.mode:
                        choose = adapter_of(self._spec.tool).hosted_mode
                        mode = await trio.to_thread.run_sync(
                            choose, command.env, command.argv, client.mode
                        )
                        await client.set_mode(mode)
                    await wait_for_tools(self._session, time.time())
                    return client
                except VaError as error:  # raised here, it would leave in an exception group
                    problem = error
        raise problem

    async def _take_turn(
        self, turn: HostedTurn, client: "AcpClient", process: AgentProcess
    ) -> None:
        """If this ends the process, the turn is left for the caller to fail."""

        async def pass_on_cancel() -> None:
            await self._cancelled.wait()
            client.cancel()
            self._drop_questions()
            self._tell(_WORKING)
            await trio.sleep(_CANCEL_SECONDS)
            process.end("The agent did not stop its turn, so va ended it")
            await trio.sleep_forever()

        await run_logged_in_thread(self._log_conversation)
        try:
            images = await trio.to_thread.run_sync(images_in, turn.prompt)
        except (VaError, OSError) as error:
            self._end_turn(str(error))
            return
        problem: str | None = None
        async with move_on_when(pass_on_cancel):
            try:
                if not turn.is_cancelled:
                    began = time.time()
                    stop = await client.prompt(turn.prompt, images)
                    problem = _STOPS.get(stop)
                    if stop == "end_turn" and self.conversation_id:
                        env, tool = self._session.spec.command.env, self._spec.tool
                        problem = await saved_failure(env, tool, self.conversation_id, began)
            except Refused as error:
                problem = str(error) or "Its turn ended in an error"
            except VaError as error:
                process.end(str(error))
                return
        if await trio.to_thread.run_sync(process.has_lost_agent):
            process.end("The agent behind its adapter has ended")
        else:
            self._end_turn(problem)

    def _log_conversation(self) -> None:
        launch = launch_log.read_log().launches.get(self._session.id)
        if launch and launch.conversation_id != self.conversation_id:
            launch_log.record(launch.id, conversation_id=self.conversation_id)

    def _end_turn(self, problem: str | None) -> None:
        turn, self.turn.value = self.turn.value, None
        self._drop_questions()
        self._tell(_WORKING)  # so that a failure between turns counts too
        agent_of(self._session).note_cancelled(bool(turn and turn.is_cancelled))
        self._chat.end_passage()
        if note := "Interrupted" if turn and turn.is_cancelled else problem:
            self._chat.say("question", note)
        self._chat.say("note", "")
        self._tell(
            Reading("failed", "it failed over ACP", one_line(problem)) if problem else _READY
        )

    # What the session asks of its PTY.

    async def receive(self, max_bytes: int) -> bytes:
        return await self._chat.receive(max_bytes)

    def receive_nowait(self, max_bytes: int) -> bytes:
        return self._chat.receive_nowait(max_bytes)

    async def send(self, data: bytes) -> None:
        await self._chat.type(data)

    def resize(self, size: Size) -> None:
        self._chat.cols = size.cols

    async def wait(self) -> None:
        await self._exited.wait()

    def hang_up(self) -> None:
        """The agent's own terminal has been closed already."""

    async def processes(self) -> list[int]:
        return []

    async def wait_for_process(self, pid: int) -> None:
        raise AssertionError("a hosted session leaves no jobs")
