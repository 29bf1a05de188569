from quart import Blueprint

from va.server.services import Services


def blueprint(services: Services) -> Blueprint:
    return Blueprint("dashboard", __name__)
