"""Helpers for the Quart routes under `/va/api`."""

from typing import TypeVar

from quart import request

from va.files import parse_json
from va.schema import Schema

S = TypeVar("S", bound=Schema)


async def request_body(schema: type[S]) -> S:
    data = await request.get_data()
    return schema.parse(parse_json(data, "the request body") if data else {}, "the request body")
