"""The routes for provider profiles. No reply holds a key."""

from collections.abc import Awaitable, Callable, Mapping
from typing import cast

import trio
from quart import Blueprint, request
from trio.to_thread import run_sync

from va.agents.listing import summarize_all
from va.client.endpoint import Endpoint
from va.client.exchange import Cancellation
from va.client.profile_probe import probe
from va.core.settings import Proxy
from va.daemon.lazy import Lazy
from va.protocol.address import local_url
from va.protocol.providers import (
    OfferedModel,
    ProbeResult,
    ProfileSummary,
    ProfileView,
    ProviderInfo,
    RemovedProfile,
)
from va.providers import store
from va.providers.catalog import all_providers
from va.providers.editing import public_view, update_profile
from va.providers.form import ProfileForm, edited_profile, new_profile, unsaved_profile
from va.providers.profile import Profile
from va.server.routes.body import request_json
from va.server.routes.service import caller_grant
from va.server.services import Services

_BODY = "the request body"
_PROBES_AT_ONCE = 16


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("profiles", __name__)
    # A probe's thread waits for the bridge, which needs threads from the default pool itself.
    probes = trio.CapacityLimiter(_PROBES_AT_ONCE)
    model_lister = Lazy(_import_model_lister)

    @routes.get("/profiles")
    async def launchable() -> list[ProfileSummary]:
        return await run_sync(summarize_all)

    @routes.post("/profiles")
    async def add() -> ProfileView:
        form = ProfileForm.read(await request_json())
        return public_view(await run_sync(lambda: store.save_profile(new_profile(form), _BODY)))

    @routes.patch("/profiles/<profile_id>")
    async def edit(profile_id: str) -> ProfileView:
        form = ProfileForm.read(await request_json())
        view = public_view(await run_sync(store.load_profile, profile_id))
        edited = await run_sync(edited_profile, view, form)
        return public_view(await run_sync(update_profile, profile_id, edited, _BODY))

    @routes.post("/provider-models")
    async def models() -> list[OfferedModel]:
        form = ProfileForm.read(await request_json())
        profile = await run_sync(unsaved_profile, form, request.args.get("profile"))
        ask = await model_lister.get()
        environ = await services.login_environment.proxies()
        return await ask(profile, services.settings.current.proxy, environ)

    @routes.get("/provider-catalog")
    async def catalog() -> list[ProviderInfo]:
        providers = (await run_sync(all_providers)).values()
        return [cast(ProviderInfo, provider.model_dump()) for provider in providers]

    @routes.get("/model-profiles")
    async def listing() -> list[ProfileView]:
        return await run_sync(lambda: list(map(public_view, store.list_profiles()[0])))

    @routes.post("/model-profiles")
    async def create() -> ProfileView:
        raw = await request_json()
        return public_view(await run_sync(store.save_profile, raw, _BODY))

    @routes.get("/model-profiles/<profile_id>")
    async def show(profile_id: str) -> ProfileView:
        return public_view(await run_sync(store.load_profile, profile_id))

    @routes.put("/model-profiles/<profile_id>")
    async def update(profile_id: str) -> ProfileView:
        raw = await request_json()
        return public_view(await run_sync(update_profile, profile_id, raw, _BODY))

    @routes.delete("/model-profiles/<profile_id>")
    async def remove(profile_id: str) -> RemovedProfile:
        await run_sync(store.remove_profile, profile_id)
        return {"id": profile_id}

    @routes.post("/model-profiles/<profile_id>/test")
    async def test(profile_id: str) -> list[ProbeResult]:
        profile = await run_sync(store.load_profile, profile_id)
        daemon = Endpoint(local_url(services.port), caller_grant(services).key)
        call = Cancellation()
        try:
            return await run_sync(
                lambda: list(
                    probe(daemon, profile.id, profile.enabled_api_types(), cancellation=call)
                ),
                abandon_on_cancel=True,
                limiter=probes,
            )
        finally:
            call.cancel()

    return routes


def _import_model_lister() -> Callable[
    [Profile, Proxy, Mapping[str, str]], Awaitable[list[OfferedModel]]
]:
    from va.bridge.model_list import offered_models

    return offered_models
