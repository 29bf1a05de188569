"""Cursor's agent. It takes no provider profile, so va only reads its conversations."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from va.agents.base import Adapter
from va.agents.store import Env, TranscriptFolder, TranscriptSummary, at, home, stem, texts
from va.agents.transcript import Transcript

_CURSOR_QUERY = re.compile(r"<user_query>(.*?)(?:</user_query>|$)", re.DOTALL)


def _transcripts(env: Env) -> list[TranscriptFolder]:
    root = home(env, "CURSOR_DATA_DIR", ".cursor") / "projects"
    return [
        TranscriptFolder(root, pattern, _read_transcript, workspace_of=_workspace_of)
        for pattern in ("*/agent-transcripts/*.jsonl", "*/agent-transcripts/*/*.jsonl")
    ]


def _read_transcript(transcript: Transcript) -> TranscriptSummary | None:
    for record in transcript.head(b'"user"'):
        if record.get("role") == "user":
            text = "\n".join(texts(at(record, "message", "content")))
            query = _CURSOR_QUERY.search(text)
            return TranscriptSummary(stem(transcript), None, query[1] if query else text)
    return None


def _workspace_of(folder: Path, likely: Sequence[str]) -> str:
    flat = _flat(folder.name)
    named = (path for path in likely if _flat(path) == flat)
    return next(named, None) or _unflatten(os.path.abspath(os.sep), flat) or ""


@functools.lru_cache(4096)  # every project's search lists the same parent directories
def _flat(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def _unflatten(directory: str, flat: str) -> str | None:
    """Flattening cannot be undone, so look for a directory that would give this name."""
    with contextlib.suppress(OSError):
        for name in _names_in(directory, likely=flat.partition("-")[0]):
            part = _flat(name)
            is_next = part and f"{flat}-".startswith(f"{part}-")
            if is_next and os.path.isdir(path := os.path.join(directory, name)):
                rest = flat[len(part) + 1 :]
                if found := _unflatten(path, rest) if rest else path:
                    return found
    return None


def _names_in(directory: str, likely: str) -> Iterator[str]:
    """The likely one comes first, which spares most listings."""
    yield likely
    yield from sorted(set(os.listdir(directory)) - {likely})


ADAPTER = Adapter(
    transcripts=_transcripts,
)
