from quart import Blueprint

from va.server.feature import Feature
from va.server.services import Services


def mount(services: Services) -> Feature:
    return Feature(Blueprint("subagents", __name__))
