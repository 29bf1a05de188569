"""Carrying out a plan."""

from va.errors import VaError
from va.executables import remember_executable
from va.settings import Settings
from va_launch_bin.plan import Plan
from va_launch_bin.report import report, warn
from va_launch_bin.spawn import open_window, run_here, write_script


def launch(plan: Plan, settings: Settings, *, as_json: bool) -> None:
    if plan.command.scanned:
        try:
            remember_executable(plan.agent, plan.command.scanned)
        except VaError as error:
            plan.warnings.append(str(error))
    warn(plan)

    script = write_script(plan)
    if plan.in_new_window:
        open_window(plan, script)
    if plan.in_new_window or as_json:
        report(plan, script, as_json=as_json)
    if not plan.in_new_window:
        run_here(plan, script)
