"""The daemon's replies have exactly the fields that their types, and so the page's, declare."""

import subprocess
import sys

from va.bridge.call_log import CallLog, CallRecord
from va.bridge.translate.model import Usage
from va.protocol import providers, restore
from va.providers.catalog import all_providers
from va.sessions.saved import SavedSession


def test_replies_that_are_dumped_from_other_classes_have_the_declared_fields():
    log, provider = CallLog(), all_providers()["deepseek"].model_dump()
    log.add(CallRecord("anthropic", "generate", tokens=Usage()))
    [call] = log.recent(1)
    for kind, reply in (
        (providers.ProviderInfo, provider),
        (providers.ProviderEndpointInfo, provider["endpoints"][0]),
        (providers.BridgeCallInfo, call),
        (providers.TokenCounts, call["tokens"]),
    ):
        assert set(reply) == kind.__required_keys__
    # This reply picks its fields from the saved session, which has some more for va's own use.
    picked = restore.UnstartedSession.__required_keys__
    assert picked - SavedSession.model_fields.keys() == {"why_unstarted"}


def test_the_protocol_and_the_client_load_no_pydantic():
    code = "import sys, va.client.discovery, va.client.viewer; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
