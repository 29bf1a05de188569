"""The rules that each vendor's API holds a request to. Each SDK is imported on first use."""

import base64
import json
import re

from tests.support.mock_providers.replies import signature_of
from tests.support.mock_providers.sdk_types import Refused, conform, require

UNSIGNED = "skip_thought_signature_validator"


def check(request):
    names = request.tools
    require(len(set(names)) == len(names), "tool names repeat")
    for name in names:
        require(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII), f"bad tool name {name}")
    _CHECKS[request.dialect](request)


def _without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def _anthropic(request):
    from anthropic.types.message_count_tokens_params import MessageCountTokensParams
    from anthropic.types.message_create_params import MessageCreateParamsBase

    body = request.body
    require("anthropic-version" in request.headers, "no anthropic-version header")
    # The SDK has dropped the sampling fields, which earlier models still take.
    typed = MessageCountTokensParams if request.counting else MessageCreateParamsBase
    conform(_without(body, "stream", "temperature", "top_p"), typed)
    require(json.dumps(body).count('"cache_control"') <= 4, "more than 4 cache breakpoints")
    thinking = body.get("thinking", {})
    if budget := thinking.get("budget_tokens"):
        require(1024 <= budget < body.get("max_tokens", budget + 1), "bad thinking budget")
        require("temperature" not in body, "temperature with thinking")
        require(body.get("tool_choice", {}).get("type") not in ("any", "tool"), "forced thinking")
    for tool in body.get("tools", []):
        schema = tool.get("input_schema", {"type": "object"})
        require(schema.get("type") == "object", "input_schema is not of an object")
        require(not schema.keys() & {"oneOf", "anyOf", "allOf"}, "input_schema has alternatives")

    require(body["messages"][0]["role"] == "user", "the first message is not the user's")
    waiting, used, turn_opener = [], set(), None
    for message in body["messages"]:
        blocks = message["content"]
        blocks = [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks
        require(blocks, "a message is empty")
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(waiting), f"{answered} do not answer {waiting}")
        require(all("tool_use_id" in b for b in blocks[: len(answered)]), "results are not first")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for call_id in waiting:
            require(re.fullmatch(r"[\w-]+", call_id, re.ASCII), f"bad tool_use id {call_id}")
            require(call_id not in used, f"the tool_use id {call_id} repeats")
            used.add(call_id)
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), "a text block is blank")
            if block["type"] == "thinking":
                require(block["signature"] == signature_of(block["thinking"]), "bad signature")
        if message["role"] == "assistant":
            turn_opener = turn_opener or blocks[0]["type"]
        elif not answered:
            turn_opener = None
    require(not waiting, f"{waiting} have no results")
    require(not (budget and turn_opener) or "thinking" in turn_opener, "a turn lacks thinking")


def _chat(request):
    from openai.types.chat.completion_create_params import CompletionCreateParamsBase

    body = request.body
    # `reasoning_content` is the extension that DeepSeek and others require back.
    messages = [_without(message, "reasoning_content") for message in body.get("messages", [])]
    conform(_without(body, "stream") | {"messages": messages}, CompletionCreateParamsBase)
    require(messages, "no messages")
    require(request.stream or "stream_options" not in body, "stream_options without stream")
    require(body.get("tools") or "tool_choice" not in body, "tool_choice without tools")
    waiting = []
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a tool message answers no call")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, f"{waiting} have no results")
        require(message["role"] != "system" or index == 0, "a system message is not first")
        require(message.get("content") or message.get("tool_calls"), "a message is empty")
        waiting = [call["id"] for call in message.get("tool_calls", [])]
        require(len(set(waiting)) == len(waiting), "call ids repeat")
        require(all(0 < len(call_id) <= 40 for call_id in waiting), "bad call id length")
    require(not waiting, f"{waiting} have no results")


def _responses(request):
    from openai.types.responses.input_token_count_params import InputTokenCountParams
    from openai.types.responses.response_create_params import ResponseCreateParamsBase

    body = request.body
    typed = InputTokenCountParams if request.counting else ResponseCreateParamsBase
    conform(_without(body, "stream"), typed)
    require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens is below 16")
    items = body["input"] if isinstance(body["input"], list) else []
    waiting = set()
    for item, following in zip(items, [*items[1:], {}], strict=False):
        kind = item.get("type", "message")
        if kind.endswith("_call"):
            require(0 < len(item["call_id"]) <= 64, "bad call id length")
            waiting.add(item["call_id"])
        elif kind.endswith("_output"):
            require(item["call_id"] in waiting, "an output answers no call")
            waiting.remove(item["call_id"])
        elif kind == "reasoning":
            text = "".join(part["text"] for part in item["summary"])
            require(item.get("encrypted_content") == signature_of(text), "bad encrypted_content")
            require(following and following.get("role") != "user", "reasoning leads to nothing")
    require(not waiting, f"{waiting} have no outputs")


def _gemini(request):
    from google.genai import types

    body = request.body.get("generateContentRequest", request.body)
    models = {
        "contents": types.Content,
        "systemInstruction": types.Content,
        "tools": types.Tool,
        "toolConfig": types.ToolConfig,
        "generationConfig": types.GenerationConfig,
        "safetySettings": types.SafetySetting,
    }
    for key, value in _without(body, "model").items():
        require(key in models, f"unknown field {key}")
        for item in value if isinstance(value, list) else [value]:
            try:
                models[key].model_validate_json(json.dumps(item))
            except ValueError as error:
                raise Refused(f"{key}: {error}") from None
    for group in body.get("tools", []):
        for function in group.get("functionDeclarations", []):
            _gemini_schema(function.get("parametersJsonSchema", {}))

    require(body["contents"][0]["role"] == "user", "the first turn is not the user's")
    waiting, in_model_turn = [], False
    for content in body["contents"]:
        parts = content["parts"]
        require(parts, "a turn has no parts")
        if content["role"] == "model":
            require(in_model_turn or not waiting, f"{waiting} have no responses")
            for part in parts:
                if name := part.get("functionCall", {}).get("name"):
                    require(waiting or _is_signed(part, name), f"{name} lacks its signature")
                    waiting.append(name)
        else:
            answered = [p["functionResponse"]["name"] for p in parts if "functionResponse" in p]
            require(answered == waiting, f"{answered} do not answer {waiting}")
            waiting = []
        in_model_turn = content["role"] == "model"
    require(not waiting, f"{waiting} have no responses")


def _is_signed(part, name):
    signature = base64.urlsafe_b64decode(part.get("thoughtSignature", ""))
    return signature in map(base64.urlsafe_b64decode, (signature_of(name), UNSIGNED))


def _gemini_schema(schema):
    if not isinstance(schema, dict):
        return
    require(not schema.keys() & {"$schema", "const", "definitions"}, "unsupported schema keyword")
    require("$ref" not in schema or all(key[0] == "$" for key in schema), "keywords beside $ref")
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for subschema in (*named, *schema.get("anyOf", []), schema.get("items")):
        _gemini_schema(subschema)


_CHECKS = {
    "anthropic": _anthropic,
    "openai-chat": _chat,
    "openai-responses": _responses,
    "gemini": _gemini,
}
