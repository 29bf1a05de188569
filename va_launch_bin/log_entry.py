"""Noting a launch, so that its conversation can later be resumed on the same provider."""

import os
import re
import time

from va import caller
from va.files import private_directory
from va.wire import DIRECT
from va_launch_bin.plan import Plan


def logged(plan: Plan) -> Plan:
    """Log `plan`, and return it with what ties its conversation to the entry."""
    agent, session_id = plan.agent, plan.profile.session_id
    profile_id = plan.env.get(caller.VARIABLES["profile_id"])
    if not (agent.home_variables and (profile_id or session_id)):
        return plan
    from va import launch_log

    launch_id = plan.env.get(caller.VARIABLES["launch_id"], "")
    if not re.fullmatch("[0-9a-f-]{36}", launch_id):  # it names a folder
        launch_id = os.urandom(16).hex()
    if session_id is None and plan.command.takes_flags:
        session_id, flags = agent.preset(plan.argv)
        plan = plan._replace(args=flags + plan.args)
    launch = launch_log.Launch(
        id=launch_id,
        agent=agent.id,
        workspace=str(plan.workspace),
        profile_id=profile_id or DIRECT,
        started=time.time(),
        in_daemon=False,
        homes=launch_log.homes_in(os.environ | plan.env, agent),
        session_id=session_id,
    )
    launch_log.record_start(launch)
    if profile_id:  # for a conversation with another id, only the time tells
        launch_log.record_ends()
        mark = launch_log.running_mark(launch_id)
        private_directory(mark.parent)
        mark.touch(mode=0o600)
        plan = plan._replace(cleanup_paths=[*plan.cleanup_paths, mark], running_mark=mark)
    return plan
