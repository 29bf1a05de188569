"""`va session prompt`, and what `create --prompt` and `read --conversation` add."""

import os
import sys
import time

from va.cli.invocation import Invocation
from va.cli.sessions.addressing import find_session
from va.client.endpoint import through_restarts
from va.core.errors import Conflict, VaError
from va.core.text import printable, printable_lines
from va.protocol.conversations import (
    MAX_PROMPT_CHARS,
    ConversationPage,
    ConversationPart,
    PromptReply,
)

REFUSED, BLOCKED, FAILED = 3, 4, 5
TIMED_OUT = 124  # as timeout(1) has it
_CODES = {"blocked": BLOCKED, "failed": FAILED, "timed_out": TIMED_OUT}
_TOOL_CHARS = 200
_LEAST_SECONDS = 0.001  # with no time left, the daemon still says whether it was submitted


def prompt_text(words: list[str]) -> str:
    """The words, or standard input for `-` or for none."""
    if not words and sys.stdin.isatty():
        raise VaError("give the prompt as TEXT, or pipe it in")
    if words in ([], ["-"]):
        data = sys.stdin.buffer.read(4 * MAX_PROMPT_CHARS + 1)
    else:
        data = os.fsencode(" ".join(words))
    text = data.decode(errors="replace")
    if not text.strip():
        raise VaError("the prompt is empty")
    if len(text) > MAX_PROMPT_CHARS:
        raise VaError(f"a prompt may have {MAX_PROMPT_CHARS} characters; name a file in it instead")
    return text


def prompt(invocation: Invocation) -> int:
    args = invocation.args
    path = f"/sessions/{find_session(invocation, args.session)['session_id']}/prompt"
    text = prompt_text([*args.text, *args.rest])
    key, began = os.urandom(16).hex(), time.monotonic()

    def ask() -> PromptReply:
        left = args.timeout and max(args.timeout - (time.monotonic() - began), _LEAST_SECONDS)
        body = {"text": text, "wait": args.wait, "timeout": left, "key": key}
        return invocation.endpoint.call(PromptReply, "POST", path, body, timeout=None)

    try:
        reply = through_restarts(ask)
    except Conflict as refusal:
        print(f"va: not submitted: {printable(refusal)}", file=sys.stderr)
        return REFUSED
    if invocation.json or reply["answer"]:
        invocation.show(reply, printable_lines(reply["answer"]))
    if code := _CODES.get(reply["outcome"], 0):
        outcome = ": ".join(filter(None, (reply["outcome"].replace("_", " "), reply["reason"])))
        submitted = "submitted, then" if reply["submitted"] else "not submitted:"
        print(f"va: {submitted} {printable(outcome)}", file=sys.stderr)
    return code


def first_prompt(agent_name: str | None, given: str) -> str:
    """Checked before the session is created."""
    from va.core.registry import find_agent

    if agent_name is None:
        raise VaError("--prompt needs an agent; `va agents` lists them")
    if (agent := find_agent(agent_name)).prompt_box is None:
        raise VaError(f"va cannot see the prompt box of {agent.name}; give the prompt after --")
    return prompt_text([given])


def queue_prompt(invocation: Invocation, session_id: str, text: str) -> None:
    body = {"text": text, "queue": True}
    invocation.endpoint.call(PromptReply, "POST", f"/sessions/{session_id}/prompt", body)


def read_conversation(invocation: Invocation, session_id: str) -> None:
    # From the end, which alone tells what was rewound.
    path = f"/sessions/{session_id}/conversation"
    pages = [page := invocation.endpoint.call(ConversationPage, "GET", path)]
    while start := pages[-1]["start"]:
        pages.append(invocation.endpoint.call(ConversationPage, "GET", f"{path}?before={start}"))
    parts = {part["id"]: part for each in reversed(pages) for part in each["parts"]}
    if page["conversation_id"] is None:
        print("va: va finds no saved conversation for this agent yet", file=sys.stderr)
    text = "\n\n".join(filter(None, map(_shown, parts.values())))
    invocation.show({"conversation_id": page["conversation_id"], "parts": [*parts.values()]}, text)


def _shown(part: ConversationPart) -> str | None:
    """Reasoning and the results of tools are left to --json."""
    match part["kind"]:
        case "prompt":
            return "\n".join(f"> {line}" for line in printable_lines(part["text"]).split("\n"))
        case "text":
            return printable_lines(part["text"].strip("\n"))
        case "tool_call":
            return printable(f"[{part['tool']}] {part['text'][:_TOOL_CHARS]}")
    return None
