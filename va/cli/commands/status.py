"""Commands about the daemon itself: its state, its agents, its token and its settings."""

from collections.abc import Callable
from typing import Any

from va import __version__
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.client.discovery import chosen_auth_path, daemon_is_running, local_daemon_info
from va.core.errors import VaError
from va.core.files import remove_file
from va.core.installed import running_fingerprint
from va.core.paths import data_dir, log_path
from va.core.text import printable
from va.protocol.address import SERVICE_NAME, auth_path
from va.protocol.launch import AgentInfo, AgentList
from va.protocol.models import Health, ServiceInfo, SessionInfo
from va.protocol.naming import is_running


def register(commands: Commands) -> None:
    commands.add("agents", list_agents, "list the agents")
    commands.add("status", status, "sum up the daemon and its sessions")
    commands.add("health", health, "check that the daemon answers")
    commands.add("info", info, "print the daemon's port, paths and version")
    commands.add("doctor", doctor, "check the settings, the daemon and the token")
    auth = commands.group("auth", "the token that commands use")
    auth.add("status", auth_status, "say where it comes from and whether it works")
    auth.add("clear", auth_clear, "delete the auth file of a daemon that has gone")
    settings = commands.group("settings", "settings.json")
    settings.add("reload", reload_settings, "have the daemon read it again")


def _lines(fields: dict[str, Any]) -> str:
    return "\n".join(f"{name}: {printable(value)}" for name, value in fields.items() if value)


def list_agents(invocation: Invocation) -> None:
    reply = invocation.endpoint.call(AgentList, "GET", "/agents")

    def notes(agent: AgentInfo) -> str:
        state = "installed" if agent.get("installed") else "not installed"
        default = ", default" if agent["id"] == reply["default_agent"] else ""
        return ("desktop app" if agent.get("desktop_only") else state) + default

    rows = [(agent["id"], agent["name"], notes(agent)) for agent in reply["agents"]]
    invocation.show(reply, table(("ID", "NAME", "NOTES"), rows))


def _health(invocation: Invocation) -> Health:
    reply = invocation.endpoint.call(Health, "GET", "/service/health", timeout=5)
    if not isinstance(reply, dict) or reply.get("service") != SERVICE_NAME:
        raise VaError(f"what answers at {invocation.endpoint.base_url} is not va")
    return reply


def health(invocation: Invocation) -> None:
    reply = _health(invocation)
    invocation.show(reply, printable(f"ok: {reply['service']} {reply['version']}"))


def info(invocation: Invocation) -> None:
    reply = invocation.endpoint.call(ServiceInfo, "GET", "/service/info")
    invocation.show(reply, _lines({**reply, "warnings": "; ".join(reply.get("warnings", []))}))


def status(invocation: Invocation) -> None:
    service = local_daemon_info() if invocation.wants_local_daemon else None
    service = service or invocation.endpoint.call(ServiceInfo, "GET", "/service/info")
    sessions = invocation.endpoint.call(list[SessionInfo], "GET", "/sessions")
    running = sum(map(is_running, sessions))
    summary = {
        "daemon": f"{invocation.endpoint.base_url}/, version {service['version']}",
        "sessions": f"{running} running, {len(sessions) - running} exited",
        "viewers": str(sum(session.get("viewers", 0) for session in sessions)),
        "warnings": "; ".join(_warnings(service)),
    }
    invocation.show({"service": service, "sessions": sessions}, _lines(summary))


def _warnings(service: ServiceInfo) -> list[str]:
    warnings = list(service.get("warnings", []))
    if service["version"] != __version__:
        warnings.append(f"the daemon is {service['version']} and this is {__version__}; restart it")
    elif (
        service.get("data_dir") == str(data_dir()) and service.get("code") != running_fingerprint()
    ):
        warnings.append("the daemon runs other code than this va; `va restart` replaces it")
    return warnings


def _attempt(check: Callable[[], str]) -> dict[str, Any]:
    try:
        return {"ok": True, "detail": check()}
    except VaError as error:
        return {"ok": False, "detail": str(error)}


def _check_token(invocation: Invocation) -> str:
    invocation.endpoint.call(ServiceInfo, "GET", "/service/info", timeout=5)
    return "the daemon accepts the token"


def doctor(invocation: Invocation) -> None:
    from va.core.settings import load_settings, settings_path

    def check_daemon() -> str:
        if warnings := _warnings(
            invocation.endpoint.call(ServiceInfo, "GET", "/service/info", timeout=5)
        ):
            raise VaError("; ".join(warnings))
        return f"no warnings; its log is {log_path()}"

    def check_settings() -> str:
        load_settings()
        return str(settings_path())

    checks = {
        "endpoint": _attempt(lambda: invocation.endpoint.base_url),
        "health": _attempt(lambda: f"version {_health(invocation)['version']}"),
        "auth": _attempt(lambda: _check_token(invocation)),
        "settings": _attempt(check_settings),
    }
    if checks["auth"]["ok"]:
        checks["daemon"] = _attempt(check_daemon)
    rows = [(name, "ok" if c["ok"] else "FAILED", c["detail"]) for name, c in checks.items()]
    invocation.show(checks, table(("CHECK", "RESULT", "DETAIL"), rows))


def auth_status(invocation: Invocation) -> None:
    path = chosen_auth_path(getattr(invocation.args, "auth_file", None))
    try:
        endpoint = invocation.endpoint
    except VaError:  # the check below reports it
        endpoint = None
    base_url, token = (endpoint.base_url, endpoint.token) if endpoint else (None, None)
    check = _attempt(lambda: _check_token(invocation))
    reply = {"base_url": base_url, "auth_file": str(path), "has_token": token is not None, **check}
    shown = {"daemon": base_url, "auth file": path, "token": check["detail"]}
    invocation.show(reply, _lines(shown))


def auth_clear(invocation: Invocation) -> None:
    path = chosen_auth_path(getattr(invocation.args, "auth_file", None))
    if path.resolve() == auth_path().resolve() and daemon_is_running():
        raise VaError(f"{path} belongs to the running daemon; `va stop` removes it")
    remove_file(path)
    invocation.done(f"Cleared {path}")


def reload_settings(invocation: Invocation) -> None:
    reply = invocation.endpoint.request("POST", "/settings/reload")
    invocation.done("Reloaded the settings", reply)
