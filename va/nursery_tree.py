"""Builds every part of the daemon and starts every lasting task, under these Trio task names.

keeper link               outlasts the rest; carries the messages to and from the keeper
daemon nursery            cancelling it is the shutdown
├─ sessions               for each session: a reader, a writer and a waiter, in one cancel scope
│                         and for a hosted one: its agent's turns, and an ACP reader and writer
├─ session carrier        for each session: keeps a checkpoint of its screen in the keeper
├─ session starter        for each agent: releases its bridge key and files when it ends
├─ worktrees              each making, merge or removal, which a caller that leaves cannot cut short
├─ prompt queue           for each prompt that nobody waits for: gives it when the agent is ready
├─ subagents              for each turn: starts its subagents and watches them
├─ previews               the preview port's listener, from the first preview on
├─ bridge                 usage, the worker process and idle connections, from the first call on
├─ channels               for each messaging app that is set up: receives, sends and tells news
├─ saved channels         starts those of earlier runs
├─ login environment      captured once
├─ screen model           loaded once, ahead of the first session
├─ crash clean-up         releases the keys and files that a killed keeper left
├─ restore list           saves what is open, for the next run
├─ agent states           for each session: notices its agent, and judges its state after output
├─ conversation follower  logs which conversation each busy agent is in
├─ place follower         reads each session's directory and branch while any is active
├─ line tallies           counts the changed lines of each busy worktree session
├─ notifier               runs `notify.command` for a session that nobody is looking at
├─ project watch          shows git each hidden file that becomes the user's
├─ memory release         gives freed memory back to the system after a busy spell
├─ MCP loader             loads the MCP server while the first agent starts
├─ state saver            sends the keeper the parts' state when sessions change
├─ succession             hands over to the next daemon, or stops if the keeper is killed
└─ listener               one task per connection; a viewer is a sender and a receiver

No part is given the daemon nursery. One that starts tasks does so under its own `run` task.
"""

import contextlib
import gc
import logging
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator

import trio

from va import __version__
from va.channels.commands import DaemonParts
from va.channels.hub import Channels
from va.client.discovery import refuse_to_displace_a_daemon
from va.conversations.handover import Handovers
from va.core.errors import VaError
from va.core.files import write_json
from va.core.settings import LiveSettings, Settings, settings_path
from va.daemon import lock
from va.daemon.carrier import Carrier
from va.daemon.credentials import Credentials
from va.daemon.keeper_link import KeeperLink
from va.daemon.last_port import default_port, remember_port
from va.daemon.log import logging_to_file
from va.daemon.logged_work import run_logged_in_thread
from va.daemon.memory import release_when_quiet
from va.daemon.processes import stop_signals
from va.daemon.tasks import LastingTasks
from va.launch import integrations
from va.launch.integrations.watcher import watch_projects
from va.launch.prep import release_after_crash
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.screen.loading import load_screen_factory
from va.server import port_holder
from va.server.app import create_app
from va.server.lazy_bridge import LazyBridge
from va.server.mcp import McpEndpoint
from va.server.previews.site import PreviewSite
from va.server.services import Services
from va.server.succession import Succession, sessions_under
from va.server.transport import listener
from va.sessions.following import follow_conversations
from va.sessions.late_tools import note_listing
from va.sessions.notifying import Notifier
from va.sessions.places import follow_places
from va.sessions.prompting import PromptQueue
from va.sessions.restore import RestoreList
from va.sessions.start import SessionStarter
from va.sessions.state_watch import watch_agents
from va.sessions.submissions import Submissions
from va.sessions.worktrees.manager import Worktrees
from va.sessions.worktrees.tally import follow_tallies
from va.subagents.supervisor import Supervisor
from va.tools.toolbox import all_tools

_PORT_CHOICE = "the `port` setting, or `va open --port`"
_LAST_REPLY_SECONDS = 0.1  # lets the reply to a stop request out
# A key's echo gives up the GIL at each of its system calls, and waits this long for a busy thread.
_THREAD_TURN_SECONDS = 0.0005

logger = logging.getLogger(__name__)


def run_daemon(
    port: int | None,
    on_ready: Callable[[int], None],
    keeper_descriptor: int | None,
    *,
    is_replacing: bool = False,
) -> None:
    """Serve until stopped. Bad settings or a taken port are refused before anything starts."""
    settings, credentials = LiveSettings(), Credentials()
    if is_replacing:
        load_screen_factory()  # while the old daemon still serves
    keeper = None if keeper_descriptor is None else KeeperLink(keeper_descriptor)
    carrier = Carrier(keeper)
    with contextlib.ExitStack() as at_the_stop:
        with keeper.crashing_on_failure() if keeper and is_replacing else contextlib.nullcontext():
            sock = at_the_stop.enter_context(_lock_and_port(port, settings.current, carrier))
            at_the_stop.enter_context(logging_to_file())
            at_the_stop.callback(logger.info, "stopped")
            at_the_stop.callback(port_holder.hand_over, sock)
            if not settings_path().exists():
                write_json(settings_path(), {"workspaces": []})
            carrier.add("tokens", credentials)
            at_the_stop.enter_context(_leaving_projects())
            at_the_stop.enter_context(credentials.published(sock.getsockname()[1]))
            if carrier.is_first:
                remember_port(sock.getsockname()[1], settings.current)
        try:
            trio.run(_daemon, sock, settings, credentials, keeper, carrier, on_ready)
        except BaseException:
            logger.exception("the daemon failed")
            raise


@contextlib.contextmanager
def _lock_and_port(
    port: int | None, settings: Settings, carrier: Carrier
) -> Iterator[socket.socket]:
    """The first daemon takes both, and gives them to the keeper."""
    with contextlib.ExitStack() as held:
        if not carrier.is_first:
            yield held.enter_context(listener.inherit(*carrier.take_descriptors("port")))
            return
        refuse_to_displace_a_daemon()
        if sys.platform == "win32":
            held.enter_context(lock.sole_daemon())
        else:
            carrier.put_bytes("lock", b"", [lock.take_lock()])
        sock = held.enter_context(_listen(port, settings))
        carrier.put_bytes("port", b"", [sock.fileno()])
        yield sock


@contextlib.contextmanager
def _leaving_projects() -> Iterator[None]:
    """The last step of a stop. By then launches see that va is down, and add nothing more."""
    try:
        yield
    finally:
        for warning in integrations.remove_all():
            logger.warning("%s", warning)


def _listen(named_port: int | None, settings: Settings) -> socket.socket:
    port = default_port(settings) if named_port is None else named_port
    try:
        return port_holder.take_over(port) or listener.bind(port, _PORT_CHOICE)
    except VaError:
        if named_port is not None or settings.port != 0:
            raise
        return listener.bind(0, _PORT_CHOICE)  # the setting allows any free one


async def _daemon(
    sock: socket.socket,
    settings: LiveSettings,
    credentials: Credentials,
    keeper: KeeperLink | None,
    carrier: Carrier,
    on_ready: Callable[[int], None],
) -> None:
    port = sock.getsockname()[1]

    def stop(seconds: float = _LAST_REPLY_SECONDS) -> None:
        if keeper:
            keeper.send("stopping")
        nursery.cancel_scope.deadline = trio.current_time() + seconds

    # Held until all has ended, so that a second Ctrl-C cannot cut the clean-up short.
    with trio.open_signal_receiver(*stop_signals()) as signals:
        async with (
            keeper.running() if keeper else contextlib.nullcontext(),
            trio.open_nursery() as nursery,
        ):
            tasks = LastingTasks(nursery, keeper)
            with tasks.guarded():
                sessions, succession = sessions_under(keeper, carrier)
                services = _build(port, settings, credentials, sessions, carrier, stop)
                await _start_tasks(tasks, services, keeper, succession, sock)
                gc.freeze()  # a full collection over the imports would show as a late echo
                sys.setswitchinterval(_THREAD_TURN_SECONDS)
                logger.info("va %s is listening on port %d", __version__, port)
                on_ready(port)
            logger.info("stopping on %s", signal.Signals(await anext(signals)).name)
            stop(0)


def _build(
    port: int,
    settings: LiveSettings,
    credentials: Credentials,
    sessions: SessionManager,
    carrier: Carrier,
    stop: Callable[[], None],
) -> Services:
    login, handovers = LoginEnvironment(), Handovers()
    starter = SessionStarter(sessions, settings, login, port)
    worktrees = Worktrees(sessions, settings, login, starter)
    subagents = Supervisor(sessions, login, starter, worktrees)
    previews = PreviewSite(settings, port, credentials, carrier)
    tools = all_tools(login, handovers, previews.publish, subagents)
    submissions = Submissions(carrier.save)
    parts = DaemonParts(sessions, starter, handovers, settings, submissions)
    return Services(
        port=port,
        settings=settings,
        credentials=credentials,
        login_environment=login,
        sessions=sessions,
        starter=starter,
        prompts=PromptQueue(sessions),
        submissions=submissions,
        restore_list=RestoreList(sessions, starter, login),
        handovers=handovers,
        worktrees=worktrees,
        subagents=subagents,
        previews=previews,
        bridge=LazyBridge(settings, credentials, sessions, login),
        mcp=McpEndpoint(
            settings, credentials, tools, lambda caller: note_listing(sessions, caller)
        ),
        channels=Channels(parts, login),
        carrier=carrier,
        stop=stop,
    )


async def _start_tasks(
    nursery: LastingTasks,
    services: Services,
    keeper: KeeperLink | None,
    succession: Succession | None,
    sock: socket.socket,
) -> None:
    # These are awaited, so that their nurseries are open before the first request.
    await nursery.start(services.sessions.run, name="sessions")
    await nursery.start(services.starter.run, name="session starter")
    await nursery.start(services.worktrees.run, name="worktrees")
    await nursery.start(services.prompts.run, name="prompt queue")
    await nursery.start(services.subagents.run, name="subagents")
    await nursery.start(services.previews.run, name="previews")
    await nursery.start(services.bridge.run, name="bridge")
    await nursery.start(services.channels.run, name="channels")

    carrier, connections = services.carrier, listener.Connections()
    if succession:
        await nursery.start(succession.sessions.run, name="session carrier")
        await succession.sessions.take_over()
    # Each part whose state outlasts a restart or a crash. Some refer to the sessions.
    carrier.add("logins", services.login_environment)
    carrier.add("leases", services.starter)
    carrier.add("closed sessions", services.restore_list)
    carrier.add("handover codes", services.handovers)
    carrier.add("previews", services.previews)
    carrier.add("subagent turns", services.subagents)
    carrier.add("queued prompts", services.prompts)
    carrier.add("submitted prompts", services.submissions)
    await services.restore_list.load()
    carrier.save()

    start, sessions, settings = nursery.start_soon, services.sessions, services.settings
    login_seconds = settings.current.terminal.login_shell_seconds
    start(services.login_environment.capture, keeper, login_seconds, name="login environment")
    start(sessions.load_screen_model, name="screen model")
    if carrier.is_first:
        start(run_logged_in_thread, release_after_crash, time.time(), name="crash clean-up")
    start(services.restore_list.run, name="restore list")
    start(watch_agents, sessions, services.bridge.recent_calls, name="agent states")
    start(follow_conversations, sessions, name="conversation follower")
    start(follow_places, sessions, name="place follower")
    start(follow_tallies, sessions, services.worktrees.git, name="line tallies")
    notifier = Notifier(sessions, settings, services.login_environment, services.port)
    start(notifier.run, name="notifier")
    start(services.channels.start_saved, name="saved channels")
    start(watch_projects, name="project watch")
    start(release_when_quiet, sessions.changes, name="memory release")
    start(services.mcp.load_for_first_agent, sessions, name="MCP loader")
    start(listener.serve, sock, create_app(services), settings, connections, name="listener")
    if succession:
        start(carrier.save_after, sessions.changes, name="state saver")
        start(succession.run, services, connections, name="succession")
