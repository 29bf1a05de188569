"""Skills in a project. A skill is va's only while its last line matches the text above it."""

import contextlib
import hashlib
from pathlib import Path

from va.errors import VaError
from va.integrations.project import Project, read_text
from va.paths import RESOURCES

_MARK = "\n<!-- Installed by va, checksum "


def names() -> list[str]:
    return sorted(path.parent.name for path in (RESOURCES / "skills").glob("*/SKILL.md"))


def install(project: Project, pattern: str, name: str) -> None:
    path = project.locate(pattern.format(name=name))
    wanted = _signed((RESOURCES / "skills" / name / "SKILL.md").read_text(encoding="utf-8"))
    current = read_text(path)
    if current is not None and not _is_ours(current):
        project.forget(path)
        raise VaError(f"{path} is a skill of your own")
    if current == wanted:
        project.adopt(path)
        project.set_hidden(path, True)  # the project may have become a repository since
    else:
        project.write(path, wanted)


def installed(project: Project, pattern: str) -> list[Path]:
    """va's skills in the project, those of other versions too. The rest are disclaimed."""
    wildcard = pattern.format(name="*")
    recorded = [path for path in map(Path, project.made) if path.match(wildcard)]
    ours = set()
    for found in {*project.root.glob(wildcard), *recorded}:
        with contextlib.suppress(VaError):
            path = project.locate(found)
            if _is_ours(read_text(path) or ""):
                ours.add(path)
            else:
                project.forget(path)
    return sorted(ours)


def _signed(text: str) -> str:
    checksum = hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]
    return f"{text}{_MARK}{checksum}. If you edit this file, va leaves it alone. -->\n"


def _is_ours(text: str) -> bool:
    return text == _signed(text.rpartition(_MARK)[0])
