from collections.abc import Sequence
from typing import NamedTuple

from quart import Blueprint

from va.tools.tool import Tool


class Feature(NamedTuple):
    """What a part of the daemon offers: owner routes under `/va/api`, and MCP tools."""

    routes: Blueprint
    tools: Sequence[Tool] = ()
