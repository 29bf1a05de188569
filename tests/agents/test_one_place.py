"""An agent is one registry entry and one module: no other source file knows it by name."""

import ast
import re
from typing import get_args

import pytest

from tests.support.programs import ROOT
from tests.support.sources import SOURCES
from va.agents import adapter_of
from va.agents.base import Adapter
from va.core.registry import all_agents
from va.providers.profile import ApiType

# "gemini" is an API type too.
NAMES = {name for agent in all_agents() for name in (agent.id, *agent.aliases)} - {
    *get_args(ApiType)
}
WORDS = NAMES - {"cursor"}  # terminals have one too
MODULES = {ROOT / f"va/agents/{a.module.replace('.', '/')}.py" for a in all_agents() if a.module}
OTHER_SOURCES = set(SOURCES) - MODULES


def names_in(python):
    """Strings that are an agent's name, and identifiers that hold one. Prose may give examples."""
    for node in ast.walk(ast.parse(python)):
        if isinstance(node, ast.Constant) and node.value in NAMES:
            yield node.value
        for field in ("id", "attr", "name", "arg", "module"):
            identifier = getattr(node, field, None) or ""
            if WORDS & {*re.split("[_.]", identifier.lower())}:
                yield identifier


def test_no_python_outside_the_agents_modules_names_an_agent():
    found = {
        str(path.relative_to(ROOT)): names
        for path in OTHER_SOURCES
        if (names := [*names_in(path.read_bytes())])
    }
    assert found == {"va/bridge/translate/passthrough.py": ["claude"]}  # the models, not the agent


def test_the_page_names_no_agent():
    quoted = re.compile(rf"""["'`]({"|".join(NAMES)})["'`]""")
    sources = [*ROOT.glob("resources/web/src/**/*.ts")]
    assert sources
    assert [path for path in sources if quoted.search(path.read_text(encoding="utf-8"))] == []


def test_no_python_outside_the_agents_modules_names_an_agents_variable():
    variables = [name for a in all_agents() for name in (*a.child_variables, *a.home_variables)]
    named = re.compile(rf'"({"|".join(variables)})"')
    texts = {path: path.read_text(encoding="utf-8") for path in OTHER_SOURCES}
    assert [path for path, text in texts.items() if named.search(text)] == []


@pytest.mark.parametrize(
    "code", ['agent.id == "codex"', "def _sent_by_codex(): ...", "from va.agents.pi import render"]
)
def test_the_check_sees_a_named_agent(code):
    assert [*names_in(code)]


@pytest.mark.parametrize("agent", all_agents(), ids=lambda agent: agent.id)
def test_an_agent_has_dialects_exactly_if_it_can_be_put_on_a_provider(agent):
    adapter = adapter_of(agent.id)
    can = adapter.render is not Adapter().render or adapter.app_config is not None
    assert can == bool(agent.dialects)
    assert {*agent.dialects} <= {*get_args(ApiType)}


def test_an_agent_that_only_an_old_record_names_gets_the_defaults():
    assert adapter_of("long-gone") == Adapter()
