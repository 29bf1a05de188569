"""Relays MCP messages from a pipe to the daemon. It imports little, so it starts fast."""

import base64
import contextlib
import functools
import json
import re
import threading
from typing import Any, BinaryIO

from va.client.discovery import NOT_RUNNING, mcp_endpoint
from va.client.endpoint import JSON_HEADERS, Dropped, through_restarts
from va.client.exchange import Cancellation
from va.core.errors import DaemonDown, VaError
from va.core.files import parse_json
from va.protocol.caller import HEADER, MAX_MESSAGE_BYTES, TOO_LARGE, Caller

MOST_CALLS = 32
_LAST_ANSWERS_SECONDS = 10.0
_PARSE_ERROR, _INVALID_REQUEST, _UNAVAILABLE = -32700, -32600, -32000
_INTERRUPTED = "the va daemon restarted or stopped during this call, which may have taken effect"

Id = int | str
Headers = dict[str, str]


class McpRelay:
    """Posts each request from a thread of its own, so a long tool call delays no other."""

    def __init__(self, caller: Caller, output: BinaryIO) -> None:
        self._headers = JSON_HEADERS | {HEADER: caller.to_header()}
        self._output = output
        self._changed = threading.Condition()  # guards the output and the calls
        self._calls: dict[Id, Cancellation] = {}
        self._repeatable_tools: list[object] = []  # as the daemon's list of tools marks them

    def run(self, source: BinaryIO) -> None:
        while line := source.readline(MAX_MESSAGE_BYTES + 1):
            if len(message := line.removesuffix(b"\n")) > MAX_MESSAGE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = source.readline(MAX_MESSAGE_BYTES)
                self._write(_error(None, _INVALID_REQUEST, TOO_LARGE))
            elif message.strip():
                self._accept(message)
        with self._changed:
            self._changed.wait_for(lambda: not self._calls, _LAST_ANSWERS_SECONDS)

    def _accept(self, line: bytes) -> None:
        try:
            message = parse_json(line, "the message")
        except VaError as error:
            self._write(_error(None, _PARSE_ERROR, str(error)))
            return
        match message:
            case {
                "method": "notifications/cancelled",
                "params": {"requestId": int() | str() as id},
            }:
                self._cancel(id)
            case {"method": _, "id": int() | str() as id}:
                self._start(id, line, message)
            case dict():
                pass  # the daemon keeps no session, so other notifications tell it nothing
            case _:
                self._write(_error(None, _INVALID_REQUEST, "a message must be a JSON object"))

    def _is_repeatable(self, message: object) -> bool:
        match message:
            case {"method": "tools/call", "params": {"name": name}}:
                return name in self._repeatable_tools
        return True

    def _start(self, id: Id, line: bytes, message: object) -> None:
        headers = self._headers | _routing_headers(message)
        repeatable = self._is_repeatable(message)
        with self._changed:
            if len(self._calls) >= MOST_CALLS:
                self._write(_error(id, _UNAVAILABLE, f"{MOST_CALLS} calls are already running"))
                return
            call = self._calls[id] = Cancellation()
        threading.Thread(
            target=self._answer, args=(id, line, headers, call, repeatable), daemon=True
        ).start()

    def _cancel(self, id: Id) -> None:
        with self._changed:
            if call := self._calls.pop(id, None):
                call.cancel()

    def _answer(
        self, id: Id, line: bytes, headers: Headers, call: Cancellation, repeatable: bool
    ) -> None:
        post = functools.partial(self._post, line, headers, call)
        try:
            reply = (through_restarts(post) if repeatable else post()) | {"id": id}
        except Dropped:
            reply = _error(id, _UNAVAILABLE, _INTERRUPTED)
        except DaemonDown:
            reply = _error(id, _UNAVAILABLE, NOT_RUNNING)
        except (VaError, OSError) as error:
            reply = _error(id, _UNAVAILABLE, str(error))
        with self._changed:
            if id in self._calls:
                self._write(reply)
                del self._calls[id]
                self._changed.notify()

    def _post(self, line: bytes, headers: Headers, call: Cancellation) -> dict[str, Any]:
        daemon = mcp_endpoint()  # each time, since a restart changes the token and maybe the port
        answer = daemon.send("POST", "/mcp", line, headers, timeout=None, cancellation=call)
        source = f"the reply from {daemon.base_url}"
        reply = parse_json(answer.body, source)
        if not (isinstance(reply, dict) and "jsonrpc" in reply):
            raise VaError(f"{source} is not from va")
        match reply:
            case {"result": {"tools": list() as tools}}:
                self._repeatable_tools = [
                    tool["name"]
                    for tool in tools
                    if tool.get("annotations", {}).get("idempotentHint")
                ]
        return reply

    def _write(self, message: dict[str, Any]) -> None:
        with self._changed, contextlib.suppress(BrokenPipeError):
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()


def _routing_headers(message: object) -> Headers:
    """Since revision 2026-07-28 each request names its revision, and HTTP must repeat that."""
    match message:
        case {
            "method": str(method),
            "params": {
                "_meta": {"io.modelcontextprotocol/protocolVersion": str(version)}
            } as params,
        }:
            name = params.get("name", params.get("uri"))
            values = {"MCP-Protocol-Version": version, "Mcp-Method": method, "Mcp-Name": name}
            return {key: _as_header(text) for key, text in values.items() if isinstance(text, str)}
    return {}


def _as_header(text: str) -> str:
    if re.fullmatch(r"[\w./-]+", text, re.ASCII):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _error(id: Id | None, code: int, message: str) -> dict[str, Any]:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}
