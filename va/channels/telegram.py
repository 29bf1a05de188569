"""Telegram's Bot API, by long polling. Text goes with no parse mode, so nothing needs escaping."""

import contextlib
import itertools
import json
import re
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import trio
from pydantic import Field, TypeAdapter, ValidationError

from va.channels.base import ChatMessage, Incoming, Messenger, Outage, Press
from va.core.errors import VaError
from va.core.redaction import HIDDEN
from va.core.schema import Schema
from va.core.text import printable

T = TypeVar("T")

_TOKEN = re.compile(r"[0-9]+:[\w-]+", re.ASCII)
_POLL_SECONDS = 50
_CALL_SECONDS = 20
_LONGEST_WAIT_SECONDS = 86_400
_MESSAGE_UNITS = 4096  # of UTF-16
_NEXT_PART_SECONDS = 2
_NOTE_UNITS = 200
_LABEL_UNITS = 60
_MOST_BUTTONS = 100
# Telegram keeps an update for a day. After a silent week its ids start anew, perhaps lower, and
# an old offset would discard them.
_OFFSET_SECONDS = 2 * 86_400


class _User(Schema):
    id: int
    first_name: str = ""
    username: str | None = None


class _Chat(Schema):
    id: int
    type: str


class _Sent(Schema):
    message_id: int


class _Message(_Sent):
    chat: _Chat
    date: int
    sender: _User | None = Field(default=None, alias="from")
    text: str = ""
    reply_to_message: _Sent | None = None


class _Callback(Schema):
    id: str
    sender: _User = Field(alias="from")
    message: _Message
    data: int


class _Update(Schema):
    update_id: int
    # Checked apart, so that one strange update cannot hold up the rest.
    message: Any = None
    callback_query: Any = None


class _Reply(Schema):
    ok: bool
    result: Any = None
    description: str = ""
    parameters: dict[str, int] = {}


_BOT, _UPDATES, _SENT, _DONE = map(TypeAdapter[Any], (_User, list[_Update], _Sent, object))


class Telegram(Messenger):
    """A Telegram bot. The id of a private chat is its user's."""

    default_url = "https://api.telegram.org"
    seconds_between_messages = 1.0

    async def introduce(self, commands: dict[str, str], code: str) -> tuple[str, str]:
        if not _TOKEN.fullmatch(self._token):
            raise VaError("that is no bot token; @BotFather gives one such as 123456:ABC-DEF…")
        bot = await self._call(_BOT, "getMe")
        if (await self._call(TypeAdapter(dict[str, Any]), "getWebhookInfo")).get("url"):
            raise VaError("another program gets this bot's messages by webhook; make va a new bot")
        listed = [{"command": name, "description": words} for name, words in commands.items()]
        await self._call(_DONE, "setMyCommands", commands=listed)
        return f"@{bot.username}", f"https://t.me/{bot.username}?start={code}"

    async def receive(self, cursor: str | None) -> list[Incoming]:
        events = await self._poll(cursor)
        while events and _may_go_on(events[-1]):
            await trio.sleep(_NEXT_PART_SECONDS)
            count, events = len(events), await self._poll(cursor)
            if len(events) <= count:
                break
        return _joined(events)

    async def _poll(self, cursor: str | None) -> list[Incoming]:
        known = re.fullmatch(r"(\d{1,20}) (\d{1,20})", cursor or "")
        offset, seen_at = map(int, known.groups()) if known else (0, 0)
        updates = await self._call(
            _UPDATES,
            "getUpdates",
            timeout=_POLL_SECONDS,
            allowed_updates=["message", "callback_query"],
            **({"offset": offset} if time.time() < seen_at + _OFFSET_SECONDS else {}),
        )
        return [_incoming(update) for update in updates]

    def split(self, text: str) -> list[str]:
        pieces = []
        while text:
            piece = _first_units(text, _MESSAGE_UNITS)
            if len(piece) < len(text) and (line_end := piece.rfind("\n", len(piece) // 2)) > 0:
                piece = piece[: line_end + 1]
            pieces.append(piece)
            text = text[len(piece) :]
        return [piece for piece in pieces if piece.strip()]

    async def send(self, user: str, text: str, buttons: Sequence[str], *, quiet: bool) -> str:
        rows = [
            [{"text": _first_units(label, _LABEL_UNITS), "callback_data": str(number)}]
            for number, label in enumerate(buttons[:_MOST_BUTTONS])
        ]
        sent = await self._call(
            _SENT,
            "sendMessage",
            chat_id=int(user),
            text=_first_units(text, _MESSAGE_UNITS),
            disable_notification=quiet,
            # For a preview, Telegram would fetch whatever address a model has written.
            link_preview_options={"is_disabled": True},
            **({"reply_markup": {"inline_keyboard": rows}} if rows else {}),
        )
        return str(sent.message_id)

    async def acknowledge(self, user: str, press: Press, note: str) -> None:
        where = {"chat_id": int(user), "message_id": int(press.message_id)}
        with contextlib.suppress(VaError):  # they may be gone already
            await self._call(_DONE, "editMessageReplyMarkup", **where)
        text = _first_units(note, _NOTE_UNITS)
        await self._call(_DONE, "answerCallbackQuery", callback_query_id=press.id, text=text)

    async def _call(self, result: TypeAdapter[T], method: str, /, **fields: Any) -> T:
        url = f"{self._url}/bot{self._token}/{method}"
        try:
            status, body = await self._post(url, fields, fields.get("timeout", 0) + _CALL_SECONDS)
        except Outage as outage:
            raise Outage(self._without_token(str(outage))) from None
        try:
            # Pydantic's own parser would refuse all updates for half an emoji in one of them.
            reply = _Reply.model_validate(json.loads(body))
            if reply.ok:
                return result.validate_python(reply.result)
        except (ValueError, RecursionError):
            raise Outage(f"the answer, with status {status}, is not the Bot API's") from None
        problem = f"Telegram answers {status}: {self._without_token(reply.description)}"
        if status in (401, 404):
            raise VaError(f"{problem}; the bot token is wrong or revoked")
        if status == 429 or status >= 500:
            raise Outage(
                problem, min(reply.parameters.get("retry_after", 0), _LONGEST_WAIT_SECONDS)
            )
        raise VaError(problem)

    def _without_token(self, text: str) -> str:
        secret = self._token.partition(":")[2]  # in a quoted URL the colon may be escaped
        return printable(text.replace(secret, HIDDEN)[:300])


def _incoming(update: _Update) -> Incoming:
    cursor = f"{update.update_id + 1} {int(time.time())}"
    content: ChatMessage | Press
    with contextlib.suppress(ValidationError):
        if update.callback_query:
            query = _Callback.model_validate(update.callback_query)
            message = query.message.model_copy(update={"sender": query.sender})
            content = Press(query.id, str(message.message_id), query.data)
        else:
            message = _Message.model_validate(update.message)
            quoted = message.reply_to_message
            replies_to = str(quoted.message_id) if quoted else None
            content = ChatMessage(str(message.message_id), message.text, message.date, replies_to)
        if (user := message.sender) and (message.chat.type, message.chat.id) == (
            "private",
            user.id,
        ):
            name = f"@{user.username}" if user.username else user.first_name
            return Incoming(cursor, str(user.id), name, content)
    return Incoming(cursor)


def _may_go_on(event: Incoming) -> bool:
    """Telegram's apps send a long text as several messages, cut somewhere in the second half."""
    text = event.content.text if isinstance(event.content, ChatMessage) else ""
    return _first_units(text, _MESSAGE_UNITS // 2) != text


def _joined(events: list[Incoming]) -> list[Incoming]:
    """With the parts of each long text as one message, so that no agent starts on half of it."""
    joined = events[:1]
    for before, event in itertools.pairwise(events):
        match joined[-1].content, before.content, event.content:
            case ChatMessage() as whole, ChatMessage() as last, ChatMessage() as part if (
                _may_go_on(before)
                and event.user == before.user
                and part.text
                and part.replies_to in (None, whole.replies_to)
                and part.sent_at - last.sent_at <= _NEXT_PART_SECONDS
            ):
                joined[-1] = event._replace(
                    content=whole._replace(text=f"{whole.text}\n{part.text}")
                )
            case _:
                joined.append(event)
    return joined


def _first_units(text: str, count: int) -> str:
    """The start of `text` that fits in so many UTF-16 units, with no character cut in two."""
    units = text[:count].encode("utf-16-le", "replace")
    return units[: 2 * count].decode("utf-16-le", "ignore")


MESSENGER = Telegram
