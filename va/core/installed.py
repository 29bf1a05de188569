"""va's own files. A daemon pins them, so that an upgrade on the disk never mixes into its run."""

import hashlib
import importlib.machinery
import importlib.util
import os
import sys
import sysconfig
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from va.core.errors import VaError
from va.core.paths import RESOURCES

_PACKAGE = Path(__file__).parents[1]
_RESOURCE_PATTERNS = ("*.json", "skills/*/*", "web/dist/*")

# By path, as a string: `Path` objects would add 15 ms to the daemon's start.
_pinned: dict[str, bytes] = {}
_times: dict[str, float] = {}
_pinned_fingerprint: list[str] = []


class LibraryUpgraded(VaError, ImportError):
    """A module that the daemon has yet to load was replaced, and may not fit those that it has."""


def pin() -> None:
    """From now on, va's modules and resources are what the disk holds at this moment."""
    _times.update({path: os.stat(path).st_mtime for path in _paths()})
    _pinned.update(_contents(_times))
    _pinned_fingerprint.append(_fingerprint_of(_pinned))
    sys.meta_path.insert(0, _PinnedFinder())
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), _LibraryGuard())


def read_installed(path: Path) -> bytes:
    return _pinned[str(path)] if _pinned else path.read_bytes()


def installed_under(directory: Path) -> list[Path]:
    """The files in a directory of resources, at any depth."""
    prefix = os.path.join(directory, "")
    paths = [Path(name) for name in _pinned if name.startswith(prefix)]
    return sorted(path for path in (paths if _pinned else directory.rglob("*")) if path.suffix)


def running_fingerprint() -> str:
    """Tells two installations apart, even of one version number."""
    return _pinned_fingerprint[0] if _pinned else _fingerprint_on_disk()


def has_been_upgraded() -> bool:
    """Whether a new process would run other code than this one. Blocks on the disk."""
    try:
        return bool(_pinned) and _fingerprint_on_disk() != running_fingerprint()
    except OSError:  # it is being replaced
        return True


def _paths() -> list[str]:
    found = [
        os.path.join(folder, name)
        for folder, _, names in os.walk(_PACKAGE)
        for name in names
        if name.endswith(".py")
    ]
    found += [str(path) for pattern in _RESOURCE_PATTERNS for path in RESOURCES.glob(pattern)]
    return sorted(filter(os.path.isfile, found))


def _contents(paths: Iterable[str]) -> dict[str, bytes]:
    contents = {}
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            contents[path] = file.read()
    return contents


def _fingerprint_on_disk() -> str:
    return _fingerprint_of(_contents(_paths()))


def _libraries() -> list[str]:
    """Their names and versions."""
    return sorted(path.name for path in Path(sysconfig.get_path("purelib")).glob("*-info"))


def _fingerprint_of(files: Mapping[str, bytes]) -> str:
    digest = hashlib.sha256(os.fsencode(" ".join(_libraries())))
    for path, content in files.items():
        digest.update(os.fsencode(os.path.basename(path)) + content)
    return digest.hexdigest()[:16]


class _PinnedLoader(importlib.machinery.SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return _pinned[path] if path == self.path else super().get_data(path)

    def path_stats(self, path: str) -> Mapping[str, Any]:
        """Cached bytecode is used only if it was made from the pinned source."""
        return {"mtime": _times[path], "size": len(_pinned[path])}


class _PinnedFinder:
    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name.startswith("va."):
            stem = os.path.join(_PACKAGE, *name.split(".")[1:])
            for source in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
                if source in _pinned:
                    loader = _PinnedLoader(name, source)
                    return importlib.util.spec_from_file_location(name, source, loader=loader)
        return None


class _LibraryGuard:
    """Libraries are too large to pin, so a module that has been replaced since is refused."""

    def __init__(self) -> None:
        self._since, self._libraries = time.time(), set(_libraries())

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        # A new hard link also changes that time, so some library's version must have gone too.
        is_new = spec and spec.origin and _changed_at(spec.origin) > self._since
        if is_new and not self._libraries <= set(_libraries()):
            library = name.partition(".")[0]
            raise LibraryUpgraded(f"{library} has been upgraded under the daemon; run `va restart`")
        return spec


def _changed_at(path: str) -> float:
    try:
        return os.stat(path).st_ctime
    except OSError:  # it is in an archive
        return 0
