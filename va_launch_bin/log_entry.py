"""Noting a launch, so that va knows its conversation's provider, and that it is open."""

import os
import re
import time

from va.conversations import log as launch_log
from va.conversations.writers import running_launches
from va.core.files import private_directory
from va.core.paths import data_dir
from va.protocol import caller
from va.protocol.models import DIRECT
from va_launch_bin.plan import LaunchPlan

_MOST_PROCESS_FILES = 200


def logged(plan: LaunchPlan) -> LaunchPlan:
    """Log `plan`, and return it with the files by which its script reports to the log."""
    conversation_id = plan.command.conversation_id
    agent = plan.command.agent
    profile_id = plan.command.env.get(caller.VARIABLES["profile_id"])
    if not (
        agent.home_variables and (profile_id or conversation_id or plan.command.program.takes_flags)
    ):
        return plan

    launch_id = plan.command.env.get(caller.VARIABLES["launch_id"], "")
    if not re.fullmatch("[0-9a-f-]{36}", launch_id):  # it names a folder
        launch_id = os.urandom(16).hex()
    launch = launch_log.LaunchRecord(
        id=launch_id,
        agent=agent.id,
        workspace=str(plan.command.workspace),
        profile_id=profile_id or DIRECT,
        started=time.time(),
        in_daemon=False,
        homes=launch_log.homes_in(os.environ | plan.command.env, agent),
        conversation_id=conversation_id,
    )
    launch_log.record_start(launch)
    # This process stands for the agent until the script notes another.
    plan = plan._replace(process_file=launch_log.record_process(launch_id, os.getpid()))
    if len(os.listdir(launch_log.process_directory())) > _MOST_PROCESS_FILES:
        running_launches()  # deletes the files of launches that have ended
    # Only its end time tells which conversations it wrote. That matters for the agent's own account
    # too, once a profile could have been it: their first resume would ask for the provider.
    if profile_id or any(data_dir().glob("profiles/*.json")):
        launch_log.record_native_ends()
        mark = launch_log.running_mark(launch_id)
        private_directory(mark.parent)
        mark.touch(mode=0o600)
        plan = plan._replace(cleanup_paths=[*plan.cleanup_paths, mark], running_mark=mark)
    return plan
