"""A strict stand-in for Telegram's Bot API on loopback, and the people who write to the bot.

It refuses what the API's documentation rules out, and lists each such call in `faults`.
"""

import itertools
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.daemon import eventually

TOKEN = "123456:ABC-secret_of_the_bot"
OWNER = 1001


class Refusal(Exception):
    def __init__(self, status, description, **parameters):
        self.reply = {"ok": False, "error_code": status, "description": description}
        self.reply |= {"parameters": parameters} if parameters else {}


def units(text):
    return len(text.encode("utf-16-le")) // 2


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            reply = {"ok": True, "result": self.server.call(self.path, fields)}
        except Refusal as refusal:
            reply = refusal.reply
        body = json.dumps(reply).encode()
        try:
            self.send_response(reply.get("error_code", 200))
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        except ConnectionError:
            pass  # a poll of a daemon that has ended

    def log_message(self, *_):
        pass


class MockTelegram(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent, self.notes, self.faults, self.commands, self.updates = [], [], [], [], []
        self.refused_polls = []  # when each came, while `is_down`
        self.is_down = False
        self.seconds_between_messages = 1
        self.confirms = True  # False keeps each update, as if no offset had arrived
        self.retry_after = 0  # for the next message
        self._ids, self._update_ids = itertools.count(1), itertools.count(700)
        self._changed = threading.Condition()
        self._presses, self._taken = set(), set()
        self._not_before = self._polls = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        assert self.faults == []

    def call(self, path, fields):
        bot, method = path[1:].split("/")
        if bot != f"bot{TOKEN}":
            raise Refusal(401, "Unauthorized")
        with self._changed:
            try:
                return getattr(self, "_" + re.sub("([A-Z])", r"_\1", method).lower())(**fields)
            except (AssertionError, AttributeError, TypeError) as fault:
                self.faults.append((method, fields, repr(fault)))
                raise Refusal(400, "Bad Request") from None

    def _get_me(self):
        return {"id": 123456, "is_bot": True, "first_name": "va", "username": "va_bot"}

    def _get_webhook_info(self):
        return {"url": "", "has_custom_certificate": False, "pending_update_count": 0}

    def _set_my_commands(self, commands):
        for each in commands:
            assert re.fullmatch("[a-z0-9_]{1,32}", each["command"])
            assert 1 <= len(each["description"]) <= 256
        self.commands = [each["command"] for each in commands]
        return True

    def _get_updates(self, timeout, allowed_updates, offset=0):
        assert timeout > 0, "short polling is only for testing"
        assert offset >= 0, "a negative offset forgets updates"
        if self.confirms:
            self.updates = [each for each in self.updates if each["update_id"] >= offset]

        def due():
            later = [each for each in self.updates if each["update_id"] >= offset]
            return [each for each in later if each.keys() & set(allowed_updates)]

        self._polls = poll = self._polls + 1
        self._changed.notify_all()
        self._changed.wait_for(lambda: due() or self.is_down or poll != self._polls, timeout)
        if self.is_down:
            self.refused_polls.append(time.monotonic())
            raise Refusal(502, f"Bad Gateway for /bot{TOKEN}/getUpdates")
        if poll != self._polls:
            raise Refusal(409, "Conflict: terminated by other getUpdates request")
        return due()[:100]

    def _send_message(
        self, chat_id, text, disable_notification, link_preview_options, reply_markup=None
    ):
        """It takes no parse mode, so a text cannot be markup."""
        assert chat_id == OWNER
        assert text.strip()
        assert units(text) <= 4096
        assert link_preview_options == {"is_disabled": True}
        buttons = [*itertools.chain(*reply_markup["inline_keyboard"])] if reply_markup else []
        assert all(b["text"] and 1 <= len(b["callback_data"].encode()) <= 64 for b in buttons)
        assert time.monotonic() >= self._not_before, "within a second of the last, or retry_after"
        wait, self.retry_after = self.retry_after, 0
        self._not_before = time.monotonic() + (wait or self.seconds_between_messages)
        if wait:
            raise Refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
        message = self._message(OWNER, "private", time.time(), text=text)
        self.sent.append(message | {"buttons": buttons})
        return message

    def _answer_callback_query(self, callback_query_id, text):
        if callback_query_id.startswith("old"):
            raise Refusal(400, "Bad Request: query is too old and response timeout expired")
        assert callback_query_id in self._presses
        assert len(text) <= 200
        self._presses.remove(callback_query_id)
        self.notes.append(text)
        return True

    def _edit_message_reply_markup(self, chat_id, message_id):
        (message,) = [each for each in self.sent if each["message_id"] == message_id]
        assert chat_id == OWNER
        if message.get("is_edited"):
            raise Refusal(400, "Bad Request: message is not modified")
        message["is_edited"] = True
        return True

    def _message(self, chat, kind, date, **fields):
        chat = {"id": chat, "type": kind}
        return {"message_id": next(self._ids), "date": int(date), "chat": chat, **fields}

    def _add(self, **update):
        with self._changed:
            self.updates.append({"update_id": next(self._update_ids), **update})
            self._changed.notify_all()

    def write(self, text, *, user=OWNER, group=False, reply_to=None, age=0):
        chat = (-5, "group") if group else (user, "private")
        message = self._message(*chat, time.time() - age, text=text)
        message["from"] = {"id": user, "is_bot": False, "first_name": f"User {user}"}
        self._add(message=message | ({"reply_to_message": reply_to} if reply_to else {}))

    def press(self, message, label, *, user=OWNER, is_old=False):
        data = next(each["callback_data"] for each in message["buttons"] if label in each["text"])
        self._presses.add(id := f"{'old' if is_old else 'press'}-{next(self._ids)}")
        sender = {"id": user, "is_bot": False, "first_name": f"User {user}"}
        self._add(callback_query={"id": id, "from": sender, "message": message, "data": data})

    def go_down(self):
        with self._changed:
            self.is_down = True
            self._changed.notify_all()

    def expect(self, words, timeout=30):
        """The first message with those words that has not been expected before."""

        def find():
            unseen = (each for each in self.sent if each["message_id"] not in self._taken)
            return next((each for each in unseen if words in each["text"]), None)

        message = eventually(find, lambda: (words, self.texts(), self.faults), timeout)
        self._taken.add(message["message_id"])
        return message

    def texts(self):
        return [each["text"] for each in self.sent]
