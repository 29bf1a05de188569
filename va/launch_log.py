"""The log of agent launches, which tells the provider that a conversation ran on.

The daemon and va-launch both append to it, a line at a time, so it needs no lock.
"""

import contextlib
import functools
import json
import math
import os
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import field_validator

from va.errors import VaError
from va.files import private_directory
from va.paths import data_dir
from va.registry import Agent
from va.schema import Schema
from va.wire import DIRECT

if TYPE_CHECKING:
    from va.launch.conversations.conversation import Conversation

VERSION = 1
_READ_BYTES = 8 * 1024 * 1024  # the newest 25,000 launches or so
_STARTING_SECONDS = 120
_SETTLED_SECONDS = 60  # a new folder is empty for a moment too
_LONGEST_SECONDS = 7 * 24 * 3600  # a power cut leaves a mark behind


class Versioned(Schema):
    """The base of the other files in `records_directory`."""

    version: int = VERSION

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"this va reads version {VERSION}, not {version}")
        return version


class Launch(NamedTuple):
    id: str  # the daemon's session, or else the launch
    agent: str
    workspace: str
    profile_id: str
    started: float
    in_daemon: bool
    homes: dict[str, str]  # the agent's home variables
    session_id: str | None = None
    ended: float | None = None


_TYPES = (str, str, str, str, float, bool, dict, str | None, float | None)


class Log:
    def __init__(self, lines: list[bytes]) -> None:
        self.launches: dict[str, Launch] = {}
        self.providers: dict[tuple[str, str], str] = {}  # by agent and conversation
        for line in lines:
            with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
                self._apply(json.loads(line))
        self._by_place = defaultdict(list)
        for launch in self.launches.values():
            self._by_place[launch.agent, launch.workspace].append(launch)

    def _apply(self, record: Any) -> None:
        if record["version"] == VERSION:
            fields = {name: record[name] for name in Launch._fields if name in record}
            known = self.launches.get(record["id"])
            launch = known._replace(**fields) if known else Launch(**fields)
            if all(map(isinstance, launch, _TYPES)):
                self.launches[launch.id] = launch
                if launch.session_id and "session_id" in fields:
                    self.providers[launch.agent, launch.session_id] = launch.profile_id

    def could_have_begun(self, conversation: "Conversation") -> list[Launch]:
        created = conversation.created or conversation.updated
        # With no word from the store, only one that began as its agent started can be told.
        unsaid = conversation.on_profile is None
        earliest = created - _STARTING_SECONDS if unsaid else 0
        return [
            launch
            for launch in self._by_place.get((conversation.agent, conversation.workspace), ())
            if (unsaid or (launch.profile_id != DIRECT) == conversation.on_profile)
            and earliest <= launch.started <= created <= _end_of(launch)
        ]


def records_directory() -> Path:
    return data_dir() / "conversations"


def homes_in(env: Mapping[str, str], agent: Agent) -> dict[str, str]:
    return {name: env[name] for name in agent.home_variables if env.get(name)}


def read_log() -> Log:
    path = records_directory() / "launches.jsonl"
    try:
        return _read(path, path.stat().st_size)
    except FileNotFoundError:
        return Log([])
    except OSError as error:
        raise VaError(f"cannot read {path}: {error.strerror}") from None


@functools.lru_cache(1)
def _read(path: Path, size: int) -> Log:
    with path.open("rb") as file:
        file.seek(max(0, size - _READ_BYTES))
        return Log([line for line in file if line.strip()])


def record(launch_id: str, **fields: object) -> None:
    """Add fields of `Launch` to what is known of a launch."""
    path = private_directory(records_directory()) / "launches.jsonl"
    # The newline comes first, so that a line that was cut short spoils no other.
    line = "\n" + json.dumps({"version": VERSION, "id": launch_id, **fields})
    try:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(line.encode())
    except OSError as error:
        raise VaError(f"cannot write {path}: {error.strerror}") from None


def record_start(launch: Launch) -> None:
    fields = launch._asdict()
    record(fields.pop("id"), **fields)


def running_mark(launch_id: str) -> Path:
    """A file that the launch script deletes as its agent ends. Its folder's time then says when."""
    return records_directory() / "running" / launch_id / "mark"


def record_ends() -> None:
    """Move the ends of native launches from their folders into the log."""
    for folder in (records_directory() / "running").glob("*"):
        with contextlib.suppress(OSError):
            ended = folder.stat().st_mtime
            if ended < time.time() - _SETTLED_SECONDS and not any(folder.iterdir()):
                record(folder.name, ended=ended)
                folder.rmdir()


def _end_of(launch: Launch) -> float:
    if launch.ended or launch.in_daemon:
        return launch.ended or math.inf
    mark = running_mark(launch.id)
    if os.path.exists(mark):
        return launch.started + _LONGEST_SECONDS
    with contextlib.suppress(OSError):
        return mark.parent.stat().st_mtime
    return launch.started
