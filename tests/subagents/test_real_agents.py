"""Real agents as subagents, each on a mock provider of its own."""

import contextlib
import json
import re

import pytest

from tests.support.agent_clis import ASKS_FIRST, SHELL_TOOLS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, Turn
from tests.support.providers import add_profile
from tests.support.tool_calls import Agent

TASK = "--version; $(touch pwned) Add your file.\nAsk @README \\"


def commits_and_reports(agent):
    shell, argument = SHELL_TOOLS[agent]
    command = {argument: f"echo {agent} > {agent}.txt && git add -A && git commit -qm 'By {agent}'"}
    report = {"summary": f"{agent} is done"}
    if agent == "codex":
        command |= {"sandbox_permissions": "require_escalated", "justification": "To commit"}

    def script(request):
        if shell not in request.tools or "delivered" in "".join(request.results):
            return Turn("Done.")
        offered = [name for name in request.tools if name.endswith("report_to_parent")]
        if not request.results:
            call = Call(shell, command)
        elif offered:
            call = Call(offered[0], report)
        elif agent != "qwen":
            call = Call(shell, {argument: "sleep 1"})  # its MCP server is still starting
        elif "<function>" in request.results[-1]:
            call = Call(
                "tool_call", {"name": "mcp__vibearound__report_to_parent", "arguments": report}
            )
        else:
            call = Call("tool_search", {"query": "report_to_parent"})
        return Turn(calls=[call])

    return MockProvider(script)


@isolated
@pytest.mark.parametrize("agents", ["claude codex", "gemini qwen", "opencode pi", "copilot"])
def test_subagents_commit_on_their_branches_and_report(agents, project, home, monkeypatch):
    for agent in agents.split():
        use_agent(agent, monkeypatch)
    past_first_run(project, "claude")  # Enter answers the others' first questions
    settings = {
        # Its auto mode would ask the mock whether a command is safe.
        ".claude/settings.json": ASKS_FIRST[".claude/settings.json"],
        ".qwen/settings.json": json.dumps({"security": {"folderTrust": {"enabled": True}}}),
    }
    write_files(home, settings)
    with running_daemon() as daemon, contextlib.ExitStack() as stack:
        providers = {a: stack.enter_context(commits_and_reports(a)) for a in agents.split()}
        for agent, provider in providers.items():
            add_profile(agent, config={"base_url": provider.url})
        parent = Agent(daemon, cwd=project)
        turn = parent.initialize_subagents(
            agents=[{"name": a, "agent_kind": a, "profile_id": a, "task": TASK} for a in providers]
        )
        prompts, asked_for_trust = [], set()

        def answer_prompts_until_done():
            result = parent.wait_for_subagents(timeout_ms=1000)
            for subagent in result["agents"]:
                if subagent["status"] == "needs_attention":
                    prompts.append(subagent["screen"])
                    if re.search("Do you trust|Trust this folder", subagent["screen"]):
                        assert not providers[subagent["name"]].requests, subagent["screen"]
                        asked_for_trust.add(subagent["name"])
                    daemon.type(subagent["session_id"], "\r")
            return result["completed"] and result["agents"]

        def screens():
            return "\n".join(daemon.text(subagent["session_id"]) for subagent in turn["agents"])

        for subagent in eventually(answer_prompts_until_done, screens, timeout=100):
            agent, branch = subagent["name"], subagent["branch"]
            assert subagent.get("report") == f"{agent} is done", subagent
            assert git(project, "diff", "--name-only", "HEAD", branch) == f"{agent}.txt\n"
            turns = [r for r in providers[agent].requests if SHELL_TOOLS[agent][0] in r.tools]
            assert json.dumps(turns[0].body).count(json.dumps(TASK)[1:-1]) == 1
            assert len([turn for turn in turns if not turn.results]) == 1
        assert asked_for_trust == {"codex", "gemini", "qwen", "copilot"} & set(providers), prompts
        closed = parent.close_subagents(turn_id=turn["turn"]["id"])["agents"]
        assert [subagent["kept_because"] for subagent in closed] == [None] * len(providers)
