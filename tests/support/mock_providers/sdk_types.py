"""Checking JSON against the vendor SDKs' TypedDicts, unknown keys included.

Pydantic would leave their `Iterable` fields unchecked, and takes seconds to build these schemas.
"""

import collections.abc
import functools
import types
import typing

import typing_extensions


class Refused(Exception):
    pass


def require(condition, problem):
    if not condition:
        raise Refused(problem)


@functools.cache
def _fields(typed_dict):
    hints = typing_extensions.get_type_hints(typed_dict, include_extras=True)
    required = {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}
    return hints, required


def conform(value, hint, path="body"):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in (object, typing.Any):
        return
    if isinstance(hint, typing_extensions.TypeAliasType):
        conform(value, hint.__value__, path)
    elif origin in (typing.Required, typing.NotRequired, typing.Annotated):
        conform(value, arguments[0], path)
    elif origin in (typing.Union, types.UnionType):
        _conform_to_one(value, arguments, path)
    elif origin in (typing.Literal, typing_extensions.Literal):
        require(value in arguments, f"{path} is not one of {arguments}")
    elif typing_extensions.is_typeddict(hint):
        require(isinstance(value, dict), f"{path} is not an object")
        hints, required = _fields(hint)
        require(required <= value.keys(), f"{path} lacks {required - value.keys()}")
        for key in sorted(value, key=lambda key: key not in ("type", "role")):
            require(key in hints, f"{path} has the unknown key {key}")
            conform(value[key], hints[key], f"{path}.{key}")
    elif origin in (dict, collections.abc.Mapping):
        require(isinstance(value, dict), f"{path} is not an object")
        for key, item in value.items():
            conform(item, arguments[1], f"{path}.{key}")
    elif origin is not None:
        require(isinstance(value, list), f"{path} is not an array")
        for index, item in enumerate(value):
            conform(item, arguments[0], f"{path}[{index}]")
    else:
        require(isinstance(value, (int, float) if hint is float else hint), f"{path} is no {hint}")


def _conform_to_one(value, hints, path):
    problems = []
    for hint in hints:
        try:
            conform(value, hint, path)
            return
        except Refused as problem:
            problems.append(str(problem))
    telling = [text for text in problems if "is not one of" not in text and " lacks " not in text]
    raise Refused(max(telling or problems, key=lambda text: len(text.partition(" ")[0])))
