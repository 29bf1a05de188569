"""`va pickup`: continue the conversation that an agent handed over."""

import os
import shlex
import sys

from va.cli.invocation import Invocation
from va.cli.parsing import Commands
from va.cli.sessions.addressing import label
from va.cli.sessions.asking import post_answering
from va.core.errors import VaError
from va.core.text import printable
from va.protocol.conversations import PickupReply
from va.protocol.questions import NOT_OPEN, add_hosted_flags, add_open_flags


def register(commands: Commands) -> None:
    parser = commands.add("pickup", pickup, "continue a conversation that an agent handed over")
    add = parser.add_argument
    add("code", metavar="CODE", help="from the agent's prepare_handover tool")
    add("--provider", metavar="ID", help="default: the one that it ran on")
    add_open_flags(parser)
    add("--name", help="a name for the session")
    add_hosted_flags(parser)
    where = parser.add_mutually_exclusive_group().add_argument
    where("--attach", action="store_true", help="attach to the new session at once")
    where(
        "--terminal", metavar="ID", help="a native terminal, not a session; `current` is this one"
    )


def pickup(invocation: Invocation) -> int:
    args = invocation.args
    if args.terminal and (args.name or args.hosted or not invocation.wants_local_daemon):
        raise VaError(
            "--terminal goes with neither --name, --hosted nor a daemon named by flag or variable"
        )
    if args.attach:
        invocation.refuse_json_for_attach()
    if args.terminal:
        from va.launch.launcher import Launcher
        from va.launch.terminals import choose_terminal, this_system

        if Launcher(os.environ).is_ours:  # refuse a bad terminal before an agent is ended for it
            choose_terminal(args.terminal, this_system())
    body = {"code": args.code, "name": args.name, "profile_id": args.provider}
    body |= {"open": not args.terminal, "hosted": args.hosted}
    reply = post_answering(PickupReply, invocation, invocation.share_login(), "/pickup", body)
    session = reply["session"]
    if session is None:
        return _launch(invocation, reply)
    if args.attach:
        from va.cli.attach.client import attach_here

        return attach_here(invocation.endpoint, session["session_id"], label(session))
    attach = shlex.join(["va", "session", "attach", label(session)])
    text = f'"{printable(reply["title"])}" is open in the dashboard. To show it here: {attach}'
    invocation.show(reply, text)
    return 0


def _launch(invocation: Invocation, handover: PickupReply) -> int:
    from va.cli.native_launch import launch_natively
    from va.launch.native import NativeLaunch
    from va.launch.profile import LaunchArgs, LaunchProfile

    launch_profile = LaunchProfile(
        agent=handover["agent_id"],
        sessionId=handover["session_id"],
        workspace=handover["workspace"],
        terminal=invocation.args.terminal,
        args=LaunchArgs(native=handover["args"]),
    )
    wanted = NativeLaunch(
        launch_profile=launch_profile,
        provider=handover["profile_id"],
        environ=os.environ | handover["env"],
    )
    code = 2
    try:
        code = launch_natively(invocation, wanted, {"if_open": NOT_OPEN})  # the daemon has asked
        return code
    finally:
        if code == 2:
            command = ["launch", handover["agent_id"], f"--resume={handover['session_id']}"]
            command += [f"--workspace={handover['workspace']}"]
            command += [f"--provider={wanted.provider}"] if wanted.provider else []
            command += [f"--{NOT_OPEN}"]
            command += ["--", *handover["args"]] if handover["args"] else []
            homes = [f"{name}={shlex.quote(value)}" for name, value in handover["env"].items()]
            again = printable(" ".join([*homes, shlex.join(["va", *command])]))
            print(f"The code is used up. To try again: {again}", file=sys.stderr)
