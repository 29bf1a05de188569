"""A hosted session in the page."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.fake_acp import acp_messages, install_fake_acp
from tests.web.test_composer import entries, send
from tests.web.test_transfer import DROP


@pytest.fixture(autouse=True)
def adapter(home):
    """Before the daemon reads the login shell's PATH."""
    install_fake_acp()


def test_a_phone_follows_streamed_text_stops_answers_and_sends_an_image(web, new_dashboard, daemon):
    web.open(daemon).button("New session").click()
    hosted = web.page.get_by_role("checkbox", name="Hosted")
    expect(hosted).to_be_hidden()
    web.page.get_by_role("radio", name="Agent").check()
    hosted.check()
    web.button("Start").click()
    web.button("Trust this folder").click()
    web.wait_for(">")
    [session] = daemon.api("GET", "/sessions")
    assert session["hosted"]
    web.run("typed")
    web.wait_for("You said: typed")

    phone = new_dashboard(**PHONE).open(daemon, session["session_id"])
    send(phone, "SLOW")
    expect(entries(phone, "text")).to_have_text(["You said: typed", "Half an answer"])
    phone.button("Stop the agent").tap()
    web.wait_for("Interrupted")

    send(phone, "ASK")
    phone.shows("command: rm x")
    phone.button("Allow").tap()
    web.wait_for("> Allow")
    daemon.api("GET", f"/sessions/{session['session_id']}?wait=blocked")
    web.run("2")
    expect(entries(phone, "text")).to_have_text(["You said: typed", "y n"])

    phone.field("Prompt").fill("A draft")
    daemon.replace()
    expect(phone.field("Prompt")).to_have_value("A draft")
    web.run("again")
    expect(entries(phone, "text")).to_have_text(["You said: typed", "y n", "You said: again"])

    phone.field("Prompt").evaluate(DROP, ["cat.png", 3000])
    phone.shows("cat.png")
    send(phone, "Look")
    expect(entries(phone, "text").last).to_contain_text("You said: Look")
    assert acp_messages("session/prompt")[-1]["prompt"][1]["mimeType"] == "image/png"

    send(phone, "FAIL")
    expect(phone.page.get_by_role("region", name="Conversation")).to_contain_text(
        "Failed: Out of credit"
    )


def test_a_new_process_of_the_agent_leaves_the_pane_as_it_is(web, daemon):
    session = daemon.create(tool="claude", hosted=True, answers={"trust": "trust"})
    daemon.api("POST", f"/sessions/{session}/prompt", {"text": "CRASH", "wait": True})
    web.open(daemon, session).button("Conversation").click()
    send(web, "again")
    web.wait_for("You said: again")
    daemon.api("PATCH", f"/sessions/{session}", {"name": "listed since"})
    expect(web.tabs).to_contain_text("listed since")
    expect(web.field("Prompt")).to_be_focused()
    expect(entries(web, "text")).to_have_text(["You said: again"])

    web.page.keyboard.type("a draft")
    os.kill(daemon.session(session)["pid"], signal.SIGTERM)
    web.button("Restart").click()
    expect(web.button("Restart")).to_be_hidden()
    daemon.api("POST", f"/sessions/{session}/prompt", {"text": "a new run"})
    web.wait_for("You said: a new run")
    expect(web.field("Prompt")).to_have_value("a draft")
