"""Careful access to a project's files, and the record of what va made there."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from va.errors import VaError
from va.files import (
    TEMPORARY_FILES,
    locked,
    read_json_object,
    remove_abandoned,
    write_atomic,
    write_json,
)
from va.integrations.git import Repository, find_repository
from va.paths import data_dir

MAX_FILE_BYTES = 1024 * 1024


def state_directory() -> Path:
    return data_dir() / "integrations"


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


class Project:
    """Never writes outside the workspace or to a tracked file, and hides new files from git."""

    def __init__(self, root: Path) -> None:
        self.root = root
        name = hashlib.sha256(os.fsencode(root)).hexdigest()[:32]
        self._record = state_directory() / f"{name}.json"
        self._saved = frozenset((read_json_object(self._record) or {}).get("made", []))
        # Paths of files and folders, and `path#part` for parts of files.
        self.made: set[str] = set(self._saved)
        # There, a project's config files are the agents' global ones.
        self.is_home = root == Path.home().resolve()

    def save(self) -> None:
        if not self.made:
            self._record.unlink(missing_ok=True)
        elif self.made != self._saved:
            write_json(self._record, {"workspace": str(self.root), "made": sorted(self.made)})
        self._saved = frozenset(self.made)

    def locate(self, relative: str | Path) -> Path:
        """Where `relative` really is, once links are followed."""
        if self.is_home:
            raise VaError(f"{self.root} is your home, where va leaves the agents' settings alone")
        path = Path(os.path.realpath(self.root / relative))
        inside = path.parent.is_relative_to(self.root)
        if not inside or ".git" in (part.lower() for part in path.relative_to(self.root).parts):
            raise VaError(f"{self.root / relative} leads outside the workspace's files, to {path}")
        return path

    def write(self, path: Path, text: str, parts: Iterable[str] = ()) -> None:
        """Claims are saved first, so that whatever a kill leaves can still be taken out."""
        repository = self._check_changeable(path)
        data = text.encode(errors="surrogateescape")
        if len(data) > MAX_FILE_BYTES:  # it could not be read again, to undo this
            raise VaError(f"{path} would grow past {MAX_FILE_BYTES >> 20} MiB")
        is_new = not path.exists()
        claims = {*parts} - self.made
        if is_new:
            claims.update(str(new) for new in [path, *self._folders(path)] if not new.exists())
        self.made |= claims
        try:
            self.save()
            if is_new and repository:
                repository.exclude(path)
                if not repository.ignores(path):
                    raise VaError(f"a .gitignore rule would make {path} show in git status")
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, data, 0o644 if is_new else None)
        except (VaError, OSError) as error:
            if is_new:
                self.forget(path)
            self.made -= claims
            raise VaError(str(error)) from None

    def write_state(self, path: Path, text: str) -> None:
        """Write a file in `state_directory`."""
        write_atomic(path, text.encode())

    def delete(self, path: Path) -> None:
        self._check_changeable(path)
        self.adopt(path)
        path.unlink()
        self.forget(path)

    def adopt(self, path: Path) -> None:
        """Claim a file that va made but has no record of, as when the project has been moved."""
        if str(path) not in self.made:
            self.made.update(map(str, [path, *self._folders(path)]))

    def set_hidden(self, path: Path, hidden: bool) -> None:
        """Hide a file from git while all of it is va's, and no longer."""
        if repository := find_repository(path, self.made):
            (repository.exclude if hidden else repository.include)(path)

    def forget(self, path: Path) -> None:
        """Drop every claim on `path`, and the folders that were made only for it."""
        if str(path) in self.made:
            self.set_hidden(path, False)
        self.made -= {item for item in self.made if f"{item}#".startswith(f"{path}#")}
        for folder in self._folders(path):
            if str(folder) in self.made:
                with contextlib.suppress(OSError):
                    folder.rmdir()
                if not folder.exists():
                    self.made.remove(str(folder))

    def _folders(self, path: Path) -> list[Path]:
        return [folder for folder in path.parents if self.root in folder.parents]

    def _check_changeable(self, path: Path) -> Repository | None:
        repository = find_repository(path, self.made)
        if repository and repository.tracks(path):
            raise VaError(f"{path} is tracked by git")
        if os.path.exists(path) and not path.stat().st_mode & 0o200:
            raise VaError(f"{path} is read-only")
        return repository


class _UnchangedProject(Project):
    """For a dry run: refuses what `Project` would, and changes nothing."""

    def write(self, path: Path, text: str, parts: Iterable[str] = ()) -> None:
        self._check_changeable(path)

    def delete(self, path: Path) -> None:
        self._check_changeable(path)

    def write_state(self, path: Path, text: str) -> None:
        pass

    def set_hidden(self, path: Path, hidden: bool) -> None:
        pass

    def forget(self, path: Path) -> None:
        pass


@contextlib.contextmanager
def open_project(workspace: Path, *, dry_run: bool = False) -> Iterator[Project]:
    root = Path(os.path.realpath(workspace))
    if dry_run:
        yield _UnchangedProject(root)
        return
    # One lock for all projects, since several can share a repository's exclude file.
    with locked(state_directory() / ".lock"):
        project = Project(root)
        for folder in {Path(item).parent for item in project.made}:
            remove_abandoned(folder, TEMPORARY_FILES, 0)  # git would show them
        try:
            yield project
        finally:
            project.save()
