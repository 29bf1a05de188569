"""The replies about provider profiles, and about the bridge's calls and their cost."""

from typing import Literal, NotRequired, TypedDict

WHOLE_WINDOW_HEADER = "x-va-whole-window"  # fail if the server would cut an agent's prompts
NO_FALLBACK_HEADER = "x-va-no-fallback"  # keeps a bridge call on its own profile

UsageGrouping = Literal["day", "session", "project", "profile", "model"]


class CapabilitiesView(TypedDict, total=False):
    """What a model can take."""

    image_input: bool
    file_input: bool
    web_search: bool


class HeaderView(TypedDict, total=False):
    """An extra HTTP header, with its value hidden."""

    name: str
    value: str
    enabled: bool
    locked: bool


class ModelView(TypedDict):
    """A model that a profile lists."""

    id: str
    label: NotRequired[str]
    enabled: NotRequired[bool]
    context_window: NotRequired[int]
    capabilities: NotRequired[CapabilitiesView]


class OverrideView(TypedDict, total=False):
    """The older form of one API type's settings."""

    endpoint_id: str
    base_url: str
    model: str
    reasoning_effort: str
    capabilities: CapabilitiesView


class ApiConfigView(OverrideView, total=False):
    """The endpoint, headers and models of one API type."""

    enabled: bool
    append_v1_path: bool
    headers: list[HeaderView]
    models: list[ModelView]


class ModelAliasView(TypedDict, total=False):
    """A provider's model, and the id that the agent sees for it."""

    upstreamModel: str
    fakeModelId: str
    capabilities: CapabilitiesView


class BridgeChoiceView(TypedDict, total=False):
    """How the bridge serves one agent in one of its dialects."""

    enabled: bool
    targetApiType: str
    upstreamModel: str
    fakeModelId: str
    models: list[ModelAliasView]
    headers: dict[str, str]


class ConnectionView(TypedDict, total=False):
    """How one agent uses a profile."""

    selectedApiType: str
    bridge: dict[str, BridgeChoiceView]


class PriceView(TypedDict):
    """US dollars for a million tokens."""

    input: float
    output: float
    cache_read: NotRequired[float]
    cache_write: NotRequired[float]


class ProfileView(TypedDict):
    """A provider profile's file without its secrets. It has only the fields that the file sets."""

    id: str
    label: str
    provider: str
    auth_mode: str
    api_types: NotRequired[list[str]]
    credentials: NotRequired[dict[str, str]]
    overrides: NotRequired[dict[str, OverrideView]]
    api_configs: NotRequired[dict[str, ApiConfigView]]
    use_settings_proxy: NotRequired[bool]
    provider_settings: NotRequired[dict[str, dict[str, bool]]]
    connections: NotRequired[dict[str, ConnectionView]]
    fallbacks: NotRequired[list[str]]
    prices: NotRequired[dict[str, PriceView]]


class OfferedModel(TypedDict):
    """A model that a provider lists."""

    id: str
    context_window: int | None


class RestingProfile(TypedDict):
    """A profile whose fallbacks are tried first, since it failed with `status`."""

    id: str
    status: int
    seconds_left: int
    standing_in: str | None


class SwitchedLaunch(TypedDict):
    """The profile that serves a launch from its next call, and the model that does by default."""

    launch_id: str
    agent: str
    profile_id: str
    profile_label: str
    model: str


class NativeLaunchInfo(TypedDict):
    """An agent on a provider profile that runs outside the daemon."""

    launch_id: str
    agent: str
    workspace: str | None
    profile_id: str
    model: str | None


class UsageRow(TypedDict):
    """Totals of some calls. `cost` is in US dollars, and leaves out the `unpriced` calls."""

    key: str | None
    label: str
    calls: int
    failed: int
    input: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int
    cost: float | None
    unpriced: int


class UsageReport(TypedDict):
    """The calls since a time, grouped. Agents on their own account are not counted."""

    since: float
    by: UsageGrouping
    kept_days: int
    rows: list[UsageRow]
    total: UsageRow


class LaunchTarget(TypedDict):
    """An agent that a provider profile can serve, and how."""

    id: str
    label: str
    api_type: str
    bridge_target_api_type: str | None
    model: str


class ProfileSummary(TypedDict):
    """A provider profile. `problem` says why an agent is missing from its targets."""

    id: str
    label: str
    provider: str
    api_types: list[str]
    launch_targets: list[LaunchTarget]
    models: list[str]
    fallbacks: list[str]
    problem: str | None


class RemovedProfile(TypedDict):
    """The provider profile that was removed."""

    id: str


class ProbeResult(TypedDict):
    """The test of one API type. `detail` is the model's answer, or what went wrong."""

    api_type: str
    ok: bool
    seconds: float
    detail: str
    passed: list[str]


class ProviderEndpointInfo(TypedDict):
    """One region or plan of a provider. `urls` is by API type."""

    ids: list[str]
    urls: dict[str, str]


class ProviderInfo(TypedDict):
    """A provider in the catalog."""

    id: str
    label: str
    needs_key: bool
    capabilities: dict[str, bool | None]
    endpoints: list[ProviderEndpointInfo]


class TokenCounts(TypedDict):
    """The tokens of one model call."""

    input: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int


class BridgeCallInfo(TypedDict):
    """An entry of the bridge's log."""

    client: str
    action: str
    started_at: float
    launch_id: str | None
    agent: str | None
    profile: str | None
    upstream: str | None
    model: str | None
    upstream_model: str | None
    state: Literal["running", "done", "failed", "cancelled"]
    status: int | None
    first_byte_ms: int | None
    total_ms: int | None
    tokens: TokenCounts | None
    stands_in_for: str | None
