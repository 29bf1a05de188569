"""`va workspaces` and `va workspace ...`."""

import functools

from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.core.paths import user_path
from va.core.text import printable
from va.protocol.launch import WorkspaceList

# Each action's request, summary and report.
_ACTIONS = {
    "add": ("POST", "", "add a directory to the list", "Added {}"),
    "remove": ("POST", "/remove", "take one off the list; its files stay", "Removed {}"),
    "default": ("PUT", "/default", "make one the default", "The default is now {}"),
    "create": ("POST", "/create", "create a folder in the built-in workspace", "Created {}"),
}


def register(commands: Commands) -> None:
    commands.add("workspaces", list_workspaces, "list the workspaces")
    group = commands.group("workspace", "add, remove and create workspaces")
    for action, (_, _, summary, _) in _ACTIONS.items():
        parser = group.add(action, functools.partial(change, action), summary)
        parser.add_argument("subject", metavar="NAME" if action == "create" else "PATH")


def list_workspaces(invocation: Invocation) -> None:
    reply = invocation.endpoint.call(WorkspaceList, "GET", "/workspaces")
    rows = [
        (
            workspace["path"],
            ", ".join(
                ["default"] * workspace["is_default"] + ["built in"] * workspace["is_builtin"]
            ),
        )
        for workspace in reply["workspaces"]
    ]
    invocation.show(reply, table(("PATH", "NOTES"), rows))


def change(action: str, invocation: Invocation) -> None:
    method, route, _, report = _ACTIONS[action]
    subject = invocation.args.subject
    body = {"name": subject} if action == "create" else {"path": str(user_path(subject))}
    reply = invocation.endpoint.call(WorkspaceList, method, f"/workspaces{route}", body)
    invocation.done(report.format(printable(reply.get("path", subject))), reply)
