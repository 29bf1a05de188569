"""What va takes for trust in a folder, and the mode that a hosted agent goes on in."""

import json

import pytest

from tests.support.launching import write_files
from va.agents import adapter_of
from va.core.errors import VaError
from va.core.registry import find_agent
from va.protocol.questions import Question
from va.sessions.hosted.trust import require_trust

CLAUDE = '{"projects": {"@": {"hasTrustDialogAccepted": true}}}'
CODEX = 'projects."@".trust_level = "trusted"\n'


def is_trusted(agent, folder, home, answers=None):
    try:
        require_trust(find_agent(agent), folder, {"HOME": str(home)}, answers or {})
    except Question:
        return False
    return True


@pytest.mark.parametrize(
    ("agent", "name", "text", "trusted"),
    [
        ("claude", ".claude.json", CLAUDE, ["p", "p/src"]),
        ("claude", ".claude.json", CLAUDE.replace("true", "false"), []),
        ("claude", ".claude.json", CLAUDE[:-1], []),
        ("codex", ".codex/config.toml", CODEX, ["p", "p/src"]),
        (
            "gemini",
            ".gemini/trustedFolders.json",
            '{"@/src": "TRUST_PARENT", "@/clone": "DO_NOT_TRUST"}',
            ["p", "p/src"],
        ),
        ("qwen-code", ".qwen/trustedFolders.json", '{"@/src": "TRUST_FOLDER"}', ["p/src"]),
        ("copilot", ".copilot/config.json", '{"trustedFolders": ["@/clone"]}', ["p/clone"]),
    ],
)
def test_an_agents_own_records_count(home, agent, name, text, trusted):
    write_files(home, {"p/.git/HEAD": "", "p/clone/.git/HEAD": "", "p/src/a": "", "other/a": ""})
    write_files(home, {name: text.replace("@", str(home.resolve() / "p"))})
    folders = ["p", "p/src", "p/clone", "other"]
    assert [each for each in folders if is_trusted(agent, home / each, home)] == trusted


def test_an_answer_holds_for_that_folder_alone(home):
    write_files(home, {"p/below/a": ""})
    assert not is_trusted("claude", home / "p", home, {"trust": "no"})
    assert is_trusted("claude", home / "p", home, {"trust": "trust"})
    assert is_trusted("opencode", home / "p", home)
    assert not is_trusted("claude", home / "p/below", home)
    assert not (home / ".claude.json").exists()


@pytest.mark.parametrize(
    ("own", "args", "started", "wanted"),
    [
        (None, [], "auto", "auto"),
        (None, [], "bypassPermissions", "default"),
        ("auto", [], "acceptEdits", "default"),
        ("plan", [], "acceptEdits", "plan"),
        ("acceptEdits", [], "acceptEdits", "acceptEdits"),
        (None, ["--permission-mode", "plan"], "default", "plan"),
        (None, ["--permission-mode=manual"], "auto", "default"),
    ],
)
def test_claude_codes_adapter_loosens_no_mode(home, own, args, started, wanted):
    write_files(home, {".claude/settings.json": json.dumps({"permissions": {"defaultMode": own}})})
    assert adapter_of("claude").hosted_mode({"HOME": str(home)}, args, started) == wanted


UNTRUSTED = CODEX.replace('"trusted"', '"untrusted"')


@pytest.mark.parametrize(
    ("agent", "files", "refused"),
    [
        ("codex", {".codex/config.toml": UNTRUSTED}, ["p", "p/src", "worktree"]),
        ("codex", {".codex/config.toml": CODEX + UNTRUSTED.replace("@", "@/src")}, ["p/src"]),
        (
            "codex",
            {".codex/config.toml": 'approval_policy = "untrusted"'},
            ["p", "p/src", "worktree"],
        ),
        ("pi", {"p/.pi/extensions/ask.js": ""}, ["p"]),
        ("pi", {"p/.pi/extensions/ask.js": "", ".pi/agent/trust.json": '{"@": true}'}, []),
    ],
)
def test_an_agent_that_would_ask_less_than_in_a_terminal_is_not_hosted(home, agent, files, refused):
    project = home.resolve() / "p"
    write_files(home, {"p/.git/HEAD": "", "p/src/a": ""})
    write_files(home, {"worktree/.git": f"gitdir: {project}/.git/worktrees/w\n"})
    write_files(home, {name: text.replace("@", str(project)) for name, text in files.items()})
    for folder in ("p", "p/src", "worktree"):
        if folder in refused:
            with pytest.raises(VaError, match="in a terminal"):
                is_trusted(agent, home / folder, home, {"trust": "trust"})
        else:
            assert is_trusted(agent, home / folder, home, {"trust": "trust"})


@pytest.mark.parametrize(
    ("env", "started", "wanted"),
    [
        ({}, "agent", "read-only"),
        ({}, "permission-profile:mine", "permission-profile:mine"),
        ({"INITIAL_AGENT_MODE": "workspace-write"}, "workspace-write", "workspace-write"),
        ({"INITIAL_AGENT_MODE": "misspelt"}, "agent", "read-only"),
    ],
)
def test_codex_keeps_the_users_permission_profile_or_only_reads(env, started, wanted):
    assert adapter_of("codex").hosted_mode(env, [], started) == wanted


@pytest.mark.parametrize(
    ("own", "args", "plans"),
    [
        (None, [], False),
        (None, ["--plan"], True),
        (None, ["--mode=plan"], True),
        ("plan", [], True),
        ("plan", ["--mode", "interactive"], False),
    ],
)
def test_copilot_keeps_plan_mode(home, own, args, plans):
    write_files(home, {".copilot/settings.json": json.dumps({"defaultMode": own})})
    mode = adapter_of("copilot").hosted_mode({"HOME": str(home)}, args, "agent")
    assert mode.endswith("#plan") == plans
