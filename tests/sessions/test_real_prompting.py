"""Every real agent takes prompts, and va reads its answers from its store."""

import contextlib
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.agent_clis import ASKS_FIRST, SHELL_TOOLS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, Turn
from tests.support.providers import add_profile
from va.core.errors import Conflict

AGENTS = ("opencode", "gemini", "qwen", "copilot", "codex", "claude", "pi")
ITEMS = "\n".join(f"- item {number}" for number in range(80))
FIRST = "!touch ran\n\n" + "项目 is a word. " * 30 + "See @README"
LONG = "\n".join(f"line {number}" for number in range(300))


def provider_for(agent):
    shell, argument = SHELL_TOOLS[agent]

    def script(request):
        sent = json.dumps(request.body)
        if shell not in request.tools:
            return Turn("A title")
        if "my draft" in sent or "line 299" in sent:
            return Turn("Drafted" if "my draft" in sent else ITEMS, piece=100)
        if request.results:
            return Turn("It is 4242.")
        return Turn("Let me look.", [Call(shell, {argument: "echo 4242"})], reasoning="Hmm.")

    return MockProvider(script, strict=False)


def converse(agent, daemon, project):
    size = ("--cols=160", "--rows=40") if agent == "opencode" else ("--cols=45", "--rows=24")
    flags = (f"--provider={agent}", f"--cwd={project}", f"--prompt={FIRST}", *size)
    session = va("session", "create", agent, *flags).stdout.strip()

    def screen():
        return f"{agent}: {daemon.session(session)}\n{daemon.text(session)}"

    def parts():
        return daemon.api("GET", f"/sessions/{session}/conversation")["parts"]

    def has_answered(text):
        now = daemon.session(session)
        if question := now["agent_question"]:
            with contextlib.suppress(Conflict):  # it has just gone
                answer = {"question_id": question["id"], "option": 1}
                daemon.api("POST", f"/sessions/{session}/answer", answer)
        time.sleep(0.2)  # seven agents share the processors
        return now["agent_state"] == "done" and parts()[-1]["text"] == text

    eventually(lambda: has_answered("It is 4242."), screen, timeout=60)
    first = {part["kind"]: part for part in parts()}
    assert [part["kind"] for part in parts()] == [
        *("prompt", "reasoning", "text", "tool_call", "tool_result", "text")
    ], agent
    assert first["prompt"]["text"].startswith(f"Prompt: {FIRST}"), (agent, first)
    assert "echo 4242" in first["tool_call"]["text"]
    assert "4242" in first["tool_result"]["text"]
    assert first["tool_call"]["call_id"] == first["tool_result"]["call_id"]

    result = va("session", "prompt", session, "--wait", "--timeout=60", input=LONG)
    assert (result.stdout, result.returncode) == (f"{ITEMS}\n", 0), (result.stderr, screen())

    daemon.type(session, "my ")
    refused = va("session", "prompt", session, "mixed")
    assert "holds a draft" in refused.stderr, screen()
    va("session", "send", session, "--enter", "draft")
    eventually(lambda: [part["text"] for part in parts()][-1] == "Drafted", screen)
    prompts = [part["text"].strip() for part in parts() if part["kind"] == "prompt"]
    assert (len(prompts), LONG in prompts[1], prompts[2]) == (3, True, "my draft"), agent
    assert "No project session" not in daemon.text(session, history=True)

    daemon.type(session, "!")
    eventually(lambda: re.search(r"(?m)^ ?!|Shell", daemon.text(session)), screen)
    in_shell_mode = va("session", "prompt", session, "--timeout=2", "touch ran")
    assert "not submitted" in in_shell_mode.stderr, screen()
    assert "¤" not in daemon.text(session), screen()
    daemon.api("DELETE", f"/sessions/{session}")


@isolated
def test_every_agent_takes_prompts_and_gives_whole_answers(home, monkeypatch):
    for agent in AGENTS:
        use_agent(agent, monkeypatch)
    project = home / "p"
    write_files(project, {"README": "hello\n"})
    git(project, "init")
    past_first_run(project, "claude")  # the first prompt must wait out the others' questions
    write_files(home, {".claude/settings.json": ASKS_FIRST[".claude/settings.json"]})

    def run(agent):
        with provider_for(agent) as provider:
            add_profile(agent, config={"base_url": provider.url})
            converse(agent, daemon, project)

    with running_daemon() as daemon, ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(run, agent) for agent in AGENTS]
        failed = [str(each.exception()) for each in runs if each.exception()]
        assert not failed, "\n\n".join(failed)
    assert not (project / "ran").exists()


@isolated
@pytest.mark.parametrize(
    ("agent", "in_background", "allow", "shown"),
    [
        ("copilot", {"mode": "async"}, "--allow-all-tools", "Waiting for background shells"),
        ("claude", {"run_in_background": True}, "--allowedTools=Bash", "1 shell still running"),
    ],
    ids=["copilot", "claude"],
)
def test_turns_end_while_a_dev_server_runs(agent, in_background, allow, shown, home, monkeypatch):
    use_agent(agent, monkeypatch)
    past_first_run(project := home / "p", agent)
    shell = SHELL_TOOLS[agent][0]
    server = Call(shell, {"command": "sleep 600", "description": "Serve", **in_background})
    turns = iter([Turn(calls=[server]), Turn("Started"), Turn("Next")])

    def script(request):
        return next(turns) if shell in request.tools else Turn("A title")

    with MockProvider(script, strict=False) as mock:
        add_profile(config={"base_url": mock.url})
        with running_daemon() as daemon:
            flags = ("--provider=p", f"--cwd={project}", "--", allow)
            session = va("session", "create", agent, *flags).stdout.strip()
            for answer in ("Started", "Next"):
                result = va(
                    "session", "prompt", session, "--wait", "--timeout=60", "Go", timeout=90
                )
                assert (result.stdout, result.returncode) == (f"{answer}\n", 0), result.stderr
            assert shown in daemon.text(session)


@isolated
@pytest.mark.parametrize("agent", ["copilot", "opencode", "claude"])
def test_text_that_agents_measure_differently_blocks_no_prompt(agent, home, monkeypatch):
    use_agent(agent, monkeypatch)
    past_first_run(project := home / "p", agent)
    joined = "पहली पंक्ति देखिए\nदूसरी पंक्ति देखिए"
    with MockProvider(lambda _: Turn("Fine"), strict=False) as mock:
        add_profile(config={"base_url": mock.url})
        with running_daemon() as daemon:
            flags = ("--provider=p", f"--cwd={project}", "--cols=160", "--rows=18")
            session = va("session", "create", agent, *flags).stdout.strip()
            for text in ("one\u200b two", joined, joined, "soft\xadhy\u200fphen", "last"):
                result = va(
                    "session", "prompt", session, "--wait", "--timeout=60", text, timeout=90
                )
                said = f"{text}: {result.stderr}{daemon.text(session)}"
                assert (result.stdout, result.returncode) == ("Fine\n", 0), said


@isolated
def test_a_subcommand_gets_none_of_vas_flags(home, daemon, monkeypatch):
    add_profile()
    for agent, words, expected in [
        ("pi", ["list"], "No packages installed"),
        ("claude", ["mcp", "list"], "No MCP servers configured"),
    ]:
        use_agent(agent, monkeypatch)
        for provider in ("direct", "p"):
            flags = ("--terminal=current", f"--provider={provider}")
            result = va("launch", agent, *flags, "--", *words, cwd=home, timeout=60)
            assert expected in result.stdout, result
