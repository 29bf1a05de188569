"""Careful access to a project's files, and the record of what va made there."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from va.core.errors import VaError
from va.core.files import (
    MAX_FILE_BYTES,
    TEMPORARY_FILES,
    locked,
    read_json_object,
    read_text,
    remove_abandoned,
    write_atomic,
    write_json,
)
from va.core.paths import data_dir
from va.launch.integrations.exclude import ExcludeFile
from va.launch.integrations.git import Repository, find_top
from va.launch.integrations.hiding import is_ours, prune, users_file


def state_directory() -> Path:
    return data_dir() / "integrations"


def recorded_workspaces() -> list[Path]:
    """The projects where va has made something."""
    workspaces = []
    for record in sorted(state_directory().glob("*.json")):
        with contextlib.suppress(VaError):
            if isinstance(workspace := (read_json_object(record) or {}).get("workspace"), str):
                workspaces.append(Path(workspace))
    return workspaces


class Project:
    """Stays inside the workspace, adds to no tracked file, and hides new files from git."""

    def __init__(self, root: Path) -> None:
        self.root = root
        name = hashlib.sha256(os.fsencode(root)).hexdigest()[:32]
        self._record = state_directory() / f"{name}.json"
        self._saved = read_json_object(self._record) or {}
        # Paths of files and folders, and `path#part` for parts of files.
        self.made: set[str] = set(self._saved.get("made", []))
        # The repositories that hold its exclusions, which would outlast a removed worktree.
        self._git_dirs: set[str] = set(self._saved.get("repositories", []))
        self._repositories: dict[Path, Repository] = {}
        # In the home directory, a project's config files are the agents' global ones.
        self.is_home = root == Path.home().resolve()

    def save(self) -> None:
        record = {
            "workspace": str(self.root),
            "made": sorted(self.made),
            "repositories": sorted(self._git_dirs),
        }
        if not self.made:
            self._record.unlink(missing_ok=True)
            record = {}
        elif record != self._saved:
            write_json(self._record, record)
        self._saved = record

    def locate(self, relative: str | Path) -> Path:
        """Where `relative` really is, once links are followed."""
        if self.is_home:
            raise VaError(f"{self.root} is your home, where va leaves the agents' settings alone")
        path = Path(os.path.realpath(self.root / relative))
        inside = path.parent.is_relative_to(self.root)
        if not inside or ".git" in (part.lower() for part in path.relative_to(self.root).parts):
            raise VaError(f"{self.root / relative} leads outside the workspace's files, to {path}")
        return path

    def write(
        self, path: Path, text: str, parts: Iterable[str] = (), *, even_tracked: bool = False
    ) -> None:
        """Records the file as va's before writing it, so that it can be removed after a kill."""
        before = read_text(path)
        repository = self._check_changeable(path, even_tracked)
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
                repository.excludes.add(repository.exclusion(path))
                if not repository.ignores(path):
                    raise VaError(f"a .gitignore rule would make {path} show in git status")
            path.parent.mkdir(parents=True, exist_ok=True)
            if read_text(path) != before:  # while git ran
                raise VaError(f"{path} has just been edited")
            write_atomic(path, data, 0o644 if is_new else None)
        except (VaError, OSError) as error:
            if is_new:
                self.forget(path)
            self.made -= claims
            raise VaError(str(error)) from None

    def delete(self, path: Path) -> None:
        self._check_changeable(path)
        self.adopt(path)
        if not is_ours(path):  # git has run since the caller looked, which can take long
            raise VaError(f"{path} has just been edited")
        path.unlink()
        self.forget(path)

    def adopt(self, path: Path) -> None:
        """Claim a file that va made but has no record of, as when the project has been moved."""
        if str(path) not in self.made:
            self.made.update(map(str, [path, *self._folders(path)]))

    def set_hidden(self, path: Path, hidden: bool) -> None:
        """Hide a file from git while all of it is va's, and no longer."""
        if repository := self._repository(path):
            excludes = repository.excludes
            (excludes.add if hidden else excludes.remove)(repository.exclusion(path))

    def tidy(self) -> set[Path]:
        """Hide va's files from git, and nothing else. Returns the paths that this depends on."""
        depends_on: set[Path] = set()
        excludes = {Path(each): ExcludeFile(Path(each), self.made) for each in self._git_dirs}
        try:
            for path in sorted(map(Path, self.made)):
                if ".git" in path.parts or not path.is_file():
                    continue
                depends_on.add(path)  # also the user's, which looks empty in the middle of a save
                if is_ours(path):
                    depends_on.add(self.root / ".git")
                    self._hide_or_give_way(path)
            self._repository(self.root / "any")  # finds exclusions that were never recorded
        finally:
            excludes |= {r.excludes.git_dir: r.excludes for r in self._repositories.values()}
            for each in excludes.values():
                depends_on |= prune(each)
        if not os.path.lexists(self.root):
            self.made.clear()
        return depends_on

    def _hide_or_give_way(self, path: Path) -> None:
        if not self._would_hide(path):
            self.set_hidden(path, True)
        else:
            with contextlib.suppress(VaError):  # the user has committed or edited it
                self.delete(path)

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

    def _repository(self, path: Path) -> Repository | None:
        top = find_top(path)
        if top is None:
            return None
        if top not in self._repositories:
            self._repositories[top] = Repository(top, self.made)
            self._git_dirs.add(str(self._repositories[top].excludes.git_dir))
        return self._repositories[top]

    def _would_hide(self, path: Path) -> Path | None:
        """The user's file in another worktree that would be hidden along with `path`."""
        repository = self._repository(path)
        return (
            users_file(repository.excludes, repository.exclusion(path).name) if repository else None
        )

    def _check_changeable(self, path: Path, even_tracked: bool = False) -> Repository | None:
        repository = self._repository(path)
        if repository and not even_tracked and repository.tracks(path):
            raise VaError(f"{path} is tracked by git")
        if not path.exists() and (other := self._would_hide(path)):
            raise VaError(f"hiding {path} from git would hide your {other} too")
        if os.path.exists(path) and not path.stat().st_mode & 0o200:
            raise VaError(f"{path} is read-only")
        return repository


class _UnchangedProject(Project):
    """For a dry run: refuses what `Project` would, and changes nothing."""

    def write(
        self, path: Path, text: str, parts: Iterable[str] = (), *, even_tracked: bool = False
    ) -> None:
        self._check_changeable(path, even_tracked)

    def delete(self, path: Path) -> None:
        self._check_changeable(path)

    def set_hidden(self, path: Path, hidden: bool) -> None:
        pass

    def forget(self, path: Path) -> None:
        pass


@contextlib.contextmanager
def open_project(workspace: Path, *, dry_run: bool = False) -> Iterator[Project]:
    """The project, locked. Unless it is a dry run, it is tidied at the end."""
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
            with contextlib.suppress(VaError, OSError):  # the daemon's watch reports it
                project.tidy()
            project.save()
