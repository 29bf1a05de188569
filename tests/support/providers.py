"""Provider profiles for tests."""

import uuid

from va.providers.keys import list_uses, new_key, record_key
from va.providers.store import save_profile

PROVIDER_KEY = "sk-provider-secret"


def add_profile(profile_id="p", api_type="openai-chat", config=None, **fields):
    config = {"enabled": True, "base_url": "http://127.0.0.1:9", "model": "m1"} | (config or {})
    raw = {
        "id": profile_id,
        "label": "My provider",
        "provider": "custom",
        "auth_mode": "api_key",
        "credentials": {"api_key": PROVIDER_KEY},
        "api_configs": {api_type: config},
    }
    return save_profile(raw | fields, "the test's profile", replace=True)


def issue_key(profile_id, agent):
    """The bridge key of a new launch, and that launch."""
    key = new_key()
    return key, record_key(key, str(uuid.uuid4()), profile_id, agent)


def bridge_off(agent, client_type):
    return {agent: {"bridge": {client_type: {"enabled": False}}}}


def list_launches():
    return [launch for launch, _ in list_uses()]
