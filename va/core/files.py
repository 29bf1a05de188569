"""Reading the JSON files that users edit, and writing files whole or not at all."""

import contextlib
import fnmatch
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from va.core.errors import VaError

MAX_JSON_BYTES = 16 * 1024 * 1024
MAX_FILE_BYTES = 1024 * 1024  # for `read_text`
_USUAL_JSON_BYTES = 64 * 1024
_ABANDONED_SECONDS = 60
TEMPORARY_FILES = f".*.va-{'[0-9a-f]' * 8}.tmp"


def parse_json(data: bytes | str, source: object) -> Any:
    """Parse `data`; errors name `source`."""
    try:
        return json.loads(data, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise VaError(f"{source} is nested too deeply") from None
    except ValueError as error:
        raise VaError(f"{source} is not valid JSON: {error}{_hint(error)}") from None


def _hint(error: ValueError) -> str:
    """The usual slips in a file that was edited by hand, which the parser does not name."""
    if isinstance(error, json.JSONDecodeError):
        rest = error.doc[error.pos : error.pos + 2]
        if rest.startswith(("//", "/*", "#")):
            return "; JSON allows no comments"
        if rest.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(","):
            return "; remove the trailing comma"
    return ""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result and result[key] != value:
            raise ValueError(f"the key {key!r} is given twice, with different values")
        result[key] = value
    return result


def read_json_object(path: Path) -> dict[str, Any] | None:
    """The object in `path`: None if the file is missing, empty if the file is blank."""
    data = read_json_bytes(path)
    return None if data is None else parse_json_object(data, path)


def read_json_bytes(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            data = file.read(_USUAL_JSON_BYTES)  # a read allocates all that it asks for
            if len(data) == _USUAL_JSON_BYTES:
                data += file.read(MAX_JSON_BYTES)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise VaError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_JSON_BYTES:
        raise VaError(f"{path} is larger than {MAX_JSON_BYTES >> 20} MiB")
    return data


def parse_json_object(data: bytes, path: Path) -> dict[str, Any]:
    value = parse_json(data, path) if data.strip() else {}
    if not isinstance(value, dict):
        raise VaError(f"{path} must hold a JSON object, not {json.dumps(value)[:40]}")
    return value


def private_directory(path: Path) -> Path:
    """Create `path` and its missing parents for the user alone."""
    try:
        for directory in reversed([path, *path.parents]):
            if not directory.is_dir():
                directory.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise VaError(f"cannot create the directory {path}: {error.strerror}") from None
    return path


def private_opener(name: str, flags: int) -> int:
    """For `open`: only the user can read a file that it creates."""
    return os.open(name, flags, 0o600)


def write_atomic(path: Path, data: bytes, mode: int | None = None) -> None:
    """Replace the file that `path` leads to. With no `mode` it keeps its own, or is 0600."""
    target = Path(os.path.realpath(path))  # dotfile managers link to files; keep the link
    temporary = target.with_name(f".{target.name[:100]}.va-{os.urandom(4).hex()}.tmp")
    try:
        if mode is None:
            mode = target.stat().st_mode & 0o777 if target.exists() else 0o600
        with open(temporary, "xb", opener=private_opener) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.chmod(mode)
        temporary.replace(target)
    except OSError as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        raise VaError(f"cannot write {path}: {error.strerror}") from None
    remove_abandoned(target.parent, TEMPORARY_FILES, _ABANDONED_SECONDS)


def remove_file(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise VaError(f"cannot remove {path}: {error.strerror}") from None


def remove_abandoned(directory: Path, pattern: str, seconds: float) -> None:
    """Delete what a killed process left: the files that match `pattern`, once `seconds` old."""
    with contextlib.suppress(OSError):
        for name in fnmatch.filter(os.listdir(directory), pattern):
            if time.time() - (directory / name).stat().st_mtime > seconds:
                (directory / name).unlink()


def write_json(path: Path, value: object, mode: int | None = None) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False) + "\n"
    # A lone surrogate, from a file name that is not UTF-8, becomes its JSON escape.
    data = text.encode(errors="backslashreplace")
    if len(data) > MAX_JSON_BYTES:  # it could not be read again
        raise VaError(f"{path} would be larger than {MAX_JSON_BYTES >> 20} MiB")
    private_directory(path.parent)
    write_atomic(path, data, mode)


@contextlib.contextmanager
def locked(lock_file: Path, timeout: float = 10, busy: str | None = None) -> Iterator[None]:
    """Hold `lock_file` against other threads and processes. Blocks while it waits."""
    import filelock  # slow to import, and most commands only read

    private_directory(lock_file.parent)
    try:
        held = filelock.FileLock(lock_file, mode=0o600, thread_local=False).acquire(timeout=timeout)
    except filelock.Timeout:
        raise VaError(busy or f"another process has held {lock_file} for {timeout:g} s") from None
    except OSError as error:
        raise VaError(f"cannot lock {lock_file}: {error.strerror}") from None
    with held:
        yield


@contextlib.contextmanager
def editing_json(path: Path) -> Iterator[dict[str, Any]]:
    """Edit one of va's own JSON files under a lock. It is rewritten only if it changed."""
    with locked(path.with_name(f".{path.name}.lock")):
        value = read_json_object(path) or {}
        before = json.dumps(value)
        yield value
        if json.dumps(value) != before:
            write_json(path, value)


def read_text(path: Path) -> str | None:
    """The text, with its BOM, line ends and stray bytes kept; None if there is no file."""
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path) or path.stat().st_size > MAX_FILE_BYTES:
        raise VaError(f"{path} is not a file of at most {MAX_FILE_BYTES >> 20} MiB")
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise VaError(f"cannot read {path}: {error.strerror}") from None
