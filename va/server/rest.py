"""Helpers for the Quart routes under `/va/api`."""

from typing import TypeVar, cast

from pydantic import ValidationError
from quart import request

from va.errors import VaError
from va.files import parse_json
from va.schema import Schema, describe

S = TypeVar("S", bound=Schema)


async def request_bytes() -> bytes:
    return cast(bytes, await request.get_data())


async def request_body(schema: type[S]) -> S:
    data = await request_bytes()
    try:
        return schema.model_validate(parse_json(data, "the request body") if data else {})
    except ValidationError as error:  # shown in a form or at a prompt, so the field is enough
        raise VaError(describe(error)) from None
