"""Bridge keys. Each is one file named for the key's hash, so no lock or daemon is needed."""

import contextlib
import hashlib
import secrets
import time
import uuid
from pathlib import Path

from va.errors import NotFound, VaError
from va.files import read_json_object, write_json
from va.paths import data_dir
from va.schema import Schema


class Launch(Schema):
    launch_id: str
    profile_id: str
    agent: str
    created_at: float  # Unix seconds


def new_key() -> str:
    return f"va-{secrets.token_hex(24)}"


def issue_key(profile_id: str, agent: str) -> tuple[str, Launch]:
    """A key for a new launch. It is not stored, and cannot be shown again."""
    key, launch_id = new_key(), str(uuid.uuid4())
    return key, record_key(key, launch_id, profile_id, agent)


def record_key(key: str, launch_id: str, profile_id: str, agent: str) -> Launch:
    launch = Launch(launch_id=launch_id, profile_id=profile_id, agent=agent, created_at=time.time())
    write_json(_key_file(key), launch.model_dump(), mode=0o600)
    return launch


def find_launch(key: str) -> Launch | None:
    """The launch that `key` was issued to, unless it was revoked."""
    return _read(_key_file(key))


def list_launches() -> list[Launch]:
    """The launches whose keys are valid, newest first."""
    return sorted(_stored().values(), key=lambda launch: -launch.created_at)


def revoke_launch(id_or_prefix: str) -> Launch:
    found = {
        path: launch
        for path, launch in _stored().items()
        if id_or_prefix and launch.launch_id.startswith(id_or_prefix.lower())
    }
    if not found:
        raise NotFound(f"no launch with a valid key has the id {id_or_prefix!r}")
    if len(found) > 1:
        raise VaError(f"{len(found)} launches start with {id_or_prefix!r}; give more of the id")
    path, launch = found.popitem()
    _delete(path)
    return launch


def revoke_key(key: str) -> None:
    _delete(_key_file(key))


def _directory() -> Path:
    return data_dir() / "bridge-keys"


def _key_file(key: str) -> Path:
    return _directory() / f"{hashlib.sha256(key.encode(errors='replace')).hexdigest()}.json"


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


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise VaError(f"cannot remove {path}: {error.strerror}") from None
