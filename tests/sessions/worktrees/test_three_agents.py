"""Three real agents in one repository, each on a mock provider of its own."""

import contextlib

from tests.support.agent_clis import ASKS_FIRST, SHELL_TOOLS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, tool_loop
from tests.support.providers import add_profile
from tests.support.repositories import Task, branches, state

# The command that each agent's model runs, and the options that allow it.
WORK = {
    "claude": ("echo by claude > README && git commit -qam Reword", ["--allowedTools=Bash"]),
    "codex": ("echo by codex > src/new.py", ["--sandbox", "danger-full-access", "-a", "never"]),
    "pi": ("echo by pi > README && git commit -qam Reword && echo by pi > notes", []),
}


@isolated
def test_two_merge_and_the_third_conflicts_and_loses_nothing(project, home, monkeypatch):
    for agent in WORK:
        use_agent(agent, monkeypatch)
    past_first_run(project, *WORK)
    write_files(home, ASKS_FIRST)
    with running_daemon() as daemon, contextlib.ExitStack() as stack:
        tasks = {}
        for agent, (command, options) in WORK.items():
            shell, argument = SHELL_TOOLS[agent]
            model = MockProvider(tool_loop(Call(shell, {argument: command}), "All finished."))
            add_profile(agent, config={"base_url": stack.enter_context(model).url})
            wanted = {"profile_id": agent, "launch_target": agent, "args": [*options, "Work"]}
            tasks[agent] = Task(daemon, project, agent, **wanted)
        for agent, task in tasks.items():
            eventually(
                lambda id=task.id: "All finished." in daemon.text(id),
                lambda id=task.id: daemon.text(id),
                timeout=90,
            )
            assert f"+by {agent}\n" in va("session", "diff", agent).stdout
        reviewed = {agent: list(task.changes()) for agent, task in tasks.items()}
        assert reviewed == {
            "claude": ["README"],
            "codex": ["src/new.py"],
            "pi": ["README", "notes"],
        }

        assert va("session", "merge", "claude").returncode == 0
        assert va("session", "merge", "codex", "--squash", "--commit").returncode == 0
        before = state(project), state(tasks["pi"].path)
        refused = va("session", "merge", "pi", "--commit")
        assert (refused.returncode, "conflicts with main in README" in refused.stderr) == (1, True)
        va("session", "kill", *WORK)
        (conversation,) = (
            each for each in daemon.api("POST", "/launch-sessions", {}) if each["agent_id"] == "pi"
        )
        resumed = va("session", "create", "pi", "--resume", conversation["session_id"], cwd=project)
        assert daemon.session(resumed.stdout.strip())["cwd"] == str(tasks["pi"].path)
        va("session", "kill", resumed.stdout.strip())
        removed = va("session", "worktrees", "--remove").stdout
        assert (state(project), state(tasks["pi"].path)) == before
        assert branches(project) == ["main", "pi"], removed
        assert git(project, "grep", "by ") == "README:by claude\nsrc/new.py:by codex\n"
