"""Tests a provider profile with short calls through the bridge, the path that agents take."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from va.client.endpoint import JSON_HEADERS, Endpoint, NoAnswer
from va.client.exchange import Cancellation, RawReply
from va.core.errors import VaError
from va.protocol.providers import NO_FALLBACK_HEADER, WHOLE_WINDOW_HEADER, ProbeResult

_TIMEOUT = 120  # a local server may first have to load the model
_PROMPT = {"role": "user", "content": "Reply with the one word: ok"}
_TOOL_PROMPT = {"role": "user", "content": "Call the tool get_word, then reply with its word."}
_PARAMETERS = {"type": "object", "properties": {"topic": {"type": "string"}}}
_TOOL = {"name": "get_word", "description": "Gives a word.", "parameters": _PARAMETERS}

_Post = Callable[[dict[str, Any]], bytes]


def probe(
    endpoint: Endpoint,
    profile_id: str,
    api_types: Iterable[str],
    model: str | None = None,
    cancellation: Cancellation | None = None,
) -> Iterator[ProbeResult]:
    """The checks of one API type stop at the first that fails."""
    headers = JSON_HEADERS | {NO_FALLBACK_HEADER: "1"}  # or a fallback would hide the fault
    headers |= {WHOLE_WINDOW_HEADER: "1"}

    def check(api_type: str) -> ProbeResult:
        path = f"/local-api/{profile_id}/test/{api_type}/v1/chat/completions"

        def post(fields: dict[str, Any]) -> bytes:
            body = json.dumps({"model": model or "default", **fields}).encode()
            return _body_of(
                endpoint.send(
                    "POST", path, body, headers, timeout=_TIMEOUT, cancellation=cancellation
                )
            )

        started, passed, detail = time.monotonic(), [], ""
        for name, run in _CHECKS.items():
            try:
                detail = run(post) or detail
                passed.append(name)
                continue
            except NoAnswer:  # the wait was for the provider, so the daemon is not to blame
                problem = "no answer: timed out"
            except VaError as error:
                problem = str(error)
            except (ValueError, LookupError, TypeError, AttributeError):
                problem = "what came back is not a model's reply"
            detail = f"{name}: {problem}" if passed else problem
            break
        return {
            "api_type": api_type,
            "ok": len(passed) == len(_CHECKS),
            "seconds": round(time.monotonic() - started, 3),
            "detail": detail[:500],
            "passed": passed,
        }

    return map(check, api_types)


def _reply(post: _Post) -> str:
    return str(_message(post({"messages": [_PROMPT]})).get("content") or "").strip()


def _stream(post: _Post) -> None:
    lines = post({"messages": [_PROMPT], "stream": True}).splitlines()
    data = [line.removeprefix(b"data:").strip() for line in lines if line.startswith(b"data:")]
    events = [json.loads(each) for each in data if each not in (b"", b"[DONE]")]
    for event in events:
        if event.get("error"):
            raise VaError(event["error"]["message"])
    choices = [choice for event in events for choice in event.get("choices") or ()]
    if not any((choice.get("delta") or {}).get("content") for choice in choices):
        raise VaError("no text was streamed")


def _tool_call(post: _Post) -> None:
    """The result goes back too, since that is the turn that providers most often refuse."""
    tools = [{"type": "function", "function": _TOOL}]
    message = _message(post({"messages": [_TOOL_PROMPT], "tools": tools}))
    if not message.get("tool_calls"):
        raise VaError("the model did not call the tool, and agents need one that does")
    results = [
        {"role": "tool", "tool_call_id": call["id"], "content": "ok"}
        for call in message["tool_calls"]
    ]
    _message(post({"messages": [_TOOL_PROMPT, message, *results], "tools": tools}))


_CHECKS: dict[str, Callable[[_Post], str | None]] = {
    "reply": _reply,
    "streaming": _stream,
    "tool call": _tool_call,
}


def _message(body: bytes) -> Any:
    return json.loads(body)["choices"][0]["message"]


def _body_of(reply: RawReply) -> bytes:
    if reply.status < 300:
        return reply.body
    try:
        problem = json.loads(reply.body)["error"]["message"]
    except (ValueError, LookupError, TypeError):
        problem = reply.body.decode(errors="replace")
    raise VaError(f"HTTP {reply.status}: {problem}")
