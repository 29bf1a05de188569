"""A native launch from the command line: its questions, its output and its daemon."""

import contextlib
import os
import sys

from va.cli.invocation import Invocation
from va.cli.sessions.asking import show_instead
from va.core.errors import VaError
from va.core.paths import data_dir
from va.core.settings import Settings, load_settings
from va.core.text import printable
from va.daemon.last_port import default_port
from va.launch import native
from va.launch.launcher import Launcher, LauncherFailed
from va.launch.profile import LaunchProfile
from va.protocol.address import local_url, read_auth
from va.protocol.models import ServiceInfo
from va.protocol.questions import Answers, ShowInstead, answering


def launch_natively(invocation: Invocation, wanted: native.NativeLaunch, answers: Answers) -> int:
    """Gives va-launch's exit code, which with the terminal `current` is the agent's."""
    settings = load_settings()

    def run(launcher: Launcher, launch_profile: LaunchProfile, flags: list[str]) -> None:
        launcher.run_here(launch_profile, flags + ["--json"] * invocation.json)

    def attempt(answers: Answers) -> None:
        native.launch(
            wanted,
            answers,
            settings,
            run,
            daemon_url=local_url(_likely_port(settings)),
            start_daemon=lambda: _start_daemon(invocation),
            notify=lambda text: print(printable(text), file=sys.stderr),
        )

    try:
        answering(attempt, answers, may_ask=not invocation.json)
    except ShowInstead as wish:
        show_instead(invocation.share_login(), wish)
    except LauncherFailed as failure:
        return failure.code
    return 0


def _likely_port(settings: Settings) -> int:
    with contextlib.suppress(VaError):  # a daemon that starts writes a new auth.json
        if auth := read_auth():
            return auth.port
    return default_port(settings)


def _start_daemon(invocation: Invocation) -> str:
    """The address of a daemon that reads this data directory, where the key will be."""

    endpoint = invocation.ensure_daemon()
    info = endpoint.call(ServiceInfo, "GET", "/service/info")
    if os.path.realpath(info["data_dir"]) != os.path.realpath(data_dir()):
        raise VaError(
            f"the daemon at {endpoint.base_url} uses {info['data_dir']}, not {data_dir()}; "
            "to run an agent there, use `va session create --profile ID --target AGENT`"
        )
    return local_url(info["port"])
