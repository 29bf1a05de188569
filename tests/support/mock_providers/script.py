"""What a mock provider is told to say, and what it saw."""

import json
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Call:
    name: str
    arguments: dict = field(default_factory=dict)
    id: str = field(default_factory=lambda: f"call_{os.urandom(6).hex()}")


@dataclass
class Turn:
    """A reply in whichever dialect is asked for, streamed or not."""

    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    truncated: bool = False
    prompt_tokens: int = 1000
    cached_tokens: int = 900
    output_tokens: int = 20
    piece: int = 5  # characters in each streamed delta


@dataclass
class Raw:
    """A reply as bytes. A chunk that is an Event is waited for, or until the caller hangs up."""

    chunks: Iterable[bytes | threading.Event]
    status: int = 200
    headers: dict = field(default_factory=lambda: {"content-type": "text/event-stream"})
    cut: bool = False  # drop the connection instead of ending the body

    @classmethod
    def json(cls, value, status=200, **headers):
        named = {name.replace("_", "-"): text for name, text in headers.items()}
        return cls(
            [json.dumps(value).encode()], status, {"content-type": "application/json"} | named
        )


@dataclass
class Seen:
    """One request."""

    dialect: str
    path: str
    headers: dict
    body: dict
    counting: bool
    peer_port: int
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def stream(self):
        return "alt=sse" in self.path or bool(self.body.get("stream"))

    @property
    def model(self):
        return self.body.get("model") or self.path.partition("/models/")[2].partition(":")[0]

    @property
    def tools(self):
        """The names of the functions on offer."""
        tools = self.body.get("tools", [])
        if self.dialect == "gemini":
            tools = [tool for group in tools for tool in group.get("functionDeclarations", [])]
        return [name for tool in tools if (name := tool.get("function", tool).get("name"))]

    @property
    def results(self):
        """The text of each tool result."""
        match self.dialect:
            case "anthropic":
                lists = [m["content"] for m in self.body["messages"] if m["role"] == "user"]
                blocks = [block for each in lists if isinstance(each, list) for block in each]
                found = [b.get("content", "") for b in blocks if b["type"] == "tool_result"]
            case "openai-chat":
                found = [m["content"] for m in self.body["messages"] if m["role"] == "tool"]
            case "openai-responses":
                items = self.body["input"] if isinstance(self.body["input"], list) else []
                found = [item["output"] for item in items if "output" in item]
            case "gemini":
                parts = [part for content in self.body["contents"] for part in content["parts"]]
                found = [
                    p["functionResponse"]["response"] for p in parts if "functionResponse" in p
                ]
                found = [each.get("output", each) for each in found]
        return [each if isinstance(each, str) else json.dumps(each) for each in found]


def tool_loop(call, answer="done", reasoning=""):
    """A script that makes `call` if its tool is on offer, and otherwise, or after that, answers."""

    def script(request):
        if call.name in request.tools and not request.results:
            return Turn(calls=[Call(call.name, call.arguments)], reasoning=reasoning)
        return Turn(answer)

    return script
