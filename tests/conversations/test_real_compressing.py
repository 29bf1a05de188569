"""A conversation that the real Gemini CLI has compressed still reads as it was said."""

import json

from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.mock_providers import MockProvider, Turn
from tests.support.providers import add_profile


def reply_to(request):
    is_summary = "state_snapshot" in json.dumps(request.body) and not request.tools
    return Turn("<state_snapshot>So far.</state_snapshot>" if is_summary else "Yes.")


@isolated
def test_gemini_clis_turns_are_said_once_after_it_compresses_them(home, monkeypatch):
    use_agent("gemini", monkeypatch)
    past_first_run(project := home / "p", "gemini")
    # It refuses to compress unless the summary is the shorter.
    prompts = ["one " + "word " * 4000 + "end", "two", "three"]
    with MockProvider(reply_to, strict=False) as mock:
        add_profile(config={"base_url": mock.url})
        with running_daemon() as daemon:
            created = va("session", "create", "gemini", "--provider=p", f"--cwd={project}")
            session = created.stdout.strip()
            for prompt in prompts:
                if prompt == "three":
                    va("session", "send", session, "--enter", "/compress")
                    eventually(
                        lambda: "history compressed" in daemon.text(session),
                        lambda: daemon.text(session),
                        timeout=40,
                    )
                result = va("session", "prompt", session, "--wait", input=prompt, timeout=90)
                assert (result.stdout, result.returncode) == ("Yes.\n", 0), result.stderr
            parts = daemon.api("GET", f"/sessions/{session}/conversation")["parts"]
    assert [part["text"].strip() for part in parts] == [
        text for prompt in prompts for text in (prompt, "Yes.")
    ]
