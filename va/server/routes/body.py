"""Reads the body and the query of the current request, for the routes under `/va/api`."""

from typing import TypeVar, cast

import trio
from pydantic import ValidationError
from quart import request

from va.core.errors import VaError
from va.core.files import parse_json
from va.core.schema import Schema, describe

S = TypeVar("S", bound=Schema)
# Parsing and checking hold the GIL, so even in a thread a larger body would delay terminals.
_MAX_JSON_BODY_BYTES = 1024 * 1024


def query_flag(name: str) -> bool:
    return request.args.get(name) in ("1", "true")


async def request_bytes() -> bytes:
    return cast(bytes, await request.get_data())


async def request_json() -> object:
    return await trio.to_thread.run_sync(_parsed, await request_bytes())


async def request_body(schema: type[S]) -> S:
    return await trio.to_thread.run_sync(_validated, schema, await request_bytes())


def _validated(schema: type[S], data: bytes) -> S:
    try:
        return schema.model_validate(_parsed(data) if data else {})
    except ValidationError as error:  # shown in a form or at a prompt, so the field is enough
        raise VaError(describe(error)) from None


def _parsed(data: bytes) -> object:
    if len(data) > _MAX_JSON_BODY_BYTES:
        raise VaError(f"a JSON request body may be at most {_MAX_JSON_BODY_BYTES >> 20} MiB")
    return parse_json(data, "the request body")
