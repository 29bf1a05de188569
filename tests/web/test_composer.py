"""Writing to an agent, and reading its conversation."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.browser import PHONE
from tests.support.daemon import running_daemon
from tests.support.fake_agent import install_fake_agent
from tests.support.launching import write_files
from tests.support.mock_providers import MockProvider
from tests.support.mock_providers.script import Call, tool_loop
from tests.support.providers import PROVIDER_KEY, add_profile
from tests.web.test_input import held_uploads
from tests.web.test_transfer import DROP

ANSWER = """## Plan
Use **bold** &amp; `a<b`, as [the docs](https://docs.test/a) say, not [this](javascript:alert(1)).

![chart](https://elsewhere.test/c.png) <img src="https://elsewhere.test/i.png">

- [x] read
- [ ] write

| File | Lines |
|---|--:|
| cart.py | 12 |

```python
def total(items):
    return sum(item.price for item in items)  # before tax, and a line that is rather long
```
"""


@pytest.fixture
def agent(daemon):
    install_fake_agent()
    session = daemon.create(tool="claude")
    daemon.api("GET", f"/sessions/{session}?wait=idle", timeout=30)
    return session


def entries(web, kind):
    return web.page.locator(f".entry.{kind}")


def send(web, text):
    web.field("Prompt").fill(text)
    web.button("Send").click()


def test_a_phone_writes_reads_and_answers_and_leaves_the_grid(web, new_dashboard, daemon, agent):
    web.open(daemon, agent).wait_for("❯")
    expect(web.field("Prompt")).to_be_hidden()
    columns = web.terminal("terminal.cols")
    phone = new_dashboard(**PHONE).open(daemon, agent)
    phone.shows("Nothing has been said yet")
    phone.field("Prompt").press_sequentially("one\ntwo")
    phone.page.reload()
    expect(phone.field("Prompt")).to_have_value("one\ntwo")
    phone.button("Send").tap()
    expect(entries(phone, "text")).to_have_text("You said: onetwo")

    send(phone, "ASK")
    phone.shows("Do you want to proceed?")
    send(phone, "too soon")
    phone.shows("Not sent: the agent is asking a question")
    expect(phone.field("Prompt")).to_have_value("too soon")
    assert phone.serious_violations() == []
    phone.button("Yes").tap()
    expect(entries(phone, "text").last).to_have_text("You said: ASK")
    expect(phone.button("Yes")).to_be_hidden()

    send(phone, "SLOW")
    expect(phone.button("Stop the agent")).to_be_visible()
    expect(entries(phone, "prompt").last).to_have_text("SLOW")
    expect(phone.button("Do not send")).to_be_hidden()
    send(phone, "never mind")
    phone.shows("Waits for the agent")
    phone.button("Do not send").tap()
    expect(phone.field("Prompt")).to_have_value("never mind")
    phone.button("Stop the agent").tap()
    expect(entries(phone, "text").last).to_have_text("You said: SLOW")
    assert daemon.session(agent)["cols"] == columns

    phone.button("Conversation").tap()
    phone.field("Prompt").fill("by the key bar")
    phone.button("Enter").tap()
    phone.button("Conversation").tap()
    expect(entries(phone, "prompt")).to_have_text(["one\ntwo", "ASK", "SLOW", "by the key bar"])


def test_a_prompt_waits_for_its_attachment(web, daemon, agent):
    uploads = held_uploads(web)
    web.open(daemon, agent).button("Conversation").click()
    for name, end in [("lost.png", "abort"), ("photo.png", "continue_")]:
        web.field("Prompt").evaluate(DROP, [name, 3000])
        web.field("Prompt").fill("describe")
        web.page.keyboard.press("Enter")
        web.shows("Waits for the upload")
        web.until(lambda: uploads)
        getattr(uploads.pop(), end)()
        if end == "abort":
            web.shows("lost.png was not uploaded")
            expect(web.field("Prompt")).to_have_value("describe")
    expect(entries(web, "prompt")).to_contain_text(["/photo.png"])
    expect(entries(web, "prompt")).to_contain_text("describe /")


def test_an_upload_outlasts_a_new_run_of_its_session(web, daemon, agent):
    uploads = held_uploads(web)
    web.open(daemon, agent).button("Conversation").click()
    web.field("Prompt").evaluate(DROP, ["photo.png", 3000])
    web.until(lambda: uploads)
    daemon.type(agent, "QUIT\r")
    web.button("Restart").click()
    expect(web.button("Conversation")).to_have_attribute("aria-pressed", "false")
    web.button("Conversation").click()
    send(web, "describe")
    uploads.pop().continue_()
    expect(entries(web, "prompt")).to_contain_text(["/photo.png"])


def test_a_prompt_waits_with_no_view_and_no_connection(web, daemon, agent):
    asked = []
    web.page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    daemon.api("POST", f"/sessions/{agent}/prompt", {"text": "SLOW"})
    web.open(daemon, agent).button("Conversation").click()
    expect(web.button("Stop the agent")).to_be_visible()
    send(web, "and then")
    web.shows("Waits for the agent")
    web.button("Close view (the session keeps running)").click()
    web.shows("No terminal is open")
    assert "prompt" not in asked  # six of them would use up the browser's connections
    daemon.replace()
    daemon.type(agent, "x")
    web.until(lambda: "prompt" in asked)
    web.tabs.click()
    web.button("Conversation").click()
    expect(entries(web, "prompt")).to_have_text(["SLOW", "and then"])
    expect(web.field("Prompt")).to_have_value("")


def test_a_conversation_is_formatted_loads_nothing_and_is_searched(web, daemon, agent, home):
    daemon.api("POST", f"/sessions/{agent}/prompt", {"text": "the first words", "wait": True})
    call = {"type": "tool_use", "id": "c", "name": "Bash", "input": {"command": "ls -l"}}
    result = {"type": "tool_result", "tool_use_id": "c", "content": "a needle (1)"}
    records = [
        *[{"type": "padding", "text": "x" * 100_000}] * 25,
        {"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "Hm."}]}},
        {"type": "assistant", "message": {"content": [call]}},
        {"type": "user", "message": {"content": [result]}},
        {"type": "assistant", "message": {"content": [{"type": "text", "text": ANSWER}]}},
    ]
    [store] = home.glob(".claude/projects/*/*.jsonl")
    with store.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    web.open(daemon, agent).wait_for("❯")
    web.page.keyboard.press("Control+Shift+F")
    web.field("Find").fill("first words")
    web.shows("Not on screen")
    web.button("Find in the conversation").click()
    web.shows("2 of 2")
    web.button("Previous match").click()
    expect(entries(web, "prompt.found")).to_have_text("the first words")

    answer = entries(web, "text").last
    expect(answer).to_contain_text("Use bold & a<b")
    expect(answer).to_contain_text('<img src="https://elsewhere.test/i.png">')
    expect(answer.locator("img")).to_have_count(0)
    expect(answer.locator("a")).to_have_text(["the docs", "Image: chart"])
    expect(answer.locator(".hljs-keyword").first).to_have_text("def")
    expect(entries(web, "reasoning")).to_have_text("Reasoning")
    expect(entries(web, "tool_call")).to_have_text("Bashls -l")
    web.field("Find in conversation").fill("NEEDLE (")
    web.shows("a needle (1)")
    assert web.serious_violations() == []


def test_a_long_conversation_is_drawn_only_around_the_reader(web, daemon, agent, home):
    def say(*numbers):
        with store.open("a") as file:
            for number in numbers:
                message = {"content": [{"type": "text", "text": f"Part {number}."}]}
                print(json.dumps({"type": "assistant", "message": message}), file=file)
                print(json.dumps({"type": "padding", "text": "x" * 3000}), file=file)

    def shows(first, last):
        expect(said.first).to_have_text(f"Part {first}.")
        expect(said.last).to_have_text(f"Part {last}.")
        expect(said).to_have_count(last - first + 1)

    daemon.api("POST", f"/sessions/{agent}/prompt", {"text": "hello"})
    daemon.api("GET", f"/sessions/{agent}?wait=done")
    [store], said = home.glob(".claude/projects/*/*.jsonl"), entries(web, "text")
    say(*range(2000))
    web.open(daemon, agent).button("Conversation").click()
    shows(1700, 1999)
    for first in (1400, 1100):  # the second is in an earlier stretch
        web.button("Show earlier").click()
        shows(first, 1999)
        expect(web.page.get_by_text(f"Part {first + 300}.")).to_be_in_viewport()

    web.page.locator(".said").press("Control+Shift+F")
    web.field("Find in conversation").fill("Part 200.")
    expect(entries(web, "found")).to_be_in_viewport()
    shows(50, 349)
    web.button("Show later").click()
    shows(50, 649)
    web.button("Latest").click()
    shows(1700, 1999)
    say(2000)
    daemon.api("PATCH", f"/sessions/{agent}", {"name": "changed"})
    shows(1700, 2000)
    expect(said.last).to_be_in_viewport()


@isolated
def test_claude_code_from_a_phone(home, monkeypatch, new_dashboard):
    use_agent("claude", monkeypatch)
    project = home / "project"
    project.mkdir()
    past_first_run(project, "claude", offers_auto_mode=True)
    settings = {"enabledMcpjsonServers": ["vibearound"], "permissions": {"defaultMode": "default"}}
    write_files(home, {".claude/settings.json": json.dumps(settings)})
    script = tool_loop(Call("Bash", {"command": "touch made"}), ANSWER, "It needs a file.")
    with MockProvider(script, key=PROVIDER_KEY) as mock, running_daemon() as daemon:
        add_profile(config={"base_url": mock.url})
        wanted = {"profile_id": "p", "launch_target": "claude", "project_path": str(project)}
        session = daemon.api("POST", "/sessions", wanted)["session_id"]
        phone = new_dashboard(**PHONE).open(daemon, session)
        choices = phone.page.locator(".question fieldset button")
        expect(choices).to_have_text(
            ["Yes, set auto mode as my default permission mode", "No, keep manual mode"]
        )
        choices.last.tap()
        expect(choices.last).to_be_hidden()
        send(phone, "Plan the change\nto the cart")
        phone.button("Yes").tap()
        expect(entries(phone, "text").locator("h3")).to_have_text("Plan")
        expect(entries(phone, "prompt")).to_have_text("Plan the change\nto the cart")
        expect(entries(phone, "tool_call")).to_contain_text("touch made")
        assert (project / "made").exists()


def test_a_rewound_turn_leaves_the_conversation(web, daemon, agent, home):
    for text in ("kept", "regretted"):
        daemon.api("POST", f"/sessions/{agent}/prompt", {"text": text, "wait": True})
    web.open(daemon, agent).button("Conversation").click()
    expect(entries(web, "prompt")).to_have_text(["kept", "regretted"])
    [store] = home.glob(".claude/projects/*/*.jsonl")
    store.write_text("".join(store.read_text().splitlines(keepends=True)[:2]))
    daemon.api("POST", f"/sessions/{agent}/prompt", {"text": "a better and longer one"})
    expect(entries(web, "prompt")).to_have_text(["kept", "a better and longer one"])
