"""Real agents, in mid-turn, live through a restart and a kill of the daemon."""

import threading

import pytest

from tests.launch.test_real_agents import add
from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.mock_providers import MockProvider, Raw, Turn
from tests.support.mock_providers.replies import events, frames
from tests.support.providers import PROVIDER_KEY
from va.providers.keys import list_uses

ANSWER = "The turn has lived through both."


@isolated
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_turn_lives_through_a_restart_and_a_kill(name, home, monkeypatch):
    use_agent(name, monkeypatch)
    project = home / "project"
    past_first_run(project, name)
    finish, streams = threading.Event(), []

    def slowly(request):
        if not (request.tools and request.stream):
            return Turn("A title")
        streams.append(request)
        chunks = list(frames(request.dialect, events(request.dialect, Turn(ANSWER))))
        return Raw([*chunks[:3], finish, *chunks[3:]])

    with MockProvider(slowly, key=PROVIDER_KEY) as provider, running_daemon() as daemon:
        add("p", provider)
        created = va("session", "create", name, "--provider=p", "--", "Take your time", cwd=project)
        session = created.stdout.strip()
        pid = daemon.session(session)["pid"]
        for disturb in (daemon.replace, daemon.crash):
            eventually(lambda: streams, lambda: daemon.text(session))
            eventually(lambda: daemon.session(session)["agent_state"] == "working")
            streams.clear()
            disturb()
            assert daemon.session(session)["agent_state"] == "working"
        finish.set()
        daemon.wait_for_text(session, ANSWER)
        eventually(lambda: daemon.session(session)["agent_state"] in ("done", "idle"))
        assert daemon.session(session)["pid"] == pid
        daemon.api("DELETE", f"/sessions/{session}")
        eventually(lambda: not list_uses())  # the third daemon takes back the first one's key
