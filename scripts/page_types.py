"""Writes the page's TypeScript types from va/protocol/. With --check, fails if they differ."""

import sys
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from va.protocol import (
    conversations,
    frames,
    launch,
    models,
    previews,
    providers,
    restore,
    worktrees,
)

TARGET = Path(__file__).parents[1] / "resources/web/src/daemon/protocol.ts"
_MODULES = (models, restore, conversations, launch, previews, worktrees, providers, frames)
_HEAD = "// Generated from va/protocol/ by scripts/page_types.py. Do not edit.\n"
_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean"}
_PLAIN |= {NoneType: "null", Any: "unknown"}


def typescript(hint):
    origin, args = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        return hint.__name__
    if origin is Literal:
        return " | ".join(f'"{value}"' for value in args)
    if origin in (Union, UnionType):
        return " | ".join(map(typescript, args))
    if origin is list:
        return f"Array<{typescript(args[0])}>"
    if origin is dict:
        return f"Record<string, {typescript(args[1])}>"
    if hint not in _PLAIN:
        raise TypeError(f"{hint} has no TypeScript type")
    return _PLAIN[hint]


def declarations():
    """An interface for each TypedDict, and a type for each public union or literal."""
    defined = {name: value for module in _MODULES for name, value in vars(module).items()}
    for name, value in defined.items():
        if is_typeddict(value):
            fields = "".join(
                f"  {key}{'?' * (key in value.__optional_keys__)}: {typescript(hint)};\n"
                for key, hint in get_type_hints(value).items()
            )
            yield f"/** {value.__doc__} */\nexport interface {name} {{\n{fields}}}\n"
        elif get_origin(value) in (Literal, Union, UnionType) and not name.startswith("_"):
            yield f"export type {name} = {typescript(value)};\n"


if __name__ == "__main__":
    text = "\n".join([_HEAD, *declarations()])
    if "--check" not in sys.argv:
        TARGET.write_text(text, encoding="utf-8")
    elif TARGET.read_text(encoding="utf-8") != text:
        sys.exit(f"{TARGET.name} is out of date; run .venv/bin/python scripts/page_types.py")
