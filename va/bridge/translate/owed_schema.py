"""Holding a reply to a strict schema that its provider could only be told in words."""

import contextlib

from va.bridge.translate.errors import BridgeError, Malformed
from va.bridge.translate.fields import Json, parse

CHECK_SECONDS = 5  # a schema's pattern can take for ever on one short answer
TOO_SLOW_TO_CHECK = (
    f"it cannot enforce a JSON schema, and va could not check its answer in {CHECK_SECONDS} s"
)


def strict_schema(chat_body: Json) -> Json | None:
    match chat_body.get("response_format"):
        case {"json_schema": {"strict": True, "schema": dict(schema)}}:
            return schema
    return None


def check_answer(text: str, schema: Json) -> None:
    """A client that asks for a strict schema trusts the answer without looking."""
    import jsonschema  # slow to load, and seldom needed
    import referencing.exceptions

    checker = jsonschema.Draft202012Validator
    # What is wrong with the schema itself is no fault of the answer.
    with contextlib.suppress(jsonschema.SchemaError, referencing.exceptions.Unresolvable):
        checker.check_schema(schema)
        with contextlib.suppress(Malformed):
            # With a registry of its own, it fetches nothing that a $ref names.
            if checker(schema, registry=referencing.Registry()).is_valid(parse(text)):
                return
        raise BridgeError(
            422, "it cannot enforce a JSON schema, and its answer does not fit this one"
        )
