"""Finding words in what was said. The index is a private copy that can be deleted at any time."""

import contextlib
import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from va.agents.conversation import Conversation
from va.agents.parts import Span
from va.conversations.log import records_directory
from va.conversations.reading import read_page
from va.core.errors import VaError
from va.core.files import locked, remove_file
from va.protocol.conversations import ConversationPage

_TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS conversation
    (number INTEGER PRIMARY KEY, id, path, updated, position, mark, texts);
CREATE VIRTUAL TABLE IF NOT EXISTS said USING fts5(text, columnsize = 0);
"""
_TEXT_BITS = 24  # a text's rowid is its conversation's number, then its own
_UNREAD = None, None, 0, None, 0
_SETTLED_SECONDS = 60  # until then a store's time may lag behind what it holds
_COMMIT_SECONDS = 2
_LOCK_SECONDS = 600
_SHORTEST_PREFIX = 3
_BEFORE, _AFTER = 40, 100  # a snippet's characters around the word
# Scripts that have no spaces. Each character is indexed as a word, and searched for in sequence.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")
_BREAK = "\u200b"


class Matches:
    """Where some words were said."""

    def __init__(self, database: sqlite3.Connection, listed: Sequence[Conversation], whole: bool):
        self._database = database
        self._numbers = _update(database, listed, whole)
        self._first_texts: dict[str, dict[int, int]] = {}  # by word, then by conversation

    def has(self, conversation: Conversation, word: str) -> bool:
        return self._first_text(conversation, word) is not None

    def snippet(self, conversation: Conversation, words: Sequence[str]) -> str | None:
        """One line around the first of `words` that was said."""
        for word in words:
            if (rowid := self._first_text(conversation, word)) is not None:
                (text,) = self._database.execute(
                    "SELECT text FROM said WHERE rowid = ?", [rowid]
                ).fetchone()
                return _around(word, text.replace(_BREAK, ""))
        return None

    def _first_text(self, conversation: Conversation, word: str) -> int | None:
        if word not in self._first_texts:
            phrase = "".join(char if char.isprintable() and char != '"' else " " for char in word)
            rows = self._database.execute(
                f"SELECT rowid >> {_TEXT_BITS}, min(rowid) FROM said(?) GROUP BY 1",
                [f'"{_with_breaks(phrase)}"' + "*" * (len(word) >= _SHORTEST_PREFIX)],
            )
            self._first_texts[word] = dict(rows.fetchall())
        return self._first_texts[word].get(self._numbers[conversation.id, conversation.path])


def index_path() -> Path:
    return records_directory() / "search-2.sqlite"


@contextlib.contextmanager
def searching(listed: Sequence[Conversation], *, whole: bool) -> Iterator[Matches]:
    """Index what is new in `listed`. It is `whole` if it has all that its stores hold."""
    path = index_path()
    with locked(path.parent / "locks" / "search", _LOCK_SECONDS), contextlib.ExitStack() as opened:

        def load() -> Matches:
            path.touch(0o600)
            database = opened.enter_context(contextlib.closing(sqlite3.connect(path)))
            database.executescript(_TABLES)
            return Matches(database, listed, whole)

        def discard() -> None:
            opened.close()
            remove_file(path)

        try:
            try:
                matches = load()
            except sqlite3.DatabaseError:
                discard()
                matches = load()
            yield matches
        except (OSError, sqlite3.DatabaseError) as error:
            discard()
            raise VaError(f"cannot search with the index {path}: {error}") from None


def _update(
    database: sqlite3.Connection, listed: Sequence[Conversation], whole: bool
) -> dict[tuple[str, str], int]:
    """Each conversation's number, by its id and path."""
    columns = "id, path, number, updated, position, mark, texts"
    rows = database.execute(f"SELECT {columns} FROM conversation")
    known = {(id, os.fsdecode(path)): state for id, path, *state in rows}
    numbers, committed = {}, time.monotonic()
    for each in listed:
        number, updated, after, mark, texts = known.pop((each.id, each.path), _UNREAD)
        if updated != each.updated:
            number = _read_on(database, each, number, Span(after, mark=mark), texts)
            if time.monotonic() > committed + _COMMIT_SECONDS:  # an interruption loses little
                database.commit()
                committed = time.monotonic()
        numbers[each.id, each.path] = number
    stores, ids = {each.path for each in listed if whole}, {each.id for each in listed}
    for (id, path), (number, *_) in known.items():
        if path in stores or id in ids or not os.path.exists(path):
            _forget(database, number)
    database.commit()
    return numbers


def _read_on(
    database: sqlite3.Connection, each: Conversation, number: int | None, span: Span, texts: int
) -> int:
    """Index the prompts and replies from `span` on, and return the conversation's number."""
    if number is None:
        insert = "INSERT INTO conversation VALUES (NULL, ?, ?, NULL, 0, NULL, 0)"
        number = database.execute(insert, [each.id, os.fsencode(each.path)]).lastrowid or 0
    updated = each.updated if time.time() - each.updated > _SETTLED_SECONDS else None
    while True:
        try:
            page = read_page(each, span)
            said = _texts(page)
            if page["rewound"]:
                page, said = _read_back(each)
                _forget_texts(database, number)
                texts = 0
        except VaError:  # it is still found by its title, and the next search tries again
            updated = None
            break
        rows = enumerate(map(_with_breaks, said), (number << _TEXT_BITS) + texts)
        database.executemany("INSERT INTO said (rowid, text) VALUES (?, ?)", rows)
        is_last = not page["more"] or page["end"] <= (span.after or 0)
        span, texts = Span(page["end"], mark=page["mark"]), texts + len(said)
        if is_last:
            break
    database.execute(
        "UPDATE conversation SET updated = ?, position = ?, mark = ?, texts = ? WHERE number = ?",
        [updated, span.after, span.mark, texts, number],
    )
    return number


def _read_back(conversation: Conversation) -> tuple[ConversationPage, list[str]]:
    """Its latest page and all its texts. Only its end tells what was rewound."""
    page = latest = read_page(conversation, Span())
    said = _texts(page)
    while page["start"]:
        page = read_page(conversation, Span(before=page["start"]))
        said[:0] = _texts(page)
    return latest, said


def _texts(page: ConversationPage) -> list[str]:
    return [part["text"] for part in page["parts"] if part["kind"] in ("prompt", "text")]


def _forget_texts(database: sqlite3.Connection, number: int) -> None:
    bounds = number << _TEXT_BITS, (number + 1) << _TEXT_BITS
    database.execute("DELETE FROM said WHERE rowid >= ? AND rowid < ?", bounds)


def _forget(database: sqlite3.Connection, number: int) -> None:
    _forget_texts(database, number)
    database.execute("DELETE FROM conversation WHERE number = ?", [number])


def _with_breaks(text: str) -> str:
    if text.isascii():
        return text
    return _UNSPACED.sub(f"{_BREAK}\\g<0>{_BREAK}", text.encode(errors="replace").decode())


def _around(word: str, text: str) -> str:
    found = re.search(re.escape(word), text, re.IGNORECASE)
    start, end = (found.start() - _BEFORE, found.end() + _AFTER) if found else (0, _AFTER)
    line = " ".join(text[max(0, start) : end].split())
    return "…" * (start > 0) + line + "…" * (end < len(text))
