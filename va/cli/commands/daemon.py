"""`va open`, `va serve`, `va restart` and `va stop`."""

import argparse
import faulthandler
import os
import sys
from urllib.parse import urlsplit

from va.cli.browser import open_one_time_link
from va.cli.invocation import Invocation
from va.cli.parsing import Commands
from va.cli.sessions.addressing import describe_jobs, jobs_of
from va.client.discovery import daemon_is_running
from va.core.errors import DaemonDown, VaError
from va.core.loading import loading_for_good
from va.core.paths import DATA_DIR_VARIABLE, log_path, user_path
from va.protocol.address import local_url
from va.protocol.models import PAIRED_DAYS, SessionInfo, Stopping, TicketReply
from va.protocol.naming import is_running

_ANSWER_SECONDS = 5


def register(commands: Commands) -> None:
    opener = commands.add("open", open_page, "start the daemon if needed and open its page")
    opener.add_argument("--no-browser", action="store_true", help="only print the sign-in link")
    opener.add_argument(
        "--qr", action="store_true", help="pair a phone, with a QR code of the `public_url` setting"
    )
    opener.add_argument("--name", help="with --qr: what to call the device")
    opener.add_argument(
        "--days", type=int, help=f"with --qr: how long it stays paired (default: {PAIRED_DAYS})"
    )
    server = commands.add("serve", serve, "run the daemon in the foreground")
    server.add_argument("--data-dir", metavar="DIR", help="instead of ~/.vibearound")
    for parser in (opener, server):
        parser.add_argument("--port", type=_port, help="default: the last one; 0 picks a free one")
    # A keeper starts its daemons with these, so they must stay.
    server.add_argument("--keeper", type=int, help=argparse.SUPPRESS)
    server.add_argument("--replacing", action="store_true", help=argparse.SUPPRESS)
    restarter = commands.add("restart", restart, "replace the daemon, and keep its sessions")
    restarter.add_argument(
        "--if-outdated", action="store_true", help="only if it runs other code than this va"
    )
    restarter.add_argument(
        "--drop-screens",
        action="store_true",
        help="if no daemon can start: try without the sessions' saved screens",
    )
    stopper = commands.add("stop", stop, "stop the daemon and end its sessions")
    stopper.add_argument("-y", "--yes", action="store_true", help="do not ask first")


def _port(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 65536):
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def serve(invocation: Invocation) -> int:
    if invocation.args.data_dir:
        os.environ[DATA_DIR_VARIABLE] = str(user_path(invocation.args.data_dir))

    def announce(port: int) -> None:
        message = f"va is at {local_url(port)}/ (`va open` signs in) and logs to {log_path()}"
        invocation.done(message, {"port": port})
        sys.stdout.flush()

    args = invocation.args
    if sys.platform != "win32" and args.keeper is None:
        from va.daemon.keeper.main import Keeper

        return Keeper(args.port, announce).run()
    faulthandler.enable()  # the keeper logs where a crash happened
    with loading_for_good():
        from va.core.installed import pin

        pin()
        from va.nursery_tree import run_daemon

    run_daemon(args.port, announce, args.keeper, is_replacing=args.replacing)
    return 0


def restart(invocation: Invocation) -> None:
    from va.client.restarting import is_outdated, restart_daemon

    args = invocation.args
    if not invocation.wants_local_daemon:
        raise VaError("only the local daemon can be restarted; run this on its machine")
    if args.if_outdated and not is_outdated():
        return
    reply = restart_daemon(drop_screens=args.drop_screens)
    invocation.share_login().request("GET", "/service/health")
    invocation.done(f"Restarted the daemon, which is now {reply['version']}", reply)


def open_page(invocation: Invocation) -> None:
    args = invocation.args
    if not args.qr and (args.name, args.days) != (None, None):
        raise VaError("--name and --days need --qr")
    public_url = _public_url(invocation) if args.qr else None
    endpoint = invocation.ensure_daemon(invocation.args.port)
    if invocation.args.port not in (None, 0, urlsplit(endpoint.base_url).port):
        raise VaError(f"the daemon is already at {endpoint.base_url}; `va stop` it to move it")

    def link() -> str:
        ticket = endpoint.call(TicketReply, "POST", "/auth/ticket")["ticket"]
        return f"{endpoint.base_url}/#ticket={ticket}"

    if public_url:
        endpoint.request("POST", "/settings/reload")  # the daemon may be older than the setting
        days = PAIRED_DAYS if args.days is None else args.days
        pairing = {"name": args.name, "days": days}
        ticket = endpoint.call(TicketReply, "POST", "/devices/ticket", pairing)["ticket"]
        url = f"{public_url}/#ticket={ticket}"
        lasts = "1 day" if days == 1 else f"{days} days"
        lead = f"{_qr_code(url)}Scan this to pair a device for {lasts}. It works once"
        invocation.done(f"{lead}:\n{url}", {"url": url})
        return
    open_one_time_link(invocation, "va", link)


def _public_url(invocation: Invocation) -> str:
    from va.core.settings import load_settings, settings_path

    if not invocation.wants_local_daemon:
        return invocation.endpoint.base_url
    url = (load_settings().public_url or "").strip()
    if not url.lower().startswith(("https://", "http://")):
        raise VaError(
            f"--qr needs the address at which a phone reaches va: set public_url in "
            f"{settings_path()} to a URL such as https://box.example.com/va/"
        )
    return url.rstrip("/")


def _qr_code(url: str) -> str:
    import io

    import segno

    drawing = io.StringIO()
    segno.make_qr(url).terminal(drawing, compact=True, border=2)
    # The blocks are the light modules, so a terminal's own colours could turn the code negative.
    row = "\x1b[97;40m{}\x1b[m\n" if sys.stdout.isatty() else "{}\n"
    return "".join(map(row.format, drawing.getvalue().splitlines()))


def stop(invocation: Invocation) -> int:
    from va.client.stopping import DaemonProcess

    local = DaemonProcess() if invocation.wants_local_daemon else None
    try:
        sessions = invocation.endpoint.call(
            list[SessionInfo], "GET", "/sessions", timeout=_ANSWER_SECONDS
        )
    except VaError as error:
        if not (local and daemon_is_running()):
            if not (local or isinstance(error, DaemonDown)):
                raise
            invocation.done("The daemon is not running")
            return 0
        sessions = None
    if not (invocation.args.yes or _agrees_to_stop(sessions)):
        print("Not stopped", file=sys.stderr)
        return 1
    if local and sessions is None:
        reply = Stopping(pid=local.signal_to_stop())
    else:
        try:
            reply = invocation.endpoint.call(
                Stopping, "POST", "/service/stop", timeout=_ANSWER_SECONDS
            )
        except VaError:
            if not local:
                raise
            reply = Stopping(pid=local.signal_to_stop())
    killed = local and local.wait_or_kill()
    message = "Stopped the daemon" + (", which had to be killed" if killed else "")
    if jobs := jobs_of(*sessions or []):
        message += f"\nEnded what was still running: {describe_jobs(jobs)}"
    invocation.done(message, reply)
    return 0


def _agrees_to_stop(sessions: list[SessionInfo] | None) -> bool:
    """Asks, at a terminal, if work would end. `sessions` is None when the daemon did not say."""
    if sessions is None:
        question = "The daemon does not answer. Stop it and end its sessions?"
    else:
        work = []
        if running := sum(map(is_running, sessions)):
            work.append("1 running session" if running == 1 else f"{running} running sessions")
        if jobs := jobs_of(*sessions):
            work.append(describe_jobs(jobs))
        if not work:
            return True
        question = f"Stop the daemon and end {' and '.join(work)}?"
    if not sys.stdin.isatty():
        return True
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
