"""What a client asks for when it starts a session."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, model_validator

from va.core.schema import Schema, Text
from va.core.text import printable
from va.protocol.frames import Cols, Rows
from va.protocol.models import DIRECT, SHELL_TOOL
from va.protocol.questions import Answers


def _session_name(name: str) -> str:
    if not 0 < len(name) <= 100 or name != printable(name) or name != name.strip():
        raise ValueError("must be 1 to 100 printable characters, with no space at either end")
    return name


def _variable_name(name: str) -> str:
    if not name or "=" in name:
        raise ValueError("is not a variable name")
    return name


SessionName = Annotated[str, AfterValidator(_session_name)]


class SessionRequest(Schema):
    """The body of `POST /sessions`: a shell, a command or an agent, and where to run it."""

    model_config = ConfigDict(hide_input_in_errors=True)

    tool: str | None = None
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    args: list[Text] = []  # for an agent, after its own
    profile_id: str | None = None
    launch_target: str | None = None
    use_preferred_provider: bool = False  # with `tool`, in place of the agent's own account
    resume_session_id: Text | None = None
    hosted: StrictBool = False  # spoken to in ACP, not run in a terminal
    answers: Answers = {}  # to the questions that resuming has raised
    tmux_session: str | None = None
    detach_others: StrictBool | None = None  # tmux's other clients; by default as the setting says
    project_path: Text | None = None
    worktree: StrictBool | Annotated[Text, Field(min_length=1, max_length=200)] = False  # a branch
    name: SessionName | None = None
    env: dict[Annotated[Text, AfterValidator(_variable_name)], Text] | None = None
    theme: Literal["dark", "light"] | None = None
    cols: Cols | None = None
    rows: Rows | None = None

    @model_validator(mode="after")
    def _one_thing_to_run(self) -> Self:
        if (self.profile_id is None) != (self.launch_target is None):
            raise ValueError("profile_id and launch_target go together")
        if [self.tool, self.command, self.profile_id].count(None) != 2:
            raise ValueError("give exactly one of tool, command, or profile_id with launch_target")
        if self.tmux_session is not None and self.tool != SHELL_TOOL:
            raise ValueError(f"tmux_session needs the tool {SHELL_TOOL!r}")
        if (self.resume_session_id is not None or self.args) and self.agent_name is None:
            raise ValueError("resume_session_id and args need an agent")
        if self.hosted and self.agent_name is None:
            raise ValueError("hosted needs an agent")
        if self.worktree and (self.resume_session_id or self.tmux_session) is not None:
            raise ValueError("a resumed conversation or a tmux session cannot get a new worktree")
        return self

    @property
    def agent_name(self) -> str | None:
        return self.launch_target if self.tool in (None, SHELL_TOOL) else self.tool

    def again(self) -> Self:
        """This request for a restart or a restore, which detaches nobody from tmux.

        A resumed conversation's provider is looked up afresh.
        """
        changes: dict[str, object] = {"detach_others": False}
        if self.resume_session_id is not None:
            changes |= {"tool": self.agent_name, "profile_id": None, "launch_target": None}
        return self.model_copy(update=changes)

    def on_provider(self, profile_id: str | None) -> Self:
        """This request for an agent, with the choice of provider made."""
        changes: dict[str, object] = {"use_preferred_provider": False}
        if profile_id not in (None, DIRECT):
            changes |= {"tool": None, "profile_id": profile_id, "launch_target": self.agent_name}
        return self.model_copy(update=changes)
