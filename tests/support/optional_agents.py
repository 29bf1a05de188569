"""Cases for the agents that CI lacks, skipped before a namespace and a daemon are made for them."""

import pytest

from tests.support.agent_clis import AGENTS


def if_installed(programs, *parameters):
    """A case for `parametrize`. `programs` are names with spaces between, and its first value."""
    lacking = [name for name in programs.split() if not (AGENTS / "bin" / name).exists()]
    reason = f"{', '.join(lacking)} is not installed; run .ci/install/agents.sh --all"
    return pytest.param(
        programs, *parameters, marks=pytest.mark.skipif(bool(lacking), reason=reason)
    )
