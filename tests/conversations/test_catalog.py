import contextlib
import hashlib
import json
import os
import random
import sqlite3
import subprocess
import time

import pytest

from tests.support.conversations import AGENTS, Sample
from tests.support.daemon import VA, va
from tests.support.launching import Recorder, tree, write_files
from tests.support.mutation import mutated
from tests.support.providers import add_profile
from va.conversations import catalog
from va.conversations import log as launch_log
from va.conversations.listing import Query, list_conversations
from va.conversations.origin import Origin, origin_of
from va.core.errors import VaError
from va.core.registry import find_agent


def listed(field="session_id", **query):
    return [each[field] for each in list_conversations(os.environ, Query(**query), ())]


@pytest.fixture
def project(home):
    path = home / "Q3 it's my.app_项目2"
    path.mkdir()
    return path


def test_all_stores_make_one_list_and_stay_untouched(project, home):
    samples = [
        Sample(agent, project, f"Fix\n {agent}", at=1000 + n) for n, agent in enumerate(AGENTS)
    ]
    before = tree(home)
    found = list_conversations(os.environ, Query(), ())
    assert [(c["agent_id"], c["session_id"], c["title"], c["updated_at"]) for c in found] == [
        (each.agent, each.id, f"Fix {each.agent}", each.at) for each in reversed(samples)
    ]
    assert {each["workspace"] for each in found} == {str(project)}
    assert tree(home) == before


def test_filters_and_pages(project, home):
    (home / "link").symlink_to(project)
    here = [Sample("claude", project, f"Straße {n}", at=1000 - n).id for n in range(120)]
    other = Sample("pi", home, "other", at=1).id
    assert listed() == here[:25]
    assert listed(limit=0) == here[:1]
    assert listed(limit=500) == here[:100]
    assert listed(offset=119) == [here[-1], other]
    assert listed(offset=119, workspace_paths=[f"{home}/link/"]) == here[-1:]
    assert listed(agent_ids=["pi-agent", "kiro"]) == [other]
    assert listed(query="STRASSE  119 项目", agent_ids=["claude-desktop"])[-1] == here[-1]
    with pytest.raises(VaError, match="must be absolute"):
        listed(workspace_paths=["here"])


@pytest.mark.parametrize(
    ("agent", "variable", "folder"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude"),
        ("codex", "CODEX_HOME", ".codex"),
        ("gemini", "GEMINI_CLI_HOME", ""),
        ("qwen-code", "QWEN_HOME", ".qwen"),
        ("qwen-code", "QWEN_RUNTIME_DIR", ".qwen"),
        ("opencode", "XDG_DATA_HOME", ".local/share"),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent"),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions"),
        ("cursor", "CURSOR_DATA_DIR", ".cursor"),
    ],
)
def test_a_home_variable_moves_the_store(agent, variable, folder, project, home, monkeypatch):
    Sample(agent, project)
    moved = Sample(agent, project, home=home / "[else] where?")
    assert variable in find_agent(agent).home_variables
    for root in (home, "~"):
        monkeypatch.setenv(variable, f"{root}/[else] where?/{folder}")
        assert listed() == [moved.id]


@pytest.mark.parametrize(
    ("agent", "record"),
    [
        ("claude", lambda name: {"type": "custom-title", "customTitle": name}),
        ("claude", lambda name: {"type": "ai-title", "aiTitle": name}),
        ("gemini", lambda name: {"$set": {"summary": name}}),
        ("qwen-code", lambda name: {"type": "system", "systemPayload": {"customTitle": name}}),
        ("pi", lambda name: {"type": "session_info", "name": name}),
    ],
)
def test_the_latest_name_is_the_title(agent, record, project):
    sample = Sample(agent, project)
    sample.append(record("first"), {"filler": "x" * 200_000})
    assert listed("title") == ["first"]
    sample.append(record("second"), {"quoted": json.dumps(record("not this"))})
    assert listed("title") == ["second"]


def test_a_title_is_one_short_line_of_text(project):
    for n, prompt in enumerate(["\x1b[1;31ma\x1b[2J\ud800b", "界" * 100, ""]):
        last = Sample("claude", project, prompt, at=100 - n)
    assert listed("title") == ["a[2Jb", "界" * 71 + "…", f"{project.name} {last.id[:8]}"]


@pytest.mark.parametrize("agent", AGENTS)
def test_a_long_prompt_gives_its_start_as_the_title(agent, project):
    Sample(agent, project, "word " * 1000)
    assert listed("title") == [("word " * 15)[:71] + "…"]


def test_codex_has_a_database_names_and_an_archive(project, home):
    indexed, named = Sample("codex", project, at=30), Sample("codex", project, at=20)
    write_files(
        home, {".codex/session_index.jsonl": f'{{"id":"{named.id}","thread_name":"N"}}\n{{"i'}
    )
    with contextlib.closing(sqlite3.connect(home / ".codex/state_5.sqlite")) as database, database:
        database.execute("CREATE TABLE threads (id, title, cwd, updated_at, archived)")
        rows = [(indexed.id, "From the table", str(project), 40, 0), ("old", "A", "/", 10, 1)]
        database.executemany("INSERT INTO threads VALUES (?, ?, ?, ?, ?)", rows)
    assert listed("title") == ["From the table", "N"]
    assert va("launch", "unarchive", "--agent", "codex", "old").returncode == 0
    assert listed("title") == ["From the table", "N", "A"]


def test_an_old_gemini_chat_is_found_by_its_workspaces_hash(project, home):
    digest = hashlib.sha256(str(project).encode()).hexdigest()
    chat = {"sessionId": "abc", "messages": [{"type": "user", "content": "old"}]}
    write_files(
        home, {f".gemini/tmp/{digest}/chats/session-1-abc.json": json.dumps(chat, indent=2)}
    )
    assert listed("title", workspace_paths=[str(project)]) == ["old"]
    write_files(home, {".gemini/projects.json": json.dumps({"projects": {str(project): "slug"}})})
    assert listed("workspace") == [str(project)]


@pytest.mark.parametrize("agent", sorted(set(AGENTS) - {"opencode"}))
def test_bad_files_are_skipped(agent, project):
    good = Sample(agent, project)
    with good.path.open("a") as file:
        file.write('{"type": "user", "half')
    for content in (b"", good.path.read_bytes()[:20], b"\xff\0" * 99, b'["user","cwd",' * 99_999):
        Sample(agent, project).path.write_bytes(content)
    for replace in (os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)):
        path = Sample(agent, project).path
        path.unlink()
        replace(path)
    with Sample(agent, project).path.open("wb") as file:
        file.truncate(50 << 30)
    Sample(agent, project, id="--yolo")
    assert listed() == [good.id]


def test_a_field_of_any_type_fails_nothing(project):
    chance = random.Random(6)

    def spoil(value):
        if chance.random() < 0.1:
            return chance.choice([None, 1e999, True, [], [[]], {}, {"a": 1}, "", "\0", "user"])
        if isinstance(value, dict):
            return {key: spoil(item) for key, item in value.items()}
        return list(map(spoil, value)) if isinstance(value, list) else value

    for agent in sorted(set(AGENTS) - {"opencode"}) * 60:
        path = Sample(agent, project).path
        records = map(json.loads, path.read_text().splitlines())
        path.write_text("".join(json.dumps(spoil(record)) + "\n" for record in records))
    workspaces = [each for n in range(4) for each in listed("workspace", limit=100, offset=100 * n)]
    assert len(workspaces) > 100
    assert set(workspaces) == {str(project)}


def test_damaged_bytes_fail_nothing(project):
    chance = random.Random(7)
    for agent in sorted(set(AGENTS) - {"opencode"}) * 50:
        path = Sample(agent, project).path
        path.write_bytes(mutated(path.read_bytes(), chance))
    titles = [each for n in range(3) for each in listed("title", limit=100, offset=100 * n)]
    assert len(titles) > 100
    assert all(title.isprintable() for title in titles)


def test_a_huge_first_prompt_still_leaves_the_conversation_listed(project):
    sample = Sample("claude", project, "x" * (5 << 20))
    assert listed() == [sample.id]


def test_a_locked_or_damaged_database_fails_nothing(project):
    kept, first = Sample("pi", project, at=1), Sample("opencode", project)
    Sample("opencode", project, parent=first.id)
    with contextlib.closing(sqlite3.connect(first.path)) as database:
        database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; DELETE FROM part")
        result = va("launch", "sessions", "--json")
        assert [each["session_id"] for each in json.loads(result.stdout)] == [kept.id]
    assert listed() == [first.id, kept.id]
    first.path.write_bytes(b"not a database" * 100)
    assert listed() == [first.id, kept.id]  # as it was last read


def test_a_limit_over_100_gives_a_full_page_and_says_so(project):
    for _ in range(101):
        Sample("claude", project)
    result = va("launch", "sessions", "--limit", 500, "--json")
    assert (len(json.loads(result.stdout)), "--offset shows more" in result.stderr) == (100, True)


def test_the_commands_list_and_archive(project, data_dir):
    sample = Sample("claude", project, "Fix the form")
    assert "Fix the form" in va("launch", "sessions", "-a", "claude", "--workspace", project).stdout
    assert va("launch", "archive", "--agent", "claude", sample.id).returncode == 0
    assert va("launch", "sessions").stdout == "No conversations\n"
    assert "[archived] Fix" in va("launch", "sessions", "claude", "--archived").stdout
    assert "claude has no session 'x'" in va("launch", "archive", "-a", "claude", "x").stderr
    assert va("launch", "unarchive", "--agent", "claude", sample.id).returncode == 0
    assert listed() == [sample.id]
    write_files(data_dir, {"conversations/archive.json": '{"version": 2}'})
    assert "reads version 1, not 2" in va("launch", "archive", "-a", "claude", sample.id).stderr


def origin(agent, id, provider):
    return origin_of(os.environ, find_agent(agent), id, Origin(None, provider), os.getcwd())


def test_a_native_launch_resumes_where_it_ran_on_its_provider(project, home, daemon, monkeypatch):
    claude = Recorder(home / "bin" / "claude")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    add_profile()

    def launch(*flags):
        result = va("launch", "claude", "--terminal=current", *flags, cwd=home)
        assert result.returncode == 0, result.stderr
        return claude.seen()

    argv = launch("--provider=p", f"--workspace={project}")["argv"]
    sample = Sample("claude", project, id=argv[argv.index("--session-id") + 1])
    assert listed("profile_id") == ["p"]
    seen = launch("--resume", sample.id)
    assert (seen["cwd"], seen["env"]["VIBEAROUND_PROFILE_ID"]) == (str(project), "p")
    assert "--session-id" not in seen["argv"] + launch("--provider=p", "--", "-c")["argv"]

    preference = {"agents": {"claude": {"profile_id": "p"}}}
    write_files(home, {".vibearound/agents.json": json.dumps(preference)})
    assert launch()["env"]["VIBEAROUND_PROFILE_ID"] == "p"
    by_hand = Sample("claude", project)
    assert "VIBEAROUND_PROFILE_ID" not in launch("--resume", by_hand.id)["env"]
    by_hand.path.unlink()  # the log still knows it
    assert "VIBEAROUND_PROFILE_ID" not in launch("--resume", by_hand.id)["env"]

    va("profile", "remove", "p")
    assert "'p', which is gone" in va("launch", "claude", "--resume", sample.id).stderr
    assert "VIBEAROUND_PROFILE_ID" not in launch("--resume", sample.id, "--provider=direct")["env"]
    assert listed("profile_id") == ["direct"]


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "pi"])
def test_a_conversation_has_the_provider_of_the_launch_that_was_running(
    agent, project, home, daemon, monkeypatch
):
    stub = Recorder(home / "bin" / agent, "input()")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    for name in ("a", "b"):
        add_profile(name)
        command = [VA, "launch", agent, "--terminal=current", f"--provider={name}"]
        with subprocess.Popen(command, cwd=project, stdin=subprocess.PIPE) as launch:
            stub.seen()
            Sample(agent, project, provider="vibearound")  # as after /clear or /new
            time.sleep(0.02)  # file times are coarse
            launch.communicate(b"\n")
    Sample(agent, project, provider="vibearound")
    assert listed("profile_id") == [None, "b", "a"]
    monkeypatch.setattr(launch_log, "SETTLED_SECONDS", -1)
    launch_log.record_native_ends()
    assert not any((launch_log.records_directory() / "running").iterdir())
    assert listed("profile_id") == [None, "b", "a"]


@pytest.mark.parametrize(("began", "asked"), [("openai", "p"), ("vibearound", "direct")])
def test_codex_cannot_move_between_a_profile_and_its_own_account(began, asked, project):
    sample = Sample("codex", project, provider=began)
    with pytest.raises(VaError, match="Codex resumes it only there"):
        origin("codex", sample.id, asked)


def test_a_name_is_left_to_the_agent(project):
    Sample("claude", project)
    assert origin("claude", "its name", None) == (None, None)


def test_a_provider_is_not_guessed(project, data_dir):
    for name in ("a", "b"):
        started = time.time() - 5
        launch_log.record_start(
            launch_log.LaunchRecord(name, "opencode", str(project), name, started, True, {})
        )
        with (data_dir / "conversations/launches.jsonl").open("a") as file:
            file.write('\n[]\n{"version": 2, "id": "a", "ended": 1.0}\n{"version": 1, "id": "cu')
    sample = Sample("opencode", project, provider="vibearound")
    with pytest.raises(VaError, match="cannot tell which"):
        origin("opencode", sample.id, None)
    assert origin("opencode", sample.id, "b") == (str(project), "b")


@pytest.mark.parametrize("agent", AGENTS)
def test_a_conversation_is_found_by_its_id_whatever_that_holds(agent, project):
    for id in ("0b1f6c1e-7d0a-4c55-9d53-3f2f6a1c9e10", "a[b]*c.d-e"):
        Sample(agent, project), Sample(agent, project, id=id)
        assert catalog.find(os.environ, agent, id).id == id
    assert not any(catalog.find(os.environ, agent, id) for id in ("*", "../\0/*", "\\1"))
