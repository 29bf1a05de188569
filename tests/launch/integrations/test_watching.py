"""What the daemon does to projects as they change, and when it ends."""

import json
import shutil
import threading

import pytest

from tests.launch.integrations.test_integrations import SKILL, commit, install, servers
from tests.support.daemon import eventually, va
from tests.support.launching import Recorder, git, tree, write_files
from va.core.registry import find_agent
from va.launch import integrations
from va.launch.integrations.git import Repository
from va.launch.integrations.watcher import _Watch

OWN_CONFIG = '{"mcpServers": {"db": {"command": "true"}}}'


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "repo")
    commit(tmp_path / "repo", {"a": ""})
    return tmp_path / "repo"


@pytest.fixture
def worktree(repo, tmp_path):
    git(repo, "worktree", "add", tmp_path / "other")
    return tmp_path / "other"


def status(checkout):
    return git(checkout, "--no-optional-locks", "status", "--porcelain", "-uall")


def exclusions(repo):
    return (repo / ".git/info/exclude").read_text()


def add_a_server(repo):
    both = {"mcpServers": servers(repo / ".mcp.json") | {"db": {"command": "true"}}}
    (repo / "new").write_text(json.dumps(both))
    (repo / "new").replace(repo / ".mcp.json")


def test_a_file_shows_in_git_once_it_holds_anything_of_the_users(daemon, repo):
    install("claude", repo)
    assert status(repo) == ""
    add_a_server(repo)
    eventually(lambda: status(repo) == "?? .mcp.json\n", "the config to show")
    with (repo / SKILL).open("a") as skill:
        skill.write("Be brief.\n")
    eventually(lambda: SKILL in status(repo), "the skill to show")


@pytest.mark.parametrize("doing", ["tidy_all", "remove_all"])
def test_an_edit_that_is_made_while_git_runs_is_kept_and_shows(repo, monkeypatch, doing):
    install("claude", repo)
    edited = (repo / SKILL).read_text() + "Be brief.\n"
    looks = "exclusion" if doing == "tidy_all" else "tracks"
    look = getattr(Repository, looks)

    def edit_meanwhile(repository, path):
        if path == repo / SKILL and path.exists():
            path.write_text(edited)
        return look(repository, path)

    monkeypatch.setattr(Repository, looks, edit_meanwhile)
    getattr(integrations, doing)()
    assert (repo / SKILL).read_text() == edited
    assert status(repo) == f"?? {SKILL}\n"


def test_a_config_that_is_saved_while_git_runs_is_not_overwritten(repo, monkeypatch):
    write_files(repo, {".gemini/settings.json": "{}"})
    tracks = Repository.tracks

    def save_meanwhile(repository, path):
        write_files(repo, {".gemini/settings.json": OWN_CONFIG})
        return tracks(repository, path)

    monkeypatch.setattr(Repository, "tracks", save_meanwhile)
    assert "has just been edited" in str(install("gemini", repo).warnings)
    assert (repo / ".gemini/settings.json").read_text() == OWN_CONFIG


def test_a_folder_that_is_made_while_the_watch_is_set_is_watched_too(data_dir, monkeypatch):
    changed = threading.Event()
    watch = _Watch(changed.set)
    schedule = watch._observer.schedule

    def too_late(*args, **options):
        (data_dir / "integrations").mkdir(exist_ok=True)
        return schedule(*args, **options)

    monkeypatch.setattr(watch._observer, "schedule", too_late)
    try:
        watch.tidy()
        (data_dir / "integrations/new.json").touch()
        eventually(changed.is_set, "the change to be reported")
    finally:
        watch.stop()


def test_a_file_that_is_deleted_and_written_anew_shows(daemon, repo):
    install("gemini", repo)
    shutil.rmtree(repo / ".gemini")
    write_files(repo, {".gemini/settings.json": "{ // mine\n}"})
    eventually(lambda: status(repo) == "?? .gemini/settings.json\n", "the config to show")


def test_a_project_that_becomes_a_repository_stays_clean(daemon, tmp_path):
    (tmp_path / "new").mkdir()
    install("claude", tmp_path / "new")
    git(tmp_path / "new", "init")
    eventually(lambda: status(tmp_path / "new") == "", "va's files to be hidden")


@pytest.mark.parametrize("by_git", [True, False])
def test_a_worktrees_exclusions_go_with_it(daemon, repo, worktree, data_dir, by_git):
    before = exclusions(repo)
    install("claude", worktree)
    assert exclusions(repo) != before
    git(repo, "worktree", "remove", worktree) if by_git else shutil.rmtree(worktree)
    eventually(lambda: exclusions(repo) == before, lambda: exclusions(repo))
    eventually(lambda: not list(data_dir.glob("integrations/*.json")), "the record to go")


def test_a_file_of_ours_gives_way_to_the_users_in_another_worktree(daemon, repo, tmp_path):
    install("claude", repo)
    git(repo, "worktree", "add", tmp_path / "later")
    write_files(tmp_path / "later", {".mcp.json": OWN_CONFIG})
    eventually(lambda: status(tmp_path / "later") == "?? .mcp.json\n", "the user's file to show")
    assert status(repo) == ""


def test_nothing_is_made_whose_exclusion_would_hide_the_users_file(repo, worktree):
    write_files(repo, {".mcp.json": OWN_CONFIG})
    result = install("claude", worktree)
    assert result.args and not result.warnings
    assert (status(repo), status(worktree)) == ("?? .mcp.json\n", "")


def test_exclusions_that_no_record_knows_of_are_dropped(repo):
    before = exclusions(repo)
    write_files(repo, {".git/info/exclude": f"# Added by va for gone\n/.mcp.json\n{before}"})
    integrations.remove(repo)
    assert exclusions(repo) == before


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_daemons_end_restores_every_project(daemon, repo, tmp_path, ending):
    write_files(tmp_path, {"plain/.mcp.json": OWN_CONFIG})
    projects = repo, tmp_path / "plain"
    before = list(map(tree, projects))
    for project in projects:
        for agent in ("claude", "codex", "gemini"):
            install(agent, project)
    if ending == "stop":
        assert va("stop").returncode == 0
        assert list(map(tree, projects)) == before
    else:
        daemon.process.kill()
        eventually(lambda: not list(repo.glob(".[cm]*")) and not (repo / ".gemini").exists(), "it")
        eventually(lambda: "vibearound" not in (projects[1] / ".mcp.json").read_text(), "the entry")
        eventually(lambda: "Added by va" not in exclusions(repo), "the exclusions to go")


def test_our_entry_comes_out_of_a_file_that_was_committed_with_the_users(repo):
    install("claude", repo)
    add_a_server(repo)
    integrations.tidy_all()
    commit(repo, {})
    assert integrations.remove_all() == []
    assert list(servers(repo / ".mcp.json")) == ["db"]


def test_a_colleagues_committed_entry_is_left_alone(repo):
    theirs = {"command": "python", "args": ["--data-dir", "/theirs", "--installed-for", "claude"]}
    commit(repo, {".mcp.json": json.dumps({"mcpServers": {"vibearound": theirs, "db": {}}})})
    install("claude", repo)
    integrations.remove_all()
    assert status(repo) == ""


@pytest.mark.parametrize("agent", ["claude", "qwen-code", "opencode", "pi"])
def test_a_session_writes_nothing_in_the_project(agent, daemon, repo, home):
    stub, before = Recorder(home / "bin" / find_agent(agent).command[0]), tree(repo)
    request = {"tool": agent, "project_path": str(repo), "env": {"PATH": str(home / "bin")}}
    daemon.api("POST", "/sessions", request)
    seen = stub.seen()
    assert "--extension" in seen["argv"] or "--installed-for" in json.dumps(seen)
    assert tree(repo) == before


def test_no_agents_files_make_pi_ask_for_trust(repo):
    for agent in ("claude", "codex", "gemini", "qwen-code", "opencode", "pi"):
        install(agent, repo)
    assert not (repo / ".pi").exists() and not (repo / ".agents").exists()
