"""Helpers for the Quart routes under `/va/api`."""

from typing import TypeVar, cast

from pydantic import ValidationError
from quart import request

from va.errors import VaError
from va.files import parse_json
from va.schema import Schema, describe

S = TypeVar("S", bound=Schema)
# Checking takes time for each value, on the event loop. Commas bound their number without parsing.
_MOST_COMMAS = 100_000


async def request_bytes() -> bytes:
    return cast(bytes, await request.get_data())


async def request_json() -> object:
    return _parsed(await request_bytes())


async def request_body(schema: type[S]) -> S:
    data = await request_bytes()
    try:
        return schema.model_validate(_parsed(data) if data else {})
    except ValidationError as error:  # shown in a form or at a prompt, so the field is enough
        raise VaError(describe(error)) from None


def _parsed(data: bytes) -> object:
    if data.count(b",") > _MOST_COMMAS:
        raise VaError(f"a JSON request body may have at most {_MOST_COMMAS:,} commas")
    return parse_json(data, "the request body")
