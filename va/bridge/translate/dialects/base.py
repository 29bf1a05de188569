"""What each dialect provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from va.bridge.translate.assembler import Assembler
from va.bridge.translate.errors import BridgeError, provider_error
from va.bridge.translate.fields import Fields, Json, json_text, parse_object
from va.bridge.translate.model import Media, Output, Reply, Request, Stop, Usage

_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "context_length_exceeded": 400,
    "invalid_prompt": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "overloaded_error": 529,
}


class Decoder(ABC):
    """Reads a provider's reply. For one that passes through, only `watch` is called."""

    def __init__(self, out: Assembler) -> None:
        self.out = out
        self.usage = Usage()
        self.stop: Stop | None = None  # set once the provider says why the reply ended
        self.ended = False  # set once nothing more can follow
        self.rules: set[str] = set()  # the vendors' rules that the reply shows a need for

    @abstractmethod
    def watch(self, event: Fields) -> None:
        """Note the usage and the end, from a stream event or a whole reply; raise a failure."""

    @abstractmethod
    def read_event(self, event: Fields) -> None: ...

    @abstractmethod
    def read_whole(self, body: Fields) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Pass on whatever was held back."""


class Encoder(ABC):
    """Writes a reply for a client: whole, or as stream frames that gather in `frames`."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.frames: list[bytes] = []

    def take(self) -> bytes:
        """The frames so far."""
        data = b"".join(self.frames)
        self.frames.clear()
        return data

    def hold(self) -> None:  # noqa: B027
        """Open a stream for pings alone. Another encoder's reply, or a provider's, follows."""

    def adopt(self, frames: bytes) -> bytes:
        """Rewrite `frames`, of the reply that follows `hold`, to fit the stream that it opened."""
        return frames

    @abstractmethod
    def whole(self, reply: Reply) -> Json: ...

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def open(self, part: Output) -> None: ...

    @abstractmethod
    def extend(self, part: Output, fragment: str) -> None: ...

    @abstractmethod
    def close(self, part: Output) -> None: ...

    @abstractmethod
    def finish(self, reply: Reply) -> None: ...

    @abstractmethod
    def fail(self, error: BridgeError) -> None: ...

    @abstractmethod
    def keep_alive(self) -> None: ...


@dataclass(frozen=True)
class Counting:
    """A dialect's token counting call."""

    request: Callable[[Json, str], Json]  # from a generation request and its model
    field: str  # the field of the reply that holds the count
    constants: Json  # the reply's other fields


@dataclass(frozen=True)
class Dialect:
    """One model API: how to read and write its requests, replies and errors."""

    decode_request: Callable[[Json], Request]
    encode_request: Callable[[Request], Json]
    accepts: Callable[[Media], bool]
    call_id_pattern: str
    most_stops: int  # stop sequences; the bridge itself applies the rest
    request_keys: tuple[str, ...]  # a valid request has one of these keys
    reply_keys: tuple[str, ...]  # a valid whole reply has one of these keys
    decoder: type[Decoder]
    encoder: type[Encoder]
    error_body: Callable[[BridgeError], Json]
    counting: Counting | None
    search_filters: tuple[str, ...] = ()  # those that its web search can keep to


def reported_error(error: object) -> BridgeError:
    """The `error` value of any dialect."""
    details = error if isinstance(error, dict) else {"message": error}
    status = 502
    for label in (details.get("type"), details.get("code")):
        if isinstance(label, int) and 400 <= label < 600:
            status = label
        elif isinstance(label, str):
            status = _STATUS_OF_ERROR.get(label, status)
    return provider_error(status, cause_of(error))


def cause_of(error: object) -> str:
    """An error's message, with what gateways and vendors put beside it."""
    match error:
        case str():
            return cause_of(inner) if (inner := parse_object(error)) else error
        case {"error": inner} | [{"error": inner}, *_] if inner:
            return cause_of(inner)
        case {"message": str(message), "metadata": {"raw": raw}} if raw:  # OpenRouter
            return f"{message}: {cause_of(raw)}"
        case {"message": str(message), **rest}:
            beside = [rest.get("param")]
            beside += [rest[key] for key in ("code", "type") if "context" in str(rest.get(key))]
            beside += [rest.get("metadata"), rest.get("details"), rest.get("innererror")]
            texts = [each if isinstance(each, str) else json_text(each) for each in beside if each]
            unsaid = ", ".join(text for text in texts if text not in message)
            return f"{message} ({unsaid})" if unsaid else message
    return json_text(error)


def keeping(*keys: str) -> Callable[[Json, str], Json]:
    return lambda body, _model: {key: body[key] for key in keys if key in body}
