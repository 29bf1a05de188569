"""Every agent's store as one list, newest first. It only ever reads them."""

import bisect
import contextlib
import glob
import os
import re
import sqlite3
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from va.agents import adapter_of
from va.agents.conversation import SHORT_ID, Conversation, as_title
from va.agents.store import Database, Env, TitleFile, TranscriptFolder, open_database, yielding_gil
from va.agents.transcript import END_BYTES, Transcript
from va.core.errors import VaError
from va.core.registry import all_agents

AGENTS = tuple(agent.id for agent in all_agents() if not agent.companion)
_MOST_CACHED = 100_000
_RECENT_BYTES = 1024 * 1024
# In a file's name, an id begins a word.
_POSSIBLE_SHORT_IDS = re.compile(f"(?<![a-zA-Z0-9])(?=(.{{{SHORT_ID}}}))")

T = TypeVar("T")

# What was read from a path, and the sizes and times that it had then.
_cache: dict[str, tuple[object, Any]] = {}


class _TranscriptFile(NamedTuple):
    updated: float
    size: int
    name: str  # under the folder's root
    path: str
    agent: str
    folder: TranscriptFolder


class StoreScan:
    """One look at the agents' stores. With `like_id`, only at files that could hold that id."""

    def __init__(self, env: Env, agents: Iterable[str], like_id: str = "") -> None:
        self._entries: list[Conversation | _TranscriptFile] = []
        self._titles: dict[str, str] = {}
        self._in_database: set[tuple[str, str]] = set()
        for agent in agents:
            rows = _rows(adapter_of(agent).database(env))
            self._in_database |= {(agent, row.id) for row in rows}
            indexed = {row.path for row in rows}
            files = _files(agent, env, like_id[:SHORT_ID])
            self._entries += [*rows, *(file for file in files if file.path not in indexed)]
            self._titles |= _titles(adapter_of(agent).titles(env))
        self._entries.sort(key=lambda entry: entry.updated, reverse=True)

    def conversations(self, workspaces: Collection[str] = ()) -> Iterator[Conversation]:
        """Those of `workspaces`, or of all. A transcript is read only when its turn comes."""
        wanted = {form for path in workspaces for form in (path, os.path.realpath(path))}
        found = self._read(self._entries, list(wanted))
        return (each for each in found if not wanted or each.workspace in wanted)

    def short_ids(self, listed: Collection[Conversation]) -> dict[str, str]:
        """Each id's shortest unique start. Ids that begin with a time share many characters."""
        heads = {each.id[:SHORT_ID] for each in listed}
        candidates = (
            entry
            for entry in yielding_gil(self._entries)
            if isinstance(entry, Conversation)
            or not heads.isdisjoint(_POSSIBLE_SHORT_IDS.findall(entry.name))
        )
        alike = sorted({each.id for each in self._read(candidates, [])})

        def shortest(id: str) -> str:
            place = bisect.bisect_left(alike, id)
            neighbours = {*alike[max(0, place - 1) : place + 2]} - {id}
            starts = (id[:length] for length in range(SHORT_ID, len(id)))
            return next((s for s in starts if not any(n.startswith(s) for n in neighbours)), id)

        return {each.id: shortest(each.id) for each in listed}

    def _read(
        self, entries: Iterable[Conversation | _TranscriptFile], likely: list[str]
    ) -> Iterator[Conversation]:
        seen, folders = set(), dict[tuple[Path, str], str]()
        for entry in yielding_gil(entries):
            found = entry if isinstance(entry, Conversation) else _transcript(entry)
            if found is None or (found.agent, found.id) in seen:
                continue
            if found is not entry and (found.agent, found.id) in self._in_database:
                continue  # a file that the conversation has left, as after a rewind
            if not found.workspace and isinstance(entry, _TranscriptFile):
                key = entry.folder.root, entry.name.partition(os.sep)[0]
                if key not in folders:
                    folders[key] = entry.folder.workspace_of(Path(*key), likely)
                found = found._replace(workspace=folders[key])
            if found.is_sound:
                seen.add((found.agent, found.id))
                title = self._titles.get(found.id)
                yield found._replace(title=title) if title else found


def conversations(
    env: Env, agents: Iterable[str] = AGENTS, workspaces: Collection[str] = ()
) -> Iterator[Conversation]:
    return StoreScan(env, agents).conversations(workspaces)


def find(env: Env, agent: str, conversation_id: str) -> Conversation | None:
    found = StoreScan(env, [agent], conversation_id).conversations()
    return next((each for each in found if each.id == conversation_id), None)


def whole_id(env: Env, agent: str, typed: str) -> str:
    """The id that starts with `typed`, as lists show it. Anything else is left to the agent."""
    if len(typed) < SHORT_ID:
        return typed
    ids = []
    for each in StoreScan(env, [agent], typed).conversations():
        if each.id == typed:
            return typed
        ids += [each.id] if each.id.startswith(typed) else []
    if len(ids) > 1:
        raise VaError(f"{typed} could be {' or '.join(ids[:3])}; give more of the id")
    return ids[0] if ids else typed


def holds(conversation: Conversation, text: str) -> bool:
    """Whether `text` was said lately in the conversation."""
    if search := adapter_of(conversation.agent).holds:
        return search(conversation, text)
    with contextlib.suppress(OSError), open(conversation.path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return text.encode() in Transcript(file, conversation.path, size).tail(_RECENT_BYTES)
    return False


def _files(agent: str, env: Env, in_name: str) -> Iterator[_TranscriptFile]:
    """Agents put at least the start of an id into its file's name."""
    for folder in adapter_of(agent).transcripts(env):
        prefix = os.path.join(folder.root, "")
        pattern = _narrowed(folder.pattern, in_name) if in_name else folder.pattern
        for name in yielding_gil(glob.iglob(pattern, root_dir=prefix, recursive=True)):
            if in_name in name:
                try:
                    status = os.stat(path := prefix + name)
                except OSError:
                    continue
                if stat.S_ISREG(status.st_mode):  # opening a pipe would hang
                    yield _TranscriptFile(
                        status.st_mtime, status.st_size, name, path, agent, folder
                    )


def _narrowed(pattern: str, in_name: str) -> str:
    """With `in_name` in the last name that varies, so that thousands of others cost little."""
    *folders, name = re.split(r"/(?=.*\*)", pattern)
    plain = re.sub(r"[^\w-]", "?", in_name)
    return "/".join([*folders, name.replace("*", f"*{plain}*", 1)])


def _transcript(file: _TranscriptFile) -> Conversation | None:
    def read() -> Conversation | None:
        with open(file.path, "rb", buffering=END_BYTES // 2) as opened:
            found = file.folder.read(Transcript(opened, file.path, file.size))
        if found is None or not isinstance(found.id, str):
            return None
        if found.workspace is not None and not (found.workspace and type(found.workspace) is str):
            return None
        return Conversation(
            file.agent,
            found.id,
            str(found.workspace or ""),
            as_title(found.title),
            file.updated,
            found.created(),
            file.path,
            file.folder.archived,
            found.on_profile,
        )

    return _cached(file.path, (file.updated, file.size), read)


def _rows(database: Database | None) -> list[Conversation]:
    if database is None or not os.path.isfile(path := database.path):
        return []

    def read() -> list[Conversation]:
        with open_database(path) as connection:
            return [*yielding_gil(database.read(connection, str(path)))]

    return _cached(str(path), (_version(path), _version(f"{path}-wal")), read) or []


def _titles(file: TitleFile | None) -> dict[str, str]:
    if file is None or not os.path.isfile(path := file.path):
        return {}
    return _cached(str(path), _version(path), lambda: dict(yielding_gil(file.read(path)))) or {}


def _version(path: Path | str) -> object:
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return status.st_mtime_ns, status.st_size
    return None


def _cached(path: str, version: object, read: Callable[[], T]) -> T | None:
    """Reads again when `version` has changed. If that fails, the last value is kept."""
    value: T | None
    known, value = _cache.get(path, (None, None))
    if known != version:
        with contextlib.suppress(OSError, sqlite3.Error):
            value = read()
            if len(_cache) >= _MOST_CACHED:
                _cache.clear()
            _cache[path] = version, value
    return value
