"""A hosted agent's process, and JSON-RPC over its standard input and output.

It starts as any session's child does, so it is reaped and swept in the same way, also after a crash
of the daemon. Its terminal carries only its standard error: the protocol goes through named pipes.
"""

import contextlib
import itertools
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any

import trio

from va.conversations.log import process_as_of
from va.core.errors import VaError
from va.core.files import private_directory, write_atomic
from va.core.paths import data_dir
from va.core.registry import find_agent
from va.daemon.logged_work import run_logged_in_thread
from va.protocol.terminal import DEFAULT_SIZE, SESSION_VARIABLE
from va.pty_runtime.process.pty import Command, OpenPty, Pty
from va.sessions.plan import PlannedSession

Message = dict[str, Any]

_MOST_LINE_MIB = 16
_MOST_UNSENT = 256
_READ_BYTES = 64 * 1024
_LAST_WORDS_BYTES = 2000
_LAST_LINES = 8
_LAST_READ_SECONDS = 0.1
_REDIRECT = 'exec "$@" <"$0/in" >"$0/out"'
_LAUNCHER = """#!/bin/sh
unset {variable}
case "$1" in {plain}) exec {program} "$@" ;; esac
echo $$ >>{pids}
exec {program} "$@" {args}
"""
_COLOUR = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


class Refused(VaError):
    """The agent has answered a request with an error."""


class AgentProcess:
    """One run of a hosted agent."""

    def __init__(self, pty: Pty, folder: Path) -> None:
        self.pty, self._folder = pty, folder
        self.ended = trio.Event()
        self.problem = "The agent has ended"
        self.on_message: Callable[[Message], Awaitable[None]] | None = None
        self._last_words = b""
        self._ids = itertools.count(1)
        self._awaited: int | None = None  # va has one request under way at a time
        self._reply: Message | None = None
        self._replied = trio.Event()
        self._outbox, self._unsent = trio.open_memory_channel[bytes](_MOST_UNSENT)

    def send(self, **message: object) -> None:
        try:
            self._outbox.send_nowait(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        except trio.WouldBlock:
            self.end("The agent does not read what va sends")

    async def request(self, method: str, params: object) -> object:
        self._awaited, self._reply, self._replied = next(self._ids), None, trio.Event()
        self.send(id=self._awaited, method=method, params=params)
        if not self.ended.is_set():
            await self._replied.wait()
        if (reply := self._reply) is None:
            raise VaError(self.problem)
        if error := reply.get("error"):
            raise Refused(_error_text(error))
        return reply.get("result") or {}

    def end(self, problem: str) -> None:
        if not self.ended.is_set():
            self.problem = problem
            self.ended.set()
            self._replied.set()

    def has_lost_agent(self) -> bool:
        """An adapter may outlive its agent, and then fail or fake each turn. Blocks on the disk."""
        path = self._folder / "pids"
        with contextlib.suppress(OSError, ValueError):
            pids, written = path.read_text().split(), path.stat().st_mtime
            return not any(process_as_of(int(pid), written) for pid in pids)
        return False

    async def write_to(self, stream: trio.abc.SendStream) -> None:
        async for line in self._unsent:
            await stream.send_all(line)

    async def read_from(self, stream: trio.abc.ReceiveStream) -> None:
        line = bytearray()
        while len(line) <= _MOST_LINE_MIB << 20:
            first, *later = (await stream.receive_some(_READ_BYTES)).split(b"\n")
            line += first
            for piece in later:
                await self._take(bytes(line))
                line = bytearray(piece)
        self.end(f"The agent sent a line of over {_MOST_LINE_MIB} MiB")

    async def _take(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            message = None
        if not isinstance(message, dict):  # such as a log line
            self._note(line + b"\n")
        elif "method" in message and self.on_message:
            await self.on_message(message)
        elif message.get("id") == self._awaited:
            self._reply = message
            self._replied.set()
        await trio.lowlevel.checkpoint()

    async def read_errors(self) -> None:
        while data := await self.pty.receive(_READ_BYTES):
            self._note(data)

    def _note(self, data: bytes) -> None:
        self._last_words = (self._last_words + data)[-_LAST_WORDS_BYTES:]

    @property
    def last_words(self) -> str:
        """The end of what it wrote outside the protocol."""
        text = _COLOUR.sub("", self._last_words.decode(errors="replace")).strip()
        return "\n".join(text.splitlines()[-_LAST_LINES:])

    async def wait_for_exit(self) -> None:
        await self.pty.wait()
        await trio.sleep(_LAST_READ_SECONDS)
        assert self.pty.exit is not None
        self.end(f"The agent ended {self.pty.exit.how}")


@contextlib.asynccontextmanager
async def running(
    spec: PlannedSession, command: Command, open_pty: OpenPty
) -> AsyncIterator[AgentProcess]:
    """Leaving the block ends the agent and all that it started."""
    if sys.platform == "win32":
        raise NotImplementedError  # the planner has refused it
    folder = data_dir() / "hosted" / command.env[SESSION_VARIABLE]
    async with contextlib.AsyncExitStack() as held:
        held.push_async_callback(run_logged_in_thread, shutil.rmtree, folder, True)
        try:
            command = await trio.to_thread.run_sync(_prepare, spec, command, folder)
            # For both reading and writing, or it would have to wait for the agent's end.
            to_agent, from_agent = [
                await held.enter_async_context(
                    trio.lowlevel.FdStream(os.open(folder / name, os.O_RDWR))
                )
                for name in ("in", "out")
            ]
        except OSError as error:
            raise VaError(f"cannot make pipes in {folder}: {error.strerror}") from None
        process = AgentProcess(
            await held.enter_async_context(open_pty(command, DEFAULT_SIZE)), folder
        )
        async with trio.open_nursery() as nursery:
            nursery.start_soon(process.read_from, from_agent, name="ACP reader")
            nursery.start_soon(process.write_to, to_agent, name="ACP writer")
            nursery.start_soon(process.read_errors)
            nursery.start_soon(process.wait_for_exit)
            yield process
            nursery.cancel_scope.cancel()


def _prepare(spec: PlannedSession, command: Command, folder: Path) -> Command:
    if sys.platform == "win32":
        raise NotImplementedError  # the planner has refused it
    shutil.rmtree(folder, ignore_errors=True)  # an earlier daemon's
    private_directory(folder)
    for name in ("in", "out"):
        os.mkfifo(folder / name, 0o600)
    argv, env, agent = command.argv, dict(command.env), find_agent(spec.tool)
    if agent.acp and agent.acp.adapter:
        # An adapter takes only the path of the agent's program. A script there adds the flags of
        # the planner, after the adapter's own, so that they win.
        variable, split = agent.acp.adapter.program_variable, spec.program_words
        script = _LAUNCHER.format(
            variable=variable,
            plain="|".join(["--version", *agent.plain_commands.split()]),
            pids=shlex.quote(str(folder / "pids")),
            program=shlex.join(argv[:split]),
            args=shlex.join(argv[split:]),
        )
        write_atomic(folder / "agent", os.fsencode(script), mode=0o700)
        argv, env[variable] = spec.adapter, str(folder / "agent")
    return Command("/bin/sh", ["sh", "-c", _REDIRECT, str(folder), *argv], command.cwd, env)


def _error_text(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)
    data = error.get("data")
    detail = data.get("details") or data.get("message") if isinstance(data, dict) else data
    return ": ".join(dict.fromkeys(str(each) for each in (error.get("message"), detail) if each))
