"""Gemini generateContent requests. The model and the streaming flag are in the URL."""

import functools
import itertools
import re
from collections import OrderedDict, defaultdict
from typing import Any

from va.bridge.translate import schemas
from va.bridge.translate.errors import BridgeError
from va.bridge.translate.fields import Fields, Json, json_text, present
from va.bridge.translate.model import (
    THINKING_BUDGETS,
    Content,
    Media,
    Message,
    OutputFormat,
    Part,
    Reasoning,
    Request,
    Role,
    Text,
    ToolCall,
    ToolDefinition,
    ToolMode,
    ToolResult,
    effort_for_budget,
    joined_text,
    notice,
    only,
)

# What Google documents for a call that its model did not sign.
UNSIGNED = "skip_thought_signature_validator"

_ROLES: dict[str, Role] = {
    "": "user",
    "user": "user",
    "function": "user",
    "tool": "user",
    "model": "assistant",
}
_MODE_NAMES: dict[ToolMode, str] = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_MODES: dict[str, ToolMode] = {name: mode for mode, name in _MODE_NAMES.items()}
_TAKES_BUDGET = re.compile(r"gemini-[12]")


class GeminiFields(Fields):
    """The API takes each name in camelCase or in snake_case, and its own SDK mixes them."""

    __slots__ = ()

    def get(self, key: str) -> Any:
        return self.raw[key] if key in self.raw else self.raw.get(_snake_case(key))


@functools.cache
def _snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda capital: "_" + capital[0].lower(), name)


def decode(raw: Json) -> Request:
    body = GeminiFields(raw)
    # A request to count tokens wraps the real one.
    body = body.child("generateContentRequest") or body
    if body.get("cachedContent"):
        raise BridgeError(422, "`cachedContent` is stored at Google; send the content itself")
    config = body.child("generationConfig")
    history = _History()
    history.add("system", body.child("systemInstruction"))
    for content in body.required_children("contents"):
        history.add(content.choice("role", _ROLES), content)
    request = Request(
        history.finish(),
        stop=config.texts("stopSequences"),
        max_tokens=config.integer("maxOutputTokens"),
        temperature=config.number("temperature"),
        top_p=config.number("topP"),
        effort=_decode_effort(config.child("thinkingConfig")),
        candidates=config.integer("candidateCount"),
    )
    if config.text("responseMimeType") == "application/json":
        schema = config.child("responseJsonSchema") or config.child("responseSchema")
        request.output_format = OutputFormat(schemas.from_gemini(schema.raw))
    _decode_tools(request, body)
    return request


def _decode_effort(thinking: Fields) -> str | None:
    budget, level = thinking.integer("thinkingBudget"), thinking.text("thinkingLevel").lower()
    if level in THINKING_BUDGETS:
        return level
    if budget == 0 or not thinking:
        return None
    return effort_for_budget(budget) if budget and budget > 0 else "medium"


def _decode_tools(request: Request, body: Fields) -> None:
    for group in body.children("tools"):
        for tool in group.children("functionDeclarations"):
            schema = tool.child("parametersJsonSchema") or tool.child("parameters")
            name, about = tool.required_text("name"), tool.text("description")
            request.tools.append(ToolDefinition(name, about, schemas.from_gemini(schema.raw)))
        for kind in map(schemas.camel_case, group.raw):
            if kind != "functionDeclarations" and group.get(kind) is not None:
                request.hosted_tools.append("web_search" if "googleSearch" in kind else kind)
        excluded = group.child("googleSearch").texts("excludeDomains")
        request.search_filters |= present(blocked_domains=excluded)
    calling = body.child("toolConfig").child("functionCallingConfig")
    request.tool_mode = _MODES.get(calling.text("mode").upper(), "auto")
    names = calling.texts("allowedFunctionNames")
    if len(names) == 1 and request.tool_mode == "required":
        request.forced_tool = names[0]
    elif names:
        request.allow_only(names)


class _History:
    """Calls may lack ids, and are then answered by name, in order."""

    def __init__(self) -> None:
        self._messages: list[Message] = []
        self._unanswered: defaultdict[str, OrderedDict[str, None]] = defaultdict(OrderedDict)
        self._calls = 0

    def add(self, role: Role, content: Fields) -> None:
        if not self._messages or self._messages[-1].role != role:
            self._messages.append(Message(role, []))
            if role == "assistant":
                self._unanswered.clear()
        for part in content.children("parts"):
            self._messages[-1].parts += self._decode(part)

    def finish(self) -> list[Message]:
        """A client may keep a streamed reply as the fragments that it came in."""
        for message in self._messages:
            if message.role == "assistant":
                runs = itertools.groupby(message.parts, type)
                message.parts = [part for _, run in runs for part in _rejoined(list(run))]
        return self._messages

    def _decode(self, part: Fields) -> list[Part]:
        signature = part.text("thoughtSignature")
        if part.flag("thought"):
            return [Reasoning(part.text("text"), signature)]
        parts: list[Part] = [Reasoning("", signature)] if signature not in ("", UNSIGNED) else []
        if call := part.child("functionCall"):
            self._calls += 1
            name, call_id = call.required_text("name"), call.text("id", f"call_{self._calls}")
            self._unanswered[name][call_id] = None
            parts.append(ToolCall(call_id, name, json_text(call.child("args").raw)))
        elif response := part.child("functionResponse"):
            parts.append(self._decode_result(response))
        else:
            parts += _decode_content(part)
        return parts

    def _decode_result(self, response: Fields) -> ToolResult:
        call_id, waiting = response.text("id"), self._unanswered[response.required_text("name")]
        if call_id in waiting:
            del waiting[call_id]
        elif waiting:
            call_id, _ = waiting.popitem(last=False)
        value: Any = response.child("response").raw
        failed = list(value) == ["error"]
        if failed or list(value) == ["output"]:
            [value] = value.values()
        content: list[Content] = [Text(value if isinstance(value, str) else json_text(value))]
        content += [item for part in response.children("parts") for item in _decode_content(part)]
        return ToolResult(call_id, content, failed)


def _rejoined(run: list[Part]) -> list[Part]:
    if isinstance(run[0], Text):
        return [Text(joined_text(run, ""))]
    if not isinstance(run[0], Reasoning):
        return run
    thoughts: list[Part] = []
    pieces = []
    for thought in only(Reasoning, run):
        pieces.append(thought.text)
        if thought.signature or thought is run[-1]:
            thoughts.append(Reasoning("".join(pieces), thought.signature))
            pieces = []
    return thoughts


def _decode_content(part: Fields) -> list[Content]:
    if blob := part.child("inlineData"):
        # Google's SDK sends URL-safe base64.
        data = blob.text("data").replace("-", "+").replace("_", "/")
        return [Media(blob.required_text("mimeType"), data, name=blob.text("displayName"))]
    if file := part.child("fileData"):
        uri = file.text("fileUri")
        public = uri.startswith("http") and "generativelanguage.googleapis.com" not in uri
        return [Media(file.text("mimeType", "application/pdf"), url=uri if public else "")]
    if part.get("executableCode") or part.get("codeExecutionResult"):
        return [notice("code execution")]
    return [Text(text)] if (text := part.text("text")) else []


def accepts(media: Media) -> bool:
    return media.mime.startswith(("image/", "audio/", "video/", "application/pdf"))


def encode(request: Request) -> Json:
    declarations = [
        present(
            name=tool.name,
            description=tool.description,
            parametersJsonSchema=schemas.for_gemini(tool.schema),
        )
        for tool in request.tools
    ]
    tools: list[Json] = [{"functionDeclarations": declarations}] if declarations else []
    if request.hosted_tools and not tools:  # most models refuse search beside functions
        tools.append({"googleSearch": {}})
    calling = present(
        mode=_MODE_NAMES[request.tool_mode],
        allowedFunctionNames=request.forced_tool and [request.forced_tool],
    )
    output = request.output_format
    return present(
        systemInstruction=request.system and {"parts": [{"text": request.system}]},
        contents=[_encode_message(message) for message in request.messages],
        tools=tools,
        toolConfig={"functionCallingConfig": calling} if declarations else None,
        generationConfig=present(
            maxOutputTokens=request.max_tokens,
            temperature=request.temperature,
            topP=request.top_p,
            stopSequences=request.stop,
            thinkingConfig=_encode_thinking(request),
            responseMimeType=output and "application/json",
            responseJsonSchema=output and schemas.for_gemini(output.schema),
        ),
    )


def count_request(body: Json, model: str) -> Json:
    return {"generateContentRequest": {"model": f"models/{model}", **body}}


def _encode_thinking(request: Request) -> Json:
    if not (effort := request.common_effort):
        return {}
    if _TAKES_BUDGET.search(request.model):
        budget = THINKING_BUDGETS.get(effort, 0)
        return {"includeThoughts": budget > 0, "thinkingBudget": budget}
    level = "LOW" if effort in ("none", "minimal") else effort.upper()
    return {"includeThoughts": True, "thinkingLevel": level}


def _encode_message(message: Message) -> Json:
    parts: list[Json] = []
    attached: list[Media] = []
    signature = ""
    for part in message.parts:
        if isinstance(part, Reasoning):  # its signature belongs on the part that follows
            signature = part.signature or signature
            continue
        if isinstance(part, ToolResult):
            attached += only(Media, part.content)
        parts.append(encode_part(part) | present(thoughtSignature=signature))
        signature = ""
    excuse_unsigned(parts)
    role = "model" if message.role == "assistant" else "user"
    return {"role": role, "parts": parts + [encode_part(media) for media in attached]}


def excuse_unsigned(parts: list[Json]) -> None:
    """Gemini wants a signature on a turn's first call, so add its placeholder if there is none."""
    for first_call in [part for part in parts if "functionCall" in part][:1]:
        first_call.setdefault("thoughtSignature", UNSIGNED)


def encode_part(part: Part) -> Json:
    match part:
        case Text():
            return {"text": part.text}
        case Reasoning():
            return {"text": part.text, "thought": True}
        case ToolCall():
            return {"functionCall": {"id": part.id, "name": part.name, "args": part.arguments}}
        case ToolResult():
            response = {"error" if part.is_error else "output": joined_text(part.content)}
            named = {"id": part.call_id, "name": part.name}
            return {"functionResponse": named | {"response": response}}
        case Media() if part.url:
            mime = None if part.mime == "image/*" else part.mime
            return {"fileData": present(fileUri=part.url, mimeType=mime)}
        case Media():
            return {"inlineData": {"mimeType": part.mime, "data": part.data}}
