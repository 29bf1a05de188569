"""Every real agent that speaks ACP, hosted, against a mock provider."""

import base64
import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.agent_clis import ASKS_FIRST, SHELL_TOOLS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, Raw, Turn
from tests.support.providers import add_profile
from tests.support.tool_calls import Agent

AGENTS = ("opencode", "gemini", "qwen", "copilot", "claude", "codex", "pi")
REFUSING = re.compile(r"^(no|reject|deny|cancel)", re.IGNORECASE)
ALLOWING = re.compile(r"^(yes|yes, proceed|allow|allow once)$", re.IGNORECASE)
DOT = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture
def project(home, monkeypatch):
    for program in (*AGENTS, "claude-agent-acp", "codex-acp", "pi-acp"):
        use_agent(program, monkeypatch)
    project = home / "p"
    write_files(project, {"README": "hello\n"})
    git(project, "init")
    past_first_run(project, "claude", "gemini")
    write_files(home, ASKS_FIRST)
    return project


def provider_for(agent):
    """`make-X` calls the shell once. Anything else is answered with the words heard so far."""
    shell, argument = SHELL_TOOLS[agent]
    called = set()

    def script(request):
        words = [*dict.fromkeys(re.findall(r"(?:make|say)-(?:one|two|three)", str(request.body)))]
        if shell not in request.tools or not words:
            return Turn("{}")
        if words[-1].startswith("say") or words[-1] in called:
            return Turn(f"Heard {len(words)}.")
        called.add(words[-1])
        command = {argument: f"touch {agent}.{words[-1].removeprefix('make-')}"}
        if agent == "codex":
            command |= {"sandbox_permissions": "require_escalated", "justification": "To make it"}
        return Turn(calls=[Call(shell, command)])

    return MockProvider(script, strict=False)


def prompt(daemon, session, text, outcome="done"):
    body = {"text": text, "wait": True, "timeout": 90}
    reply = daemon.api("POST", f"/sessions/{session}/prompt", body, timeout=None)
    assert reply["outcome"] == outcome, (reply, daemon.text(session, history=True))
    return reply


def converse(agent, daemon, project, provider):
    body = {"profile_id": agent, "launch_target": agent, "project_path": str(project)}
    body["answers"] = {"trust": "trust"}
    session = daemon.api("POST", "/sessions", body | {"hosted": True})["session_id"]

    def screen():
        return f"{agent}: {daemon.session(session)}\n{daemon.text(session, history=True)}"

    if agent == "pi":  # which asks for no permission
        assert prompt(daemon, session, "make-one")["answer"] == "Heard 1."
        prompt(daemon, session, "say-two")
    for word, wanted in [] if agent == "pi" else [("one", ALLOWING), ("two", REFUSING)]:
        prompt(daemon, session, f"make-{word}", "blocked")
        question = daemon.session(session)["agent_question"]
        assert f"touch {agent}.{word}" in question["text"], screen()
        assert not (project / f"{agent}.{word}").exists()
        labels = [option["label"] for option in question["options"]]
        numbers = [n for n, label in enumerate(labels, 1) if wanted.search(label)]
        assert numbers, screen()
        answer = {"question_id": question["id"], "option": numbers[0]}
        daemon.api("POST", f"/sessions/{session}/answer", answer)
        eventually(lambda: daemon.session(session)["agent_state"] in ("done", "idle"), screen, 60)
    assert [path.name for path in project.glob(f"{agent}.*")] == [f"{agent}.one"], screen()
    assert "prepare_handover" in str([seen.body for seen in provider.requests]), agent

    process = psutil.Process(daemon.session(session)["pid"])
    if agent in ("claude", "pi"):  # behind the adapter, which lives on
        children = process.children()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.kill()
        psutil.wait_procs(children, 10)
    else:
        process.kill()
        eventually(lambda: daemon.session(session)["agent_state"] == "failed", screen)
    reply = prompt(daemon, session, "say-three")
    assert reply["answer"] == "Heard 3.", screen()

    def prompts():
        page = daemon.api("GET", f"/sessions/{session}/conversation")
        assert page["conversation_id"] == reply["conversation_id"], screen()
        return [part["text"] for part in page["parts"] if part["kind"] == "prompt"]

    eventually(lambda: len(prompts()) == 3, lambda: (agent, prompts()))
    daemon.api("DELETE", f"/sessions/{session}")


@isolated
def test_every_agent_is_allowed_a_tool_is_denied_one_and_resumes_after_a_crash(project):
    def run(agent):
        with provider_for(agent) as provider:
            add_profile(agent, config={"base_url": provider.url})
            converse(agent, daemon, project, provider)

    with running_daemon() as daemon, ThreadPoolExecutor(4) as pool:
        runs = {agent: pool.submit(run, agent) for agent in AGENTS}
        failed = [f"{agent}: {run.exception()}" for agent, run in runs.items() if run.exception()]
        assert not failed, "\n\n".join(failed)


@isolated
def test_a_conversation_goes_from_a_tab_to_hosted_and_back(project):
    def create(*flags):
        result = va("session", "create", "claude", *flags, cwd=project)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    with running_daemon() as daemon, provider_for("claude") as provider:
        add_profile(config={"base_url": provider.url})
        tab = create("--provider=p")
        conversation = prompt(daemon, tab, "say-one")["conversation_id"]
        refused = va("session", "create", "claude", "--hosted", f"--resume={conversation}")
        assert "is open in the session" in refused.stderr

        said = Agent(daemon).prepare_handover(cwd=project, session_id=conversation)
        picked = va("pickup", said.split()[2], "--hosted", "--move", "--json")
        assert picked.returncode == 0, picked.stderr
        hosted = json.loads(picked.stdout)["session"]["session_id"]
        assert daemon.session(hosted)["hosted"]
        daemon.wait_for_exit(tab)
        reply = prompt(daemon, hosted, "say-two")
        assert (reply["answer"], reply["conversation_id"]) == ("Heard 2.", conversation)
        assert "> say-one\nHeard 1.\n" in daemon.text(hosted)
        with MockProvider(lambda request: Turn("From another."), strict=False) as other:
            add_profile("other", config={"base_url": other.url})
            for profile, answer in [("other", "From another."), ("p", "Heard 2.")]:
                assert va("session", "provider", hosted, profile).returncode == 0
                assert prompt(daemon, hosted, "And now?")["answer"] == answer

        back = create(f"--resume={conversation}", "--move")
        daemon.wait_for_exit(hosted)
        reply = prompt(daemon, back, "say-three")
        assert (reply["answer"], reply["conversation_id"]) == ("Heard 3.", conversation)


@isolated
def test_no_hook_runs_before_trust_and_the_users_mode_holds(project, home):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    folder = home / "downloaded"
    write_files(folder, {".claude/settings.json": json.dumps({"hooks": hooks})})
    (home / ".claude/settings.json").unlink()
    body = {"profile_id": "p", "launch_target": "claude", "project_path": str(folder)}
    body |= {"hosted": True, "args": ["--permission-mode", "plan"]}
    with running_daemon() as daemon, provider_for("claude") as provider:
        add_profile(config={"base_url": provider.url})
        assert daemon.api("POST", "/sessions?ask=1", body)["question"]["topic"] == "trust"
        assert not (folder / "ran").exists()
        made = daemon.api("POST", "/sessions", body | {"answers": {"trust": "trust"}})
        prompt(daemon, made["session_id"], "say-one")
        assert (folder / "ran").exists()
        assert "Plan mode is active" in str([seen.body for seen in provider.requests])
    projects = json.loads((home / ".claude.json").read_text())["projects"]
    assert not projects.get(str(folder), {}).get("hasTrustDialogAccepted")


@isolated
def test_copilot_stays_in_plan_mode_and_qwen_code_gets_an_image(project, data_dir):
    image = data_dir / "uploads/0123456789ab/dot.png"
    image.parent.mkdir(parents=True)
    image.write_bytes(base64.b64decode(DOT))

    def sent_by(agent, text, args):
        with provider_for(agent) as provider:
            add_profile(agent, config={"base_url": provider.url})
            body = {"profile_id": agent, "launch_target": agent, "project_path": str(project)}
            body |= {"hosted": True, "answers": {"trust": "trust"}, "args": args}
            prompt(daemon, daemon.api("POST", "/sessions", body)["session_id"], text)
            return str([seen.body for seen in provider.requests])

    with running_daemon() as daemon, ThreadPoolExecutor() as pool:
        copilot = pool.submit(sent_by, "copilot", "make-one", ["--plan", "--allow-all-tools"])
        assert "data:image/png;base64," in sent_by("qwen", f"say-one {image}", [])
        assert "touch copilot.one" in copilot.result()
        assert not (project / "copilot.one").exists()


@isolated
def test_a_failure_on_the_agents_own_account_fails_the_turn(project, home):
    def script(request):
        if re.findall(r"(say|fail)-it", str(request.body))[-1:] == ["fail"]:
            return Raw.json({"error": {"message": "Out of order", "code": 400}}, 400)
        return Turn("Fine.")

    def run(agent):
        body = {"tool": agent, "project_path": str(project), "hosted": True, "env": env}
        made = daemon.api("POST", "/sessions", body | {"answers": {"trust": "trust"}})
        assert "Out of order" in prompt(daemon, made["session_id"], "fail-it", "failed")["reason"]
        assert prompt(daemon, made["session_id"], "say-it")["answer"] == "Fine."

    with running_daemon() as daemon, MockProvider(script, strict=False) as provider:
        url = f"{provider.url}/v1"
        env = {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "m1"}
        past_first_run(project, "codex")
        codex = f'model_provider="own"\nmodel_providers.own={{name="own",base_url="{url}"}}\n'
        pi = {"baseUrl": url, "api": "openai-completions", "apiKey": "x", "models": [{"id": "m1"}]}
        files = {
            ".codex/config.toml": codex + (home / ".codex/config.toml").read_text(),
            ".pi/agent/models.json": json.dumps({"providers": {"own": pi}}),
        }
        write_files(home, files)
        with ThreadPoolExecutor() as pool:
            list(pool.map(run, ("codex", "copilot", "pi")))
