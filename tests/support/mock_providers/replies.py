"""A Turn as each vendor's API would send it."""

import base64
import hashlib
import json


def signature_of(text):
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def whole(dialect, turn):
    return _FORMS[dialect][0](turn)


def events(dialect, turn):
    return list(_FORMS[dialect][1](turn))


def frames(dialect, payloads, done=True):
    """Each payload as a server-sent event."""
    end = "\r\n\r\n" if dialect == "gemini" else "\n\n"
    texts = [
        (f"event: {each['type']}\n" if "type" in each else "")
        + f"data: {json.dumps(each, ensure_ascii=False)}{end}"
        for each in payloads
    ]
    if done and dialect == "openai-chat":
        texts.append("data: [DONE]\n\n")
    return [text.encode() for text in texts]


def _pieces(text, turn):
    return [text[start : start + turn.piece] for start in range(0, len(text), turn.piece)]


def _arguments(call):
    return json.dumps(call.arguments, ensure_ascii=False)


def _anthropic_whole(turn):
    signed = {"thinking": turn.reasoning, "signature": signature_of(turn.reasoning)}
    content = [{"type": "thinking", **signed}] if turn.reasoning else []
    content += [{"type": "text", "text": turn.text}] if turn.text else []
    content += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in turn.calls
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": content,
        "stop_reason": "max_tokens" if turn.truncated else "tool_use" if turn.calls else "end_turn",
        "usage": {
            "input_tokens": turn.prompt_tokens - turn.cached_tokens,
            "cache_read_input_tokens": turn.cached_tokens,
            "output_tokens": turn.output_tokens,
        },
    }


def _anthropic_events(turn):
    message = _anthropic_whole(turn)
    early = {"content": [], "stop_reason": None, "usage": message["usage"] | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | early}
    for index, block in enumerate(message["content"]):
        if block["type"] == "tool_use":
            empty, kind, key = {"input": {}}, "input_json_delta", "partial_json"
            text = json.dumps(block["input"], ensure_ascii=False)
        else:
            key = block["type"]
            empty, kind = dict.fromkeys(block.keys() - {"type"}, ""), f"{key}_delta"
            text = block[key]
        deltas = [{"type": kind, key: piece} for piece in _pieces(text, turn)]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    delta = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": turn.output_tokens}}
    yield {"type": "message_stop"}


def _chat_whole(turn):
    message = {"role": "assistant", "content": turn.text or None}
    if turn.reasoning:
        message["reasoning_content"] = turn.reasoning
    if turn.calls:
        message["tool_calls"] = [
            {
                "id": c.id,
                "type": "function",
                "function": {"name": c.name, "arguments": _arguments(c)},
            }
            for c in turn.calls
        ]
    reason = "length" if turn.truncated else "tool_calls" if turn.calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {
            "prompt_tokens": turn.prompt_tokens,
            "prompt_tokens_details": {"cached_tokens": turn.cached_tokens},
            "completion_tokens": turn.output_tokens,
            "total_tokens": turn.prompt_tokens + turn.output_tokens,
        },
    }


def _chat_events(turn):
    reply = _chat_whole(turn)
    head = reply | {"object": "chat.completion.chunk", "usage": None}
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"reasoning_content": piece} for piece in _pieces(turn.reasoning, turn)]
    deltas += [{"content": piece} for piece in _pieces(turn.text, turn)]
    for index, call in enumerate(turn.calls):
        named = {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": ""},
        }
        parts = [{"function": {"arguments": piece}} for piece in _pieces(_arguments(call), turn)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in (named, *parts)]
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    reason = reply["choices"][0]["finish_reason"]
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
    yield head | {"choices": [], "usage": reply["usage"]}


def _responses_whole(turn):
    output = []
    if turn.reasoning:
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        encrypted = signature_of(turn.reasoning)
        output.append({"type": "reasoning", "summary": summary, "encrypted_content": encrypted})
    if turn.text:
        content = [{"type": "output_text", "text": turn.text, "annotations": []}]
        output.append({"type": "message", "role": "assistant", "content": content})
    output += [
        {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": _arguments(c)}
        for c in turn.calls
    ]
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "mock",
        "status": "incomplete" if turn.truncated else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if turn.truncated else None,
        "output": [
            item | {"id": f"item_{n}", "status": "completed"} for n, item in enumerate(output)
        ],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": turn.prompt_tokens,
            "input_tokens_details": {"cached_tokens": turn.cached_tokens, "cache_write_tokens": 0},
            "output_tokens": turn.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": turn.prompt_tokens + turn.output_tokens,
        },
    }


def _responses_events(turn):
    response = _responses_whole(turn)
    early = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    steps = [("created", {"response": response | early})]
    for index, item in enumerate(response["output"]):
        place = {"item_id": item["id"], "output_index": index}
        if item["type"] == "reasoning":
            empty, kind, text = {"summary": []}, "reasoning_summary_text", turn.reasoning
            place["summary_index"] = 0
            opening = [("reasoning_summary_part.added", item["summary"][0])]
        elif item["type"] == "message":
            empty, kind, text = {"content": []}, "output_text", turn.text
            place |= {"content_index": 0, "logprobs": []}
            opening = [("content_part.added", item["content"][0])]
        else:
            empty, kind, text = {"arguments": ""}, "function_call_arguments", item["arguments"]
            opening = []
        steps.append(("output_item.added", {"output_index": index, "item": item | empty}))
        steps += [(name, place | {"part": part | {"text": ""}}) for name, part in opening]
        steps += [(f"{kind}.delta", place | {"delta": piece}) for piece in _pieces(text, turn)]
        steps.append((f"{kind}.done", place | {"text" if opening else "arguments": text}))
        steps.append(("output_item.done", {"output_index": index, "item": item}))
    steps.append((response["status"], {"response": response}))
    for number, (kind, fields) in enumerate(steps):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


def _gemini_parts(turn, split):
    parts = [{"text": piece, "thought": True} for piece in split(turn.reasoning)]
    parts += [{"text": piece} for piece in split(turn.text)]
    calls = [{"functionCall": {"name": call.name, "args": call.arguments}} for call in turn.calls]
    for first in calls[:1]:
        first["thoughtSignature"] = signature_of(turn.calls[0].name)
    return parts + calls or [{"text": ""}]


def _gemini_response(turn, parts, last):
    candidate = {"content": {"role": "model", "parts": parts}, "index": 0}
    if last:
        candidate["finishReason"] = "MAX_TOKENS" if turn.truncated else "STOP"
    usage = {  # running totals, in every chunk
        "promptTokenCount": turn.prompt_tokens,
        "cachedContentTokenCount": turn.cached_tokens,
        "candidatesTokenCount": turn.output_tokens if last else 1,
    }
    return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "mock"}


def _gemini_whole(turn):
    return _gemini_response(turn, _gemini_parts(turn, lambda text: [text] if text else []), True)


def _gemini_events(turn):
    parts = _gemini_parts(turn, lambda text: _pieces(text, turn))
    return [_gemini_response(turn, [part], part is parts[-1]) for part in parts]


_FORMS = {
    "anthropic": (_anthropic_whole, _anthropic_events),
    "openai-chat": (_chat_whole, _chat_events),
    "openai-responses": (_responses_whole, _responses_events),
    "gemini": (_gemini_whole, _gemini_events),
}
