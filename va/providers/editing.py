"""A profile without its secrets, and saving one that was edited in that form."""

from typing import Any, cast

from pydantic import BaseModel

from va.core.errors import VaError
from va.core.redaction import HIDDEN
from va.protocol.providers import ProfileView
from va.providers.profile import Profile
from va.providers.store import load_profile, read_profile_file, save_profile

_Place = tuple[dict[str, Any], str]


def public_view(profile: Profile) -> ProfileView:
    view = dump(profile)
    for holder, key in _secret_places(view).values():
        if holder[key]:
            holder[key] = (
                f"{holder[key].partition('?')[0]}?{HIDDEN}" if key == "base_url" else HIDDEN
            )
    return cast(ProfileView, view)


def update_profile(profile_id: str, raw: object, source: object) -> Profile:
    """Replace a profile. A secret that is left hidden, and a key left out, stay as they are."""
    return save_profile(with_secrets(profile_id, raw, source), source, replace=True)


def with_secrets(profile_id: str, raw: object, source: object) -> dict[str, Any]:
    """`raw`, completed from the stored profile."""
    stored, profile = read_profile_file(profile_id), load_profile(profile_id)
    old = _secret_places(dump(profile))
    new = dump(Profile.parse(raw, source))
    if new["id"] != profile_id:
        raise VaError(f"{source}: id is {new['id']!r}, but the profile is {profile_id!r}")
    for name, (holder, key) in _secret_places(new).items():
        if holder[key].endswith(HIDDEN):
            if name not in old:
                raise VaError(f"{source}: {name} is {HIDDEN}, but no value is stored for it")
            secret = old[name][0][old[name][1]]
            if key == "base_url":
                secret = secret.partition("?")[2]
            holder[key] = holder[key].removesuffix(HIDDEN) + secret
    new["credentials"] = (stored.get("credentials") or {}) | new.get("credentials", {})
    _carry_unknown_keys(profile, stored, new)
    return new


def _carry_unknown_keys(parsed: object, stored: Any, new: Any) -> None:
    """Copy the keys that va does not know from `stored` to `new`, since VibeAround may need them.

    `parsed` is `stored` after validation.
    """
    if stored is None or new is None:
        return
    if isinstance(parsed, BaseModel):
        unknown = dict(stored)
        for name, field in type(parsed).model_fields.items():
            key = field.alias or name
            was = unknown.pop(key, unknown.pop(name, None))
            _carry_unknown_keys(getattr(parsed, name), was, new.get(key))
        new.update(unknown)
    elif isinstance(parsed, dict):
        for key, item in parsed.items():
            _carry_unknown_keys(item, stored.get(key), new.get(key))
    elif isinstance(parsed, list):
        by_name = {_name_of(item): item for item in new if isinstance(item, dict)}
        for item, was in zip(parsed, stored, strict=True):
            if isinstance(item, BaseModel):
                _carry_unknown_keys(item, was, by_name.get(_name_of(dump(item))))


def _name_of(item: dict[str, Any]) -> object:
    """What identifies a model, a header or a model's alias in its list."""
    return item.get("id") or item.get("name") or item.get("upstreamModel")


def dump(part: BaseModel) -> dict[str, Any]:
    return part.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _secret_places(view: dict[str, Any]) -> dict[str, _Place]:
    """Where a secret may be, by name: the key, any header's value, and a URL's query."""
    places: dict[str, _Place] = {"credentials.api_key": (view.get("credentials", {}), "api_key")}
    for section in ("overrides", "api_configs"):
        for api_type, config in view.get(section, {}).items():
            if "?" in config.get("base_url", ""):
                places[f"{section}.{api_type}.base_url"] = (config, "base_url")
            for header in config.get("headers", []):
                name = f"{section}.{api_type}.headers.{header['name']}"
                while name in places:
                    name += "+"
                places[name] = (header, "value")
    for agent, connection in view.get("connections", {}).items():
        for api_type, choice in connection.get("bridge", {}).items():
            for name in choice.get("headers", {}):
                places[f"connections.{agent}.{api_type}.headers.{name}"] = (choice["headers"], name)
    return {name: (holder, key) for name, (holder, key) in places.items() if key in holder}
