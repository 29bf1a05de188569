"""The replies that most clients need: about the daemon itself, and about its sessions."""

from typing import Literal, NotRequired, TypedDict, get_args

SHELL_TOOL = "generic"  # the tool of a session that runs no agent
PAIRED_DAYS = 30
DIRECT = "direct"  # the profile id that means "the agent's own account"

ActivityState = Literal["working", "waiting", "attention", "exited"]
AgentState = Literal["starting", "idle", "working", "blocked", "done", "failed"]
WAITABLE_STATES: tuple[str, ...] = tuple(
    dict.fromkeys(get_args(AgentState) + get_args(ActivityState))
)
ThemeName = Literal["dark", "light"]
Topic = Literal["provider", "workspace", "if_open", "options", "trust"]


class Acknowledged(TypedDict):
    """An action that has nothing else to report."""

    ok: bool


class Health(TypedDict):
    """What the daemon tells anyone, even without a token."""

    ok: bool
    service: str
    version: str


class ServiceInfo(TypedDict):
    """The daemon's port, paths and load."""

    service: str
    version: str
    port: int
    mode: str
    auth_mode: str
    data_dir: str
    settings_path: str
    web_dist_path: str
    pid: int
    tasks: int
    objects: int
    warnings: list[str]
    code: NotRequired[str]  # tells two installations of one version apart


class Stopping(TypedDict):
    """The daemon process that is about to end."""

    pid: int


class TicketReply(TypedDict):
    """A one-time code that signs a browser in."""

    ticket: str


class SignedIn(TypedDict):
    """A browser's own token."""

    token: str


class DeviceInfo(TypedDict):
    """A paired device."""

    id: str
    name: str
    paired_at: int
    expires_at: int
    is_caller: bool


class QuestionInfo(TypedDict):
    """What the user must decide. `choices` maps each answer to its wording."""

    topic: Topic
    text: str
    choices: dict[str, str]
    session_id: str | None


class QuestionReply(TypedDict):
    """Comes in place of a route's own reply, to a client that sent `ask=1`."""

    question: QuestionInfo


class JobInfo(TypedDict):
    """A process that runs on after its session has exited."""

    pid: int
    name: str


class Running(TypedDict):
    """The state of a session whose child lives. Also a frame."""

    type: Literal["running"]
    tool: str


class Exited(TypedDict):
    """The state of a session whose child has ended. Also the last frame."""

    type: Literal["exited"]
    tool: str
    exit_code: int
    signal: NotRequired[str]
    jobs: NotRequired[list[JobInfo]]


RunState = Running | Exited


class AgentOption(TypedDict):
    """One answer to an agent's question. `keys` are pressed one after another to choose it."""

    label: str
    keys: list[str]
    selected: bool


class AgentQuestion(TypedDict):
    """What a blocked agent asks. `id` changes when the question does."""

    id: str
    text: str
    options: list[AgentOption]


class SessionWorktree(TypedDict):
    """The worktree that a session runs in, the branch it came from, and its changed lines."""

    name: str
    into: str | None
    added: int
    removed: int


class SessionInfo(TypedDict):
    """A terminal session."""

    session_id: str
    name: str | None
    tool: str
    created_at: int
    project_path: str | None
    profile_id: str | None
    profile_label: str | None
    model: str | None
    standing_in: str | None
    launch_target: str | None
    tmux_session: str | None
    hosted: bool
    has_reported: bool  # a subagent whose parent has its report, and that got no input since
    status: RunState
    program: str
    cwd: str
    directory: str
    project: str
    branch: str | None
    worktree: SessionWorktree | None
    notes: NotRequired[list[str]]  # in the reply that started it in a worktree
    pid: int
    theme: ThemeName
    agent: str | None
    agent_state: AgentState | None
    agent_state_since: float | None
    agent_state_reason: str | None
    agent_question: AgentQuestion | None
    activity: ActivityState
    notice: str | None
    title: str | None
    cols: int
    rows: int
    viewers: int


class InputTaken(TypedDict):
    """How much was typed into a session."""

    bytes: int


class ScreenText(TypedDict):
    """A session's screen, without its colours."""

    text: str


class SessionDirectory(TypedDict):
    """The directory that a session's child is in."""

    path: str


class TmuxSessions(TypedDict):
    """The names of the user's tmux sessions."""

    available: bool
    sessions: list[str]


class Uploaded(TypedDict):
    """Where a pasted file was saved, also as a shell would need it typed."""

    path: str
    quoted: str
