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

from va.core.errors import VaError
from va.core.files import private_directory, private_opener, remove_file
from va.core.paths import data_dir
from va.core.registry import Agent
from va.core.schema import Schema
from va.protocol.models import DIRECT

if TYPE_CHECKING:
    import psutil

    from va.agents.conversation import Conversation

VERSION = 1
_READ_BYTES = 8 * 1024 * 1024  # the newest 25,000 launches or so
_STARTING_SECONDS = 120
_CLOCK_SLACK_SECONDS = 2  # the system gives a process's start only roughly
SETTLED_SECONDS = 60  # a launch's folder is also empty just after it is made
_LONGEST_SECONDS = 7 * 24 * 3600  # limits a launch whose `running_mark` a power cut left behind


class Versioned(Schema):
    """The base of the other files in `records_directory`."""

    version: int = VERSION

    @field_validator("version")
    @classmethod
    def _known(cls, version: int) -> int:
        if version != VERSION:
            raise ValueError(f"this va reads version {VERSION}, not {version}")
        return version


class LaunchRecord(NamedTuple):
    """One start of an agent, in a session or in a terminal."""

    id: str  # the daemon's session, or else the launch
    agent: str
    workspace: str
    profile_id: str
    started: float
    in_daemon: bool
    homes: dict[str, str]  # the agent's home variables
    conversation_id: str | None = None
    ended: float | None = None
    model: str | None = None  # chosen by a switch of provider; empty if that switch chose none
    moved: bool = False  # va ended it, to continue its conversation elsewhere
    switches: tuple[tuple[float, str], ...] = ()  # when each was, and the profile that it left

    def profile_of(self, conversation: "Conversation") -> str:
        """A switch of provider does not take along a conversation that the agent had left."""
        if self.conversation_id in (None, conversation.id):
            return self.profile_id
        left = (profile_id for moment, profile_id in self.switches if conversation.updated < moment)
        return next(left, self.profile_id)


_TYPES = (str, str, str, str, float, bool, dict, str | None, float | None, str | None, bool, tuple)
# The key of each field in the file.
_KEYS = {name: name for name in LaunchRecord._fields if name != "switches"}
_KEYS["conversation_id"] = "session_id"

_Conversation = tuple[str, str]  # its agent and its id


class Log:
    """The launches, and which of them could have touched a conversation. Threads may share one."""

    def __init__(self, lines: list[bytes], earlier: "Log | None" = None) -> None:
        self.launches: dict[str, LaunchRecord] = earlier.launches.copy() if earlier else {}
        self._last_in: dict[_Conversation, str] = earlier._last_in.copy() if earlier else {}
        self._was_in: dict[str, set[_Conversation]] = earlier._was_in.copy() if earlier else {}
        for line in filter(None, lines):
            with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
                self._apply(json.loads(line))

    @functools.cached_property
    def last_in(self) -> dict[_Conversation, LaunchRecord]:
        """The launch that was in each conversation last."""
        return {key: self.launches[id] for key, id in self._last_in.items()}

    @functools.cached_property
    def _by_place(self) -> dict[tuple[str, str], list[LaunchRecord]]:
        by_place = defaultdict(list)
        for launch in self.launches.values():
            by_place[launch.agent, launch.workspace].append(launch)
        return by_place

    def _apply(self, record: Any) -> None:
        if record["version"] == VERSION:
            fields = {name: record[key] for name, key in _KEYS.items() if key in record}
            if "started" in fields and record["id"] in self.launches:
                self._set_aside(record["id"])
            known = self.launches.get(record["id"])
            launch = known._replace(**fields) if known else LaunchRecord(**fields)
            if known and "switched" in record:
                switch = float(record["switched"]), known.profile_id
                launch = launch._replace(switches=(*known.switches, switch))
            if all(map(isinstance, launch, _TYPES)):
                self.launches[launch.id] = launch
                if launch.conversation_id and "conversation_id" in fields:
                    key = launch.agent, launch.conversation_id
                    self._last_in[key] = launch.id
                    self._was_in[launch.id] = {key, *self._was_in.get(launch.id, ())}

    def _set_aside(self, launch_id: str) -> None:
        """A session keeps its id when it runs again, so its earlier launch gets another."""
        earlier = self.launches.pop(launch_id)
        new_id = f"{launch_id}@{earlier.started}"
        self.launches[new_id] = earlier._replace(id=new_id)
        for key in self._was_in.pop(launch_id, ()):
            if self._last_in[key] == launch_id:
                self._last_in[key] = new_id

    def could_have_begun(self, conversation: "Conversation") -> list[LaunchRecord]:
        created = conversation.created or conversation.updated
        launches = self._running_at(created, conversation)
        if conversation.on_profile is not None:
            return launches
        # The agent did not record its provider, so match the conversation by its start time.
        return [
            launch
            for launch in launches
            if launch.started >= created - _STARTING_SECONDS
            and launch.conversation_id in (None, conversation.id)
        ]

    def could_have_written(self, conversation: "Conversation") -> list[LaunchRecord]:
        """The launches that could have made the conversation's last change."""
        return self._running_at(conversation.updated, conversation)

    def accounts_for(self, conversation: "Conversation") -> bool:
        """Whether it has not changed since the end of the launch that was last in it."""
        launch = self.last_in.get((conversation.agent, conversation.id))
        return launch is not None and conversation.updated <= _end_of(launch)

    def _running_at(self, moment: float, conversation: "Conversation") -> list[LaunchRecord]:
        return [
            launch
            for launch in self._by_place.get((conversation.agent, conversation.workspace), ())
            if conversation.on_profile in (None, launch.profile_id != DIRECT)
            and launch.started <= moment <= _end_of(launch)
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


class _Progress(NamedTuple):
    """How far the file has been read. Its last line is read again, since it may be half written."""

    log: Log  # without that line
    last_line: bytes
    last_line_at: int


_progress: dict[Path, _Progress] = {}


@functools.lru_cache(1)
def _read(path: Path, size: int) -> Log:
    """Parses only what has been added."""
    known = _progress.get(path)
    with path.open("rb") as file:
        file.seek(known.last_line_at if known else 0)
        if known and not (known.last_line and file.read(len(known.last_line)) == known.last_line):
            known = None  # it is another file now
        file.seek(known.last_line_at if known else max(0, size - _READ_BYTES))
        *lines, last = file.read().split(b"\n")
        log = Log(lines, known.log if known else None)
        _progress[path] = _Progress(log, last, file.tell() - len(last))
    return Log([last], log)


def record(launch_id: str, **fields: object) -> None:
    """Add fields of `LaunchRecord` to what is known of a launch."""
    _append(launch_id, {_KEYS[name]: value for name, value in fields.items()})


def record_switch(launch_id: str, profile_id: str, model: str) -> None:
    _append(launch_id, {"profile_id": profile_id, "model": model, "switched": time.time()})


def _append(launch_id: str, stored: Mapping[str, object]) -> None:
    path = private_directory(records_directory()) / "launches.jsonl"
    # The newline comes first, so that a line that was cut short spoils no other.
    line = "\n" + json.dumps({"version": VERSION, "id": launch_id, **stored})
    try:
        with open(path, "ab", opener=private_opener) as file:
            file.write(line.encode())
    except OSError as error:
        raise VaError(f"cannot write {path}: {error.strerror}") from None


def record_start(launch: LaunchRecord) -> None:
    fields = launch._asdict()
    del fields["model"]  # a switch sets it, and it outlasts a restart under the same id
    del fields["moved"], fields["switches"]
    record(fields.pop("id"), **fields)


def record_end(launch_id: str) -> None:
    remove_file(process_directory() / launch_id)
    record(launch_id, ended=time.time())


def process_directory() -> Path:
    """Holds a file for each running launch. Its last line is the pid that stands for the agent."""
    return records_directory() / "processes"


def record_process(launch_id: str, pid: int) -> Path:
    path = private_directory(process_directory()) / launch_id
    path.touch(mode=0o600)
    path.write_text(f"{pid}\n")
    return path


def process_of(launch_id: str) -> "psutil.Process | None":
    """None once the launch has ended."""
    path = process_directory() / launch_id
    with contextlib.suppress(OSError, ValueError, IndexError):
        return process_as_of(int(path.read_text().split()[-1]), path.stat().st_mtime)
    return None


def process_as_of(pid: int, moment: float) -> "psutil.Process | None":
    """The process that had `pid` at `moment`, if it still runs. Pids are used again."""
    import psutil  # a launch that only writes to the log does without it

    with contextlib.suppress(psutil.Error, ValueError, OverflowError):
        process = psutil.Process(pid)
        is_the_same = process.create_time() <= moment + _CLOCK_SLACK_SECONDS
        return process if is_the_same and process.status() != psutil.STATUS_ZOMBIE else None
    return None


def running_mark(launch_id: str) -> Path:
    """A file that the launch script deletes as its agent ends. Its folder's time then says when."""
    return records_directory() / "running" / launch_id / "mark"


def record_native_ends() -> None:
    """Move the ends of native launches from their folders into the log."""
    for folder in (records_directory() / "running").glob("*"):
        with contextlib.suppress(OSError):
            ended = folder.stat().st_mtime
            if ended < time.time() - SETTLED_SECONDS and not any(folder.iterdir()):
                record(folder.name, ended=ended)
                folder.rmdir()


def _end_of(launch: LaunchRecord) -> float:
    if launch.ended or launch.in_daemon:
        return launch.ended or math.inf
    mark = running_mark(launch.id)
    if os.path.exists(mark):
        return launch.started + _LONGEST_SECONDS
    with contextlib.suppress(OSError):
        return mark.parent.stat().st_mtime
    return math.inf if process_of(launch.id) else launch.started
