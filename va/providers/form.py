"""What a user fills in to add or edit a profile, at the command line or in the page."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, Field, ValidationError

from va.core.errors import VaError
from va.core.settings import Section
from va.core.text import first_free
from va.protocol.models import DIRECT
from va.providers.catalog import CatalogEndpoint, Provider, provider_or_custom
from va.providers.editing import dump, public_view, with_secrets
from va.providers.profile import (
    API_TYPES,
    BaseUrl,
    HeaderValue,
    Line,
    Price,
    Profile,
    ProfileId,
)
from va.providers.store import load_profile, profile_exists

_NAMES = {
    "id": "name",
    "url": "base URL",
    "api_key": "API key",
    "models": "model",
    "fallbacks": "name of a fallback",
}


class FormModel(Section):
    """A model, and what the user says of it. What is left out stays as it is."""

    id: Line = Field(min_length=1)
    context_window: int | None = Field(default=None, ge=0)  # 0 removes it
    price: Price | None = None
    remove_price: bool = False


class ProfileForm(Section):
    """A field that is left out keeps its value, or has its default in a new profile."""

    model_config = ConfigDict(extra="forbid")

    id: ProfileId | None = None
    label: Line | None = None
    provider: Line | None = None
    endpoint: Line | None = None
    api_types: list[str] | None = None
    url: BaseUrl | None = None
    api_key: HeaderValue | None = Field(default=None, repr=False)
    models: list[FormModel] | None = None  # the first is the default
    reasoning_effort: Line | None = None
    text_only: bool | None = None
    use_proxy: bool | None = None
    fallbacks: list[ProfileId] | None = None

    @classmethod
    def read(cls, fields: object) -> Self:
        """Like `parse`, but an error names the field as the user knows it."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)] or ["form"]
        name = "price" if "price" in path else path[0] if path[-1] == "id" else path[-1]
        what = re.sub(r"^(Value error,|Input|String) ", "", problem["msg"])
        if problem["type"] in ("extra_forbidden", "missing"):
            what = "is missing" if problem["type"] == "missing" else "is not a field of a profile"
        raise VaError(f"the {_NAMES.get(name, name.replace('_', ' '))} {what}")


def new_profile(form: ProfileForm) -> dict[str, Any]:
    """The file of a new profile. Without an id in the form, this blocks on the disk."""
    provider = provider_or_custom((form.provider or "custom").lower())
    # One URL is not expected to speak every dialect that its provider does.
    offered = list(_endpoint(provider, form.endpoint).urls)[: 1 if form.url else None]
    profile_id = form.id or _free_id(form.label or "", provider)
    raw = {
        "id": profile_id,
        "label": provider.label if form.id in (None, provider.id) else profile_id,
        "provider": provider.id,
        "auth_mode": "api_key",
    }
    return _filled(raw, {name: {} for name in form.api_types or offered}, form)


def edited_profile(view: Mapping[str, Any], form: ProfileForm) -> dict[str, Any]:
    """`view` with the form's changes. Its secrets stay hidden, for `update_profile` to keep."""
    profile = Profile.parse(view, "the profile")
    if form.id not in (None, profile.id) or form.provider not in (None, profile.provider):
        raise VaError("a profile keeps its id and its provider; add another profile instead")
    old = {name: dump(profile.api_config(name)) for name in profile.enabled_api_types()}
    like_first = next(iter(old.values()))
    kept = {str(name): config for name, config in old.items()}
    configs = {name: kept.get(name, like_first) for name in form.api_types or kept}
    return _filled(dump(profile), configs, form)


def unsaved_profile(form: ProfileForm, editing: str | None) -> Profile:
    """What the form would store, to ask its provider for models. Blocks on the disk."""
    if editing is None:
        return Profile.parse(new_profile(form), "the form")
    edited = edited_profile(public_view(load_profile(editing)), form)
    return Profile.parse(with_secrets(editing, edited, "the form"), "the form")


def _filled(
    raw: dict[str, Any], configs: Mapping[str, dict[str, Any]], form: ProfileForm
) -> dict[str, Any]:
    provider = provider_or_custom(raw["provider"])
    enabled = {name: _config(provider, name, config, form) for name, config in configs.items()}
    disabled = {name: old | {"enabled": False} for name, old in raw.get("api_configs", {}).items()}
    prices = dict(raw.get("prices", {}))
    for model in form.models or ():
        if model.price:
            prices[model.id] = dump(model.price)
        elif model.remove_price:
            prices.pop(model.id, None)
    if form.api_key == "" and provider.needs_key:
        raise VaError(f"{provider.label} needs an API key")
    return raw | _given(
        label=form.label or None,
        api_types=list(enabled),
        api_configs=disabled | enabled,
        use_settings_proxy=form.use_proxy,
        credentials=None if form.api_key is None else {"api_key": form.api_key},
        fallbacks=None if form.fallbacks is None else list(dict.fromkeys(form.fallbacks)),
        prices=prices if prices or "prices" in raw else None,
    )


def _config(
    provider: Provider, api_type: str, old: dict[str, Any], form: ProfileForm
) -> dict[str, Any]:
    if api_type not in API_TYPES:
        raise VaError(f"unknown API type {api_type!r}; the types are {', '.join(API_TYPES)}")
    config = old | _given(
        enabled=True,
        endpoint_id=form.endpoint,
        base_url=form.url,
        reasoning_effort=form.reasoning_effort,
    )
    if form.endpoint:
        _endpoint(provider, form.endpoint)
    known = provider.endpoint(api_type, config.get("endpoint_id", ""))
    if not config.get("base_url") and not (known and known.urls[api_type]):
        raise VaError(f"va knows no {api_type} address for {provider.id}; give its base URL")
    if form.text_only is not None:
        media = dict.fromkeys(("image_input", "file_input"), not form.text_only)
        config["capabilities"] = old.get("capabilities", {}) | media
    if form.models is not None:
        if not form.models:
            raise VaError("a profile needs at least one model")
        listed = {model["id"]: model for model in old.get("models", [])}
        models = {each.id: _model(listed.get(each.id, {}), each) for each in form.models}
        hidden = [
            m for m in listed.values() if not m.get("enabled", True) and m["id"] not in models
        ]
        config |= {"model": form.models[0].id, "models": [*models.values(), *hidden]}
    return config


def _model(old: dict[str, Any], model: FormModel) -> dict[str, Any]:
    entry = old | _given(id=model.id, context_window=model.context_window)
    entry.pop("enabled", None)
    if model.context_window == 0:
        del entry["context_window"]
    return entry


def _given(**fields: object) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _endpoint(provider: Provider, endpoint_id: str | None) -> CatalogEndpoint:
    for endpoint in provider.endpoints:
        if not endpoint_id or endpoint_id in endpoint.ids:
            return endpoint
    known = ", ".join(name for endpoint in provider.endpoints for name in endpoint.ids) or "none"
    raise VaError(f"{provider.id} has no endpoint {endpoint_id!r}; its named ones: {known}")


def _free_id(label: str, provider: Provider) -> str:
    """A label may be in any script, and an id may not, so two labels can give the same stem."""
    stem = "-".join(re.findall(r"[a-z0-9_]+", label.lower()))[:56] or provider.id
    return first_free(stem, lambda name: name == DIRECT or profile_exists(name))
