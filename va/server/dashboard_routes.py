"""The routes that only the dashboard needs."""

from quart import Blueprint

from va.server import directory_routes, launch_routes, upload_routes
from va.server.services import Services


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("dashboard", __name__)
    routes.register_blueprint(directory_routes.blueprint())
    routes.register_blueprint(upload_routes.blueprint())
    routes.register_blueprint(launch_routes.blueprint(services))
    return routes
