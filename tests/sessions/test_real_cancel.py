"""The real agents that need more than an Esc to be ready for the next prompt."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.sessions.test_real_hosted import prompt
from tests.support.agent_clis import SHELL_TOOLS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.mock_providers import MockProvider, Turn
from tests.support.providers import add_profile

AGENTS = ("opencode", "qwen", "claude")


def cancel_and_go_on(agent, daemon, project):
    asked, cancelled = threading.Event(), threading.Event()

    def script(request):
        if SHELL_TOOLS[agent][0] in request.tools and not cancelled.is_set():
            asked.set()
            cancelled.wait(90)
        return Turn("Fine.")

    with MockProvider(script, strict=False) as provider:
        add_profile(agent, config={"base_url": provider.url})
        body = {"profile_id": agent, "launch_target": agent, "project_path": str(project)}
        session = daemon.api("POST", "/sessions", body)["session_id"]
        try:
            given = va("session", "prompt", session, "Think hard", timeout=90)
            assert asked.wait(60), (given.stderr, daemon.text(session))
            eventually(lambda: daemon.session(session)["agent_state"] == "working")
            told = va("session", "cancel", session)
            assert told.stdout == "Interrupted\n", (told.stderr, daemon.text(session))
        finally:
            cancelled.set()
        assert prompt(daemon, session, "Be quick")["answer"] == "Fine."


@isolated
def test_a_cancelled_agent_takes_the_next_prompt(home, monkeypatch):
    for agent in AGENTS:
        use_agent(agent, monkeypatch)
    past_first_run(home / "p", "claude")
    with running_daemon() as daemon, ThreadPoolExecutor() as pool:
        for run in [pool.submit(cancel_and_go_on, each, daemon, home / "p") for each in AGENTS]:
            run.result()
