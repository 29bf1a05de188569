"""Reaching agents from Telegram, against a strict mock of its Bot API."""

import stat

import pytest

from tests.sessions.test_prompting import reach
from tests.support.agent_clis import ASKS_FIRST, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va, with_startup_code
from tests.support.fake_acp import acp_messages, install_fake_acp
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, Turn
from tests.support.mock_telegram import TOKEN, MockTelegram
from tests.support.providers import add_profile
from tests.support.tool_calls import Agent
from tests.support.user_terminal import user_terminal

STALE = "That is no longer open."
TRUSTED = {"trust": "trust"}


@pytest.fixture
def bot():
    install_fake_acp()
    with MockTelegram() as bot:
        yield bot


@pytest.fixture
def unpaced(bot, home):
    """A daemon that need not wait a second between messages."""
    bot.seconds_between_messages = 0
    code = "from va.channels.telegram import Telegram; Telegram.seconds_between_messages = 0"
    with running_daemon(env=with_startup_code(home, code)) as daemon:
        yield daemon


def add(bot, token=TOKEN):
    return va("channel", "add", "telegram", f"--api-url={bot.url}", "--key-stdin", input=token)


def pair(bot, daemon):
    pairing = daemon.api("PUT", "/channels/telegram", {"token": TOKEN, "api_url": bot.url})
    bot.write(f"/start {pairing['code']}")
    bot.expect("Paired")


def prompts(daemon, session):
    parts = daemon.api("GET", f"/sessions/{session}/conversation")["parts"]
    return [part["text"] for part in parts if part["kind"] == "prompt"]


def test_one_user_pairs_and_an_outage_leaks_no_token(bot, daemon, data_dir):
    assert daemon.api("GET", "/channels") == []
    assert "wrong or revoked" in add(bot, "1:wrong").stderr
    assert not (data_dir / "channels").exists()
    said = add(bot).stdout
    code, record = said.splitlines()[0].split()[-1], data_dir / "channels/telegram.json"
    assert "Telegram sees what is sent" in said
    assert {"sessions", "new", "switch", "cancel", "pickup"} < set(bot.commands)
    assert stat.S_IMODE(record.stat().st_mode) == 0o600
    assert code not in record.read_text()

    bot.retry_after = 2
    bot.write("a guess", user=7)
    bot.write(code, user=8, group=True)
    bot.write(code)
    bot.write(code, user=9)
    bot.write("/help", user=9)
    bot.write("/help", group=True)
    bot.expect("Paired")

    bot.go_down()
    eventually(lambda: len(bot.refused_polls) >= 2)
    assert bot.refused_polls[1] - bot.refused_polls[0] >= 1
    daemon.wait_for_text(daemon.sh("echo undisturbed"), "undisturbed")
    (listed,) = daemon.api("GET", "/channels")
    assert (listed["user"], "502" in listed["problem"]) == ("User 1001", True)
    bot.is_down = False
    bot.write("/sessions")
    bot.expect("No agent is running")
    assert len(bot.sent) == 2
    log = (data_dir / "logs/daemon.log").read_text()
    assert "502" in log
    assert "secret_of" not in f"{log}{listed}{said}"
    assert va("channel", "remove", "telegram").returncode == 0
    assert (record.exists(), daemon.api("GET", "/channels")) == (False, [])


def test_an_agent_in_a_terminal_is_heard_and_answered_but_never_its_shell(bot, unpaced, home):
    daemon = unpaced
    pair(bot, daemon)
    session = daemon.create(name="a")
    daemon.type(session, "~/bin/claude\n")
    reach(daemon, session, "idle")
    daemon.api("POST", f"/sessions/{session}/prompt", {"text": "ASK"})
    question = bot.expect("Do you want to proceed?")
    assert question["text"].startswith("a is blocked")
    bot.press(question, "No", user=9)
    bot.press(question, "Yes")
    bot.press(question, "Yes")
    done = bot.expect("You said: ASK")
    eventually(lambda: bot.notes == ["1. Yes", STALE], bot.notes)

    bot.write("*b* <i>_x", reply_to=done)
    bot.expect("You said: *b* <i>_x")
    daemon.api("POST", f"/sessions/{session}/prompt", {"text": "ASK FAIL"})
    question = bot.expect("Do you want to proceed?")
    daemon.type(session, "\r")
    bot.expect("a failed")
    bot.press(question, "Yes")
    eventually(lambda: bot.notes[2:] == [STALE])

    daemon.type(session, "QUIT\r")
    eventually(lambda: b"QUIT\r" in (home / "typed").read_bytes())
    bot.write("touch ran", reply_to=done)
    bot.expect("no agent runs")
    assert "touch ran" not in daemon.text(session, history=True)


def test_commands_run_hosted_agents(bot, unpaced, home):
    daemon = unpaced
    pair(bot, daemon)
    (home / "p").mkdir()
    bot.write(f"/new claude {home / 'p'}")
    question = bot.expect("whether you trust")
    assert daemon.api("GET", "/sessions") == []
    bot.press(question, "Trust this folder")
    bot.expect("Your messages go to")
    (first,) = daemon.api("GET", "/sessions")
    assert first["hosted"]

    bot.write("ASK")
    bot.press(bot.expect("rm x"), "Reject")
    bot.press(bot.expect("rm x"), "Allow")
    bot.expect("\nn y")
    bot.write("SLOW")
    daemon.wait_for_text(first["session_id"], "Half an answer")
    bot.write("/cancel")
    bot.expect("Interrupted")

    conversation = acp_messages("session/prompt")[0]["sessionId"]
    said = Agent(daemon, agent="claude").prepare_handover(cwd=home / "p", session_id=conversation)
    daemon.api("DELETE", f"/sessions/{first['session_id']}")
    bot.write(f"/pickup {said.split()[2]}")
    bot.expect("Your messages go to")
    bot.write("😀" * 2045)  # fits in a message, but its echo does not
    bot.expect("You said: 😀")
    eventually(lambda: "".join(bot.texts()).count("😀") == 2045)
    assert acp_messages("session/load")[-1]["sessionId"] == conversation


def test_a_message_reaches_the_agent_that_was_meant_and_reaches_it_whole(bot, unpaced):
    daemon = unpaced
    pair(bot, daemon)
    _, b = (daemon.create(tool="claude", name=n, hosted=True, answers=TRUSTED) for n in "ab")
    bot.write("/switch a")
    bot.expect("Your messages go to a")
    daemon.api("POST", f"/sessions/{b}/prompt", {"text": "ASK"})
    first = bot.expect("rm x")
    bot.write("Why?", reply_to=first)
    bot.expect("Not sent: b is asking")
    bot.press(bot.expect("rm x"), "Allow")
    second = bot.expect("rm x")
    bot.press(first, "Allow", is_old=True)  # too old for a note
    bot.expect(STALE)
    assert first["is_edited"]
    bot.press(second, "Reject")
    bot.expect("\ny n")

    parts = "x" * 4000, "y" * 3000, "and fix it"  # as an app splits a long paste
    for part in parts:
        bot.write(part)
    bot.expect("and fix it")
    assert prompts(daemon, b) == ["ASK", "\n".join(parts)]

    bot.write("/switch nobody")
    bot.write("for nobody")
    bot.expect("no agent is chosen")
    assert len(acp_messages("session/prompt")) == 2


def test_no_message_runs_twice_and_one_that_waited_asks_first(bot, daemon):
    bot.confirms = False
    pair(bot, daemon)
    session = daemon.create(tool="claude", name="a")
    reach(daemon, session, "idle")
    bot.write("/sessions")
    bot.press(bot.expect("a: idle"), "a")
    bot.write("SLOW")
    reach(daemon, session, "working")
    bot.write("next")
    bot.expect("a is busy")
    daemon.replace()
    held = bot.expect("has waited while va restarted")
    assert held["text"].endswith("next")
    with user_terminal("session", "attach", session) as terminal:  # seen here, but asked there
        eventually(lambda: daemon.session(session)["viewers"])
        terminal.type(b" ")
        bot.expect("You said: SLOW", timeout=15)

    bot.write("late", age=3600)
    bot.press(bot.expect("has waited for 60 minutes"), "Drop it")
    bot.press(held, "Send it")
    bot.expect("You said: next")
    assert prompts(daemon, session) == ["SLOW", "next"]


def test_a_subagent_that_has_reported_is_no_news(bot, daemon, home):
    pair(bot, daemon)
    git(home, "init", "p")
    git(home / "p", "commit", "--allow-empty", "-m", "First")
    parent = Agent(daemon, agent="claude", cwd=home / "p")
    tasks = [{"name": name, "task": "SLOW"} for name in ("good", "stuck")]
    good, stuck = parent.initialize_subagents(agents=tasks)["agents"]
    for each in (good, stuck):
        session = each["session_id"]
        reach(daemon, session, "working")
        if each is good:
            caller = {"terminal_session_id": session, "cwd": each["worktree"]}
            Agent(daemon, agent="claude", **caller).report_to_parent(summary="Done")
        daemon.type(session, " ")
        reach(daemon, session, "done")
    assert bot.expect("is done")["text"].startswith("stuck")
    assert len(bot.sent) == 2


@isolated
def test_a_question_of_claude_code_is_answered(home, monkeypatch):
    use_agent("claude", monkeypatch)
    project = home / "p"
    past_first_run(project, "claude")
    write_files(home, ASKS_FIRST)

    def script(request):
        if "Bash" not in request.tools or request.results:
            return Turn("It is made.")
        return Turn("", [Call("Bash", {"command": "touch made"})])

    with (
        MockTelegram() as bot,
        MockProvider(script, strict=False) as provider,
        running_daemon() as daemon,
    ):
        add_profile(config={"base_url": provider.url})
        pair(bot, daemon)
        va("session", "create", "claude", "--provider=p", "--prompt=Make it", cwd=project)
        question = bot.expect("1. Yes", timeout=90)
        assert "touch made" in question["text"]
        assert not (project / "made").exists()
        bot.press(question, "1. Yes")
        bot.expect("It is made.", timeout=60)
        assert (project / "made").exists()
