"""The four dialects, by the API type that provider profiles use. None of them does I/O."""

from va.bridge.dialects import (
    anthropic_replies,
    anthropic_requests,
    chat_replies,
    chat_requests,
    gemini_replies,
    gemini_requests,
    openai_shared,
    responses_replies,
    responses_requests,
)
from va.bridge.dialects.base import Counting, Dialect, keeping

DIALECTS = {
    "anthropic": Dialect(
        decode_request=anthropic_requests.decode,
        encode_request=anthropic_requests.encode,
        accepts=anthropic_requests.accepts,
        call_id_pattern=r"[A-Za-z0-9_-]{1,64}",
        decoder=anthropic_replies.AnthropicDecoder,
        encoder=anthropic_replies.AnthropicEncoder,
        error_body=anthropic_replies.error_body,
        counting=Counting(
            keeping("model", "messages", "system", "tools", "tool_choice", "thinking"),
            "input_tokens",
            {},
        ),
    ),
    "openai-chat": Dialect(
        decode_request=chat_requests.decode,
        encode_request=chat_requests.encode,
        accepts=chat_requests.accepts,
        call_id_pattern=r".{1,40}",
        decoder=chat_replies.ChatDecoder,
        encoder=chat_replies.ChatEncoder,
        error_body=openai_shared.error_body,
        counting=None,
    ),
    "openai-responses": Dialect(
        decode_request=responses_requests.decode,
        encode_request=responses_requests.encode,
        accepts=responses_requests.accepts,
        call_id_pattern=r".{1,64}",
        decoder=responses_replies.ResponsesDecoder,
        encoder=responses_replies.ResponsesEncoder,
        error_body=openai_shared.error_body,
        counting=Counting(
            keeping("model", "input", "instructions", "tools", "tool_choice", "text"),
            "input_tokens",
            {"object": "response.input_tokens"},
        ),
    ),
    "gemini": Dialect(
        decode_request=gemini_requests.decode,
        encode_request=gemini_requests.encode,
        accepts=gemini_requests.accepts,
        call_id_pattern=r".{1,64}",
        decoder=gemini_replies.GeminiDecoder,
        encoder=gemini_replies.GeminiEncoder,
        error_body=gemini_replies.error_body,
        counting=Counting(gemini_requests.count_request, "totalTokens", {}),
    ),
}
