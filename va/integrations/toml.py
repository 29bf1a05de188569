"""Adding and removing one table of a TOML file, leaving every other byte alone.

`remove` is the exact inverse of `append`. Both work on lines, so callers must parse the result.
"""

import json
import re
import tomllib
from typing import Any

from va.errors import VaError


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise VaError(f"it is not valid TOML: {error}") from None


def assignments(table: dict[str, Any]) -> list[str]:
    """`key = value` for each string, number or list of them, which TOML spells as JSON does."""
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]


def append(text: str, path: list[str], table: dict[str, Any]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    block = newline.join([f"[{'.'.join(path)}]", *assignments(table)])
    if not text:
        return block + newline
    return text + newline + block + (newline if text.endswith("\n") else "")


def remove(text: str, path: list[str]) -> str:
    """Remove the table and its sub-tables. Comments stay, since they are the user's."""
    dotted = r"\s*\.\s*".join(f"[\"']?{re.escape(key)}[\"']?" for key in path)
    header = re.compile(rf"\s*\[\s*{dotted}\s*[.\]]")
    kept: list[str] = []
    inside = False
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        if line.lstrip().startswith("["):
            inside = bool(header.match(line))
            if inside and kept and kept[-1] in ("\n", "\r\n"):
                kept.pop()
        if not inside or line.strip()[:1] in ("", "#"):
            kept.append(line)
    result = "".join(kept)
    return result if text.endswith("\n") else re.sub(r"\r?\n\Z", "", result)
