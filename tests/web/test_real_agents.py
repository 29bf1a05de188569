"""Claude Code and Codex in a tab, on a mock provider."""

import json

import pytest

from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon
from tests.support.mock_providers import MockProvider, Turn
from tests.support.providers import PROVIDER_KEY, add_profile

PROMPTS = {"claude": "❯", "codex": "›"}


@isolated
@pytest.mark.parametrize("name", PROMPTS)
def test_shift_enter_is_one_newline(name, home, monkeypatch, new_dashboard):
    use_agent(name, monkeypatch)
    project = home / "project"
    past_first_run(project, name)
    answer = MockProvider(lambda _: Turn("Both lines came."), key=PROVIDER_KEY)
    with answer as provider, running_daemon() as daemon:
        add_profile(config={"base_url": provider.url})
        wanted = {"profile_id": "p", "launch_target": name, "project_path": str(project)}
        session = daemon.api("POST", "/sessions", wanted)["session_id"]
        web = new_dashboard().open(daemon, session)
        web.wait_for(PROMPTS[name])
        eventually(lambda: daemon.session(session)["activity"] != "working")
        web.page.reload()  # the keyboard's mode now comes from a snapshot
        web.wait_for(PROMPTS[name])
        for text, key in (("first line", "Shift+Enter"), ("second line", "Enter")):
            web.page.keyboard.type(text, delay=20)
            web.wait_for(text)
            web.page.wait_for_timeout(500)  # an Enter right behind other keys counts as pasted
            assert provider.requests == []
            web.page.keyboard.press(key)
        web.wait_for("Both lines came.")
        assert any(
            "first line\\nsecond line" in json.dumps(seen.body) for seen in provider.requests
        )
