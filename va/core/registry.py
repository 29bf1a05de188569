"""The agents that va knows, from `resources/agents.json`."""

import functools
import re
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from va.core.agent_entries import REGISTRY_FILE, ResumeFlags, agent_entries
from va.core.errors import VaError
from va.core.restored_options import RestoredOptions
from va.core.schema import Schema

# Options that choose a conversation themselves. A false match only costs the preset id.
_CHOOSES_SESSION = re.compile(
    r"--[a-z-]*(resume|continue|session|fork|from-pr|teleport|remote|cloud)|-[a-zA-Z]*[cr]"
)


class McpConfig(Schema):
    """Where an agent finds a project's MCP servers, and the shape of an entry."""

    files: list[str]  # the first that exists is used, else the first is created
    section: str = "mcpServers"
    command_is_array: bool = False
    extra: dict[str, Any] = {}  # further keys of the entry
    forward_env: str | None = None  # the key that lists the variables a server may inherit
    new_file: dict[str, Any] = {}  # what the agent would itself add to a new file


class PromptBox(Schema):
    """How an agent's screen shows the box that it takes a prompt in."""

    # A pattern whose last match is the box, with the content as its group `text`. A group `edge`
    # gives the box's width. In shell mode it must not match, or `text` must not be empty.
    shape: str
    pasted: str  # plain text: the start of what stands in the box for a long paste
    after_paste: str = ""  # typed, for an agent that tells its model that a paste is only a quote


class ModelNaming(Schema):
    """For an agent that offers only the models whose ids look like its vendor's."""

    must_contain: str
    stand_in: str  # the id given to the first model when none does


class AcpAdapter(Schema):
    """A program from npm that speaks ACP for an agent."""

    command: str
    package: str
    program_variable: str  # gives it the path of the agent's program


class AcpCommand(Schema):
    """How an agent is made to speak the Agent Client Protocol."""

    args: list[str] = []  # follow the agent's command
    adapter: AcpAdapter | None = None


class Agent(Schema):
    """The plain facts about one agent. What needs code is in its module in `va.agents`."""

    id: str
    name: str
    description: str
    aliases: list[str] = []
    module: str | None = None  # in `va.agents`
    command: list[str] = []  # empty for a desktop app
    resume_args: list[str] | None = None  # replace the command's arguments; "{id}" is filled in
    resume_flags: ResumeFlags | None = None
    resumes_only_where_begun: bool = False  # on its own account, or else on provider profiles
    resumes_only_in_its_folder: bool = False
    # Gives a new conversation its id. Not for an agent that restarts itself with the same flags.
    preset_flag: str | None = None
    # Subcommands that call no model. They get none of va's flags, which some would refuse.
    plain_commands: str = ""
    home_variables: list[str] = []  # these move its store of conversations
    conversation_variable: str | None = None  # tells its children the conversation's id
    nesting_variable: str | None = None  # tells a copy of itself that it runs inside another
    private_variables: list[str] = []  # patterns for whatever else it sets for its children
    dialects: list[str] = []  # the model APIs that it speaks, the preferred one first
    own_models: str | None = None  # a pattern for the ids that it asks for unprompted
    model_naming: ModelNaming | None = None
    connects_tools_late: bool = False  # it takes a prompt while its MCP servers are still starting
    waits_long_for_tools: bool = False  # others give up on a tool call after about a minute
    # For a screen that va cannot read: the words before a prompt on the command line. A last one
    # that ends in "=" is joined to it. None if the agent would run it behind a trust question.
    prompt_args: list[str] | None = None
    restored_options: RestoredOptions = Field(default_factory=RestoredOptions)
    desktop_app: str | None = None
    companion: str | None = None  # the CLI whose project files a desktop app reads
    launch_args: list[str] = []  # added by va-launch, as is launch_env
    launch_env: dict[str, str] = {}
    prompt_box: PromptBox | None = None
    interrupt_keys: list[str] = ["\x1b"]  # pressed in turn, they end a turn
    acp: AcpCommand | None = None
    mcp: McpConfig | None = None
    skill_file: str | None = None  # in the project; "{name}" is filled in

    @property
    def child_variables(self) -> list[str]:
        """Patterns for all the variables that it sets for its children."""
        names = self.conversation_variable, self.nesting_variable, *self.private_variables
        return [*filter(None, names)]

    def argv(self, resume_id: str | None = None) -> list[str]:
        """The command line of a CLI agent."""
        if not self.command:
            raise VaError(
                f"{self.name} is a desktop app and cannot run in a terminal session; "
                f"use its CLI, {self.companion!r}"
            )
        if resume_id is None:
            return list(self.command)
        if self.resume_args is None:
            raise VaError(f"{self.name} cannot resume a session by id")
        if not resume_id or resume_id.startswith("-"):
            raise VaError(f"{resume_id!r} is not a session id")
        return [self.command[0], *(resume_id if arg == "{id}" else arg for arg in self.resume_args)]

    def is_plain_command(self, args: Sequence[str]) -> bool:
        return bool(args) and args[0] in self.plain_commands.split()

    def preset(self, args: Sequence[str]) -> tuple[str | None, list[str]]:
        """An id for the conversation that a launch with `args` begins, and the flags to set it."""
        import uuid

        if self.preset_flag is None or any(map(_CHOOSES_SESSION.match, args)):
            return None, []
        conversation_id = str(uuid.uuid4())
        return conversation_id, [self.preset_flag, conversation_id]


@functools.cache
def all_agents() -> tuple[Agent, ...]:
    return tuple(Agent.parse(entry, REGISTRY_FILE) for entry in agent_entries().values())


def agent_with_id(agent_id: str | None) -> Agent | None:
    return next((agent for agent in all_agents() if agent.id == agent_id), None)


def find_agent(name: str) -> Agent:
    wanted = name.strip().lower()
    for agent in all_agents():
        if wanted == agent.id or wanted in agent.aliases:
            return agent
    known = ", ".join(agent.id for agent in all_agents())
    raise VaError(f"unknown agent {name!r}; the agents are {known}")
