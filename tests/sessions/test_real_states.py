"""Each real agent through a whole day's states. test_state_rules.py has their other size."""

import json
import threading

import pytest

from tests.support.agent_clis import ASKS_FIRST, SHELL_TOOLS, isolated, use_agent
from tests.support.daemon import eventually, running_daemon
from tests.support.launching import write_files
from tests.support.mock_providers import Call, MockProvider, Raw, Turn
from tests.support.providers import add_profile

SETTINGS = ASKS_FIRST | {
    ".claude.json": json.dumps({"hasSeenAutoDefaultNudge": True}),
    "project/.pi/settings.json": "{}",
}
INTERRUPT = {"opencode": ["\x1b", "\x1b"], "copilot": ["\x03"]}


class User:
    def __init__(self, daemon, session):
        self.daemon, self.session, self.path = daemon, session, f"/sessions/{session}"

    def until(self, check):
        def look():
            info = self.daemon.session(self.session)
            return check(info) and info

        return eventually(look, self.explain, timeout=60)

    def reach(self, *states):
        return self.until(lambda info: info["agent_state"] in states)

    def explain(self):
        facts = self.daemon.api("GET", f"{self.path}/explain")
        return facts.pop("screen") + f"\n{facts}"

    def prompt(self, text):
        """By hand, so that va learns of the turn from the agent alone."""
        self.daemon.type(self.session, f"\x1b[200~{text}\x1b[201~")
        self.daemon.wait_for_text(self.session, text)
        threading.Event().wait(0.4)  # an Enter that follows at once counts as pasted
        self.daemon.type(self.session, "\r")

    def answer(self, question, number):
        body = {"question_id": question["id"], "option": number}
        self.daemon.api("POST", f"{self.path}/answer", body)

    def get_past_first_run(self):
        asked = []
        while question := self.reach("blocked", "idle")["agent_question"]:
            asked.append(question["text"])
            labels = [option["label"] for option in question["options"]]
            if labels[:1] == ["No, exit"]:
                self.answer(question, 2)
            else:
                self.daemon.type(self.session, "\r")
            self.until(lambda info: (info["agent_question"] or {}).get("text") != asked[-1])
        return asked


@isolated
@pytest.mark.parametrize(
    ("agent", "cols"),
    [
        ("claude", 45),
        ("codex", 80),
        ("gemini", 45),
        ("qwen", 80),
        ("opencode", 45),
        ("pi", 80),
        ("copilot", 45),
    ],
)
def test_states_of_a_real_agent(agent, cols, home, monkeypatch):
    use_agent(agent, monkeypatch)
    write_files(home, SETTINGS)
    shell, argument = SHELL_TOOLS[agent]
    command = {argument: "touch made.txt"}
    if agent == "codex":
        command |= {"sandbox_permissions": "require_escalated", "justification": "To make it"}
    go_on, quote = threading.Event(), ["Trust this folder?"]

    def script(request):
        said = json.dumps(request.body)
        if shell not in request.tools or "make-it" not in said:
            return Turn("{}")
        if "then-fail" in said:
            return Raw.json({"error": {"message": "Out of order", "code": 400}}, 400)
        if "then-retry" in said:
            return Raw.json({"error": {"message": "Busy", "code": 500}}, 500)
        if request.results:
            return Turn(f"It asked:\n\n```\n{quote[-1]}\n```", piece=200)
        go_on.wait(60)
        return Turn(calls=[Call(shell, command)])

    with running_daemon() as daemon, MockProvider(script, strict=False) as provider:
        add_profile(config={"base_url": provider.url})
        body = {"profile_id": "p", "launch_target": agent, "cols": cols, "rows": 24}
        created = daemon.api("POST", "/sessions", body | {"project_path": str(home / "project")})
        assert created["agent_state"] == "starting"
        user = User(daemon, created["session_id"])
        asked = user.get_past_first_run()
        assert agent in ("qwen", "opencode") or "trust" in asked[-1].lower()

        user.prompt("make-it")
        user.reach("working")
        go_on.set()
        if agent != "pi":  # which asks for no permission
            info = user.until(lambda info: (info["agent_question"] or {}).get("options"))
            question = info["agent_question"]
            assert "touch made.txt" in question["text"]
            quote.append("\n".join(daemon.text(user.session).split("\n")[-14:]))
            daemon.type(user.session, "\x1b[C" if agent == "opencode" else "\x1b[B")
            moved = user.until(lambda info: info["agent_question"]["options"][1]["selected"])
            assert moved["agent_state_since"] == info["agent_state_since"]
            user.answer(question, 1)
        user.reach("done")
        assert (home / "project/made.txt").exists()
        assert daemon.api("POST", f"{user.path}/seen")["agent_state"] == "idle"

        user.prompt("then-retry")
        retrying = user.until(lambda info: "500" in (info["agent_state_reason"] or ""))
        assert retrying["agent_state"] == "working"
        for key in INTERRUPT.get(agent, ["\x1b"]):
            daemon.type(user.session, key)
            threading.Event().wait(0.3)  # two at once would be one key
        assert user.reach("idle", "done", "failed")["agent_state_reason"] == "Interrupted"

        user.prompt("then-fail")
        failed = user.reach("failed", "done")
        assert failed["agent_state"] == "failed", user.explain()
        assert "Out of order" in failed["agent_state_reason"], user.explain()

        daemon.type(user.session, "\x15")
        user.prompt("/exit" if agent in ("claude", "opencode", "copilot") else "/quit")
        assert user.until(lambda info: info["activity"] == "exited")["agent_state"] is None
