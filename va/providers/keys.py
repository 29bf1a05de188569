"""Bridge keys. Each is one file named for the key's hash, so no lock or daemon is needed.

The file's modification time is when the key was last used.
"""

import contextlib
import hashlib
import os
import secrets
import time
from collections.abc import Callable
from pathlib import Path

from va import launch_log
from va.errors import NotFound, VaError
from va.files import read_json_object, remove_file, write_json
from va.paths import data_dir
from va.schema import Schema

# An agent that has ended may have left work running in the background, with its key.
KEPT_AFTER_USE_SECONDS = 7 * 24 * 3600


class Launch(Schema):
    launch_id: str
    profile_id: str
    agent: str
    created_at: float  # Unix seconds
    in_daemon: bool = False  # a session's, which cannot outlive its daemon


def new_key() -> str:
    return f"va-{secrets.token_hex(24)}"


def key_file(key: str) -> Path:
    return _directory() / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.json"


def record_key(
    key: str, launch_id: str, profile_id: str, agent: str, *, in_daemon: bool = False
) -> Launch:
    _remove_spent()
    launch = Launch(
        launch_id=launch_id,
        profile_id=profile_id,
        agent=agent,
        created_at=time.time(),
        in_daemon=in_daemon,
    )
    write_json(key_file(key), launch.model_dump(), mode=0o600)
    return launch


def find_launch(key: str) -> Launch | None:
    """The launch that `key` was issued to, unless it was revoked."""
    return _read(key_file(key))


def note_use(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def list_uses() -> list[tuple[Launch, float]]:
    """The launches with valid keys, newest first, and when each last called, or else started."""
    uses = []
    for path, launch in _stored().items():
        with contextlib.suppress(FileNotFoundError):
            uses.append((launch, path.stat().st_mtime))
    return sorted(uses, key=lambda use: -use[0].created_at)


def revoke_launch(id_or_prefix: str) -> Launch:
    found = [
        (path, launch)
        for path, launch in _stored().items()
        if id_or_prefix and launch.launch_id.startswith(id_or_prefix.lower())
    ]
    if not found:
        raise NotFound(f"no launch with a valid key has the id {id_or_prefix!r}")
    if len(found) > 1:
        raise VaError(f"{len(found)} launches start with {id_or_prefix!r}; give more of the id")
    [(path, launch)] = found
    remove_file(path)
    return launch


def revoke_all(chosen: Callable[[Launch], bool]) -> list[Launch]:
    found = {path: launch for path, launch in _stored().items() if chosen(launch)}
    for path in found:
        remove_file(path)
    return list(found.values())


def revoke_key(key: str) -> None:
    remove_file(key_file(key))


def _remove_spent() -> None:
    """The long unused keys of agents that are known to have ended."""
    cutoff = time.time() - KEPT_AFTER_USE_SECONDS
    for path in _directory().glob("*.json"):
        with contextlib.suppress(VaError, OSError):  # the next launch tries again
            if path.stat().st_mtime < cutoff and (launch := _read(path)):
                logged = launch_log.read_log().launches.get(launch.launch_id)
                if logged and logged.ended:
                    path.unlink()


def _directory() -> Path:
    return data_dir() / "bridge-keys"


def _read(path: Path) -> Launch | None:
    raw = read_json_object(path)
    return None if raw is None else Launch.parse(raw, path)


def _stored() -> dict[Path, Launch]:
    launches = {}
    for path in _directory().glob("*.json"):
        with contextlib.suppress(VaError):  # a damaged file opens nothing
            if launch := _read(path):
                launches[path] = launch
    return launches
