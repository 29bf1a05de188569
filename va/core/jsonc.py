"""Adding and removing one member of a JSON file with comments, leaving every other byte alone.

`remove` is the exact inverse of `insert`. A path is the keys that lead to a member.
"""

import json
import re
from typing import Any, NamedTuple

from va.core.errors import VaError
from va.core.files import parse_json

_STRING = r'"(?>[^"\\]|\\.)*+(?:"|\\?\Z)'
_COMMENT_OR_STRING = re.compile(rf"\A\ufeff|//[^\r\n]*|/\*.*?(?:\*/|\Z)|{_STRING}", re.S)
# A comma that follows no value is matched only to be kept, so that the text is refused.
_TRAILING_COMMA_OR_KEPT = re.compile(rf",(?=\s*[}}\]])|[{{\[]\s*,|{_STRING}", re.S)
_BLANKS = " \t\r\n"
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s:,]*")


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def parse(text: str, source: object = "it") -> dict[str, Any]:
    strict = _strict(text)
    value = parse_json(strict, source) if strict.strip(_BLANKS) else {}
    if not isinstance(value, dict):
        raise VaError(f"{source} does not hold a JSON object")
    return value


def is_blank(text: str) -> bool:
    return not _uncommented(text).strip(_BLANKS)


def has_comments(text: str) -> bool:
    return _uncommented(text).strip() != text.removeprefix("\ufeff").strip()


def add_root(text: str) -> str:
    start = len(text) - len(text.removeprefix("\ufeff"))
    return f"{text[:start]}{{}}{text[start:]}"


def remove_root(text: str) -> str:
    """Take away the outer braces, if there is nothing between them."""
    start = _uncommented(text).index("{")
    return text[:start] + text[start + 2 :] if text.startswith("{}", start) else text


def insert(text: str, path: list[str], value: object) -> str:
    """Add a member, on one line, as the first of its object."""
    strict = _strict(text)
    brace = _object_start(strict, path[:-1])
    indent = text[brace + 1 : _skip(_SPACE, text, brace + 1)]
    member = json.dumps({path[-1]: value})[1:-1]
    comma = "," if _members(strict, brace) else ""
    return f"{text[: brace + 1]}{indent}{member}{comma}{text[brace + 1 :]}"


def remove(text: str, path: list[str]) -> str:
    member = _find(_strict(text), path)
    plain = _uncommented(text)
    before, after = text[: member.start], text[member.end :]
    following = _skip(_SPACE, plain, member.end)
    preceding = len(plain[: member.start].rstrip()) - 1
    if plain[following] == ",":
        after = text[member.end : following] + text[following + 1 :]
    elif plain[preceding] == ",":
        before = before[:preceding] + before[preceding + 1 :]
    # The member's indent goes too, unless its line break is what ends a comment.
    trimmed = before.rstrip()
    ends_in_comment = not _uncommented(f"{trimmed} x").endswith("x")
    return (before if ends_in_comment and after[0] not in "\r\n" else trimmed) + after


def is_empty_object(text: str, path: list[str]) -> bool:
    """Whether the member's value is braces with no member and no comment between them."""
    member = _find(_strict(text), path)
    return not text[member.value_start + 1 : member.end - 1].strip()


def _uncommented(text: str) -> str:
    return _COMMENT_OR_STRING.sub(_blank_unless_string, text)


def _strict(text: str) -> str:
    """Plain JSON in which everything keeps its offset."""
    plain = _uncommented(text)
    return _TRAILING_COMMA_OR_KEPT.sub(lambda match: " " if match[0] == "," else match[0], plain)


def _blank_unless_string(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else " " * len(match[0])


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _members(strict: str, brace: int) -> list[_Member]:
    decode = json.JSONDecoder().raw_decode
    members, end = [], brace + 1
    while strict[start := _skip(_SEPARATOR, strict, end)] != "}":
        key, key_end = decode(strict, start)
        value_start = _skip(_SEPARATOR, strict, key_end)
        _, end = decode(strict, value_start)
        members.append(_Member(key, start, value_start, end))
    return members


def _object_start(strict: str, path: list[str]) -> int:
    return _find(strict, path).value_start if path else strict.index("{")


def _find(strict: str, path: list[str]) -> _Member:
    members = _members(strict, _object_start(strict, path[:-1]))
    return {member.key: member for member in members}[path[-1]]
