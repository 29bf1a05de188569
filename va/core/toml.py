"""Adding and removing one table of a TOML file, leaving every other byte alone.

`remove` is the exact inverse of `append`. Callers must parse the result, since a table may also
be written inline or with dotted keys.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from va.core.errors import VaError

_MAX_KEY_BYTES = 2048  # tomllib's time and memory grow with the square of a dotted key's length
# A string that is never closed is a token too, so that invalid text is scanned only once.
_TOKEN = re.compile(
    r"""[][{}\n] | \#[^\n]*
    | "{3} (?>[^"\\] | \\. | "(?!"{2}))*+ "{0,5} | '{3} .*? (?:'{3,5} | \Z)
    | " (?>[^"\\] | \\.)*+ "? | '[^']*'?
    """,
    re.DOTALL | re.VERBOSE,
)


def parse(text: str, source: object = "it") -> dict[str, Any]:
    without_strings = _TOKEN.sub(lambda token: "s" if token[0][0] in "\"'" else ",", text)
    if any(len(word.strip()) > _MAX_KEY_BYTES for word in re.split("[=,]", without_strings)):
        raise VaError(f"{source} has a key of over {_MAX_KEY_BYTES:,} bytes")
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise VaError(f"{source} is not valid TOML: {error}") from None


def statements(text: str) -> Iterator[str]:
    """The lines of valid TOML, except that a value which spans several is one."""
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if token[0] == "\n" and not depth:
            yield text[start : token.end()]
            start = token.end()
    if start < len(text):
        yield text[start:]


def is_header(statement: str) -> bool:
    return statement.lstrip().startswith("[")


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
    for line in statements(text):
        if is_header(line):
            inside = bool(header.match(line))
            if inside and kept and kept[-1] in ("\n", "\r\n"):
                kept.pop()
        if not inside or line.strip()[:1] in ("", "#"):
            kept.append(line)
    result = "".join(kept)
    return result if text.endswith("\n") else re.sub(r"\r?\n\Z", "", result)
