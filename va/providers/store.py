"""The provider profiles in the data directory. These functions block on the disk."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

from va.core.errors import Conflict, NotFound, VaError
from va.core.files import (
    TEMPORARY_FILES,
    locked,
    parse_json_object,
    read_json_bytes,
    read_json_object,
    remove_abandoned,
    remove_file,
    write_json,
)
from va.core.paths import data_dir
from va.providers.keys import list_uses, revoke_all
from va.providers.profile import Profile, is_profile_id
from va.providers.route import check_servable


def profile_path(profile_id: str) -> Path:
    if not is_profile_id(profile_id):
        raise _unknown(profile_id)
    return data_dir() / "profiles" / f"{profile_id}.json"


def overlays_root() -> Path:
    return data_dir() / "profile-state"


def overlay_directory(profile_id: str) -> Path:
    """Where provider prep puts the files of the profile's launches."""
    return overlays_root() / profile_id


def profile_exists(profile_id: str) -> bool:
    return is_profile_id(profile_id) and profile_path(profile_id).is_file()


def read_profile_file(profile_id: str) -> dict[str, Any]:
    """The file as it is, secrets and unknown keys included."""
    return parse_json_object(profile_content(profile_id), profile_path(profile_id))


def profile_content(profile_id: str) -> bytes:
    content = read_json_bytes(profile_path(profile_id))
    if content is None:
        raise _unknown(profile_id)
    return content


def load_profile(profile_id: str) -> Profile:
    return parse_profile(profile_id, profile_content(profile_id))


def parse_profile(profile_id: str, content: bytes) -> Profile:
    path = profile_path(profile_id)
    profile = Profile.parse(parse_json_object(content, path), path)
    if profile.id != profile_id:
        raise VaError(f"{path}: id is {profile.id!r}, but must match the file's name")
    return profile


def list_profiles() -> tuple[list[Profile], dict[str, str]]:
    """The profiles that load, and what is wrong with each of the others, by its file's name."""
    profiles, problems = [], {}
    for path in sorted((data_dir() / "profiles").glob("[!.]*.json")):
        try:
            if not is_profile_id(path.stem):
                raise VaError(f"{path}: a profile's file is named with a-z, 0-9, _ and -")
            profiles.append(load_profile(path.stem))
        except VaError as error:
            problems[path.stem] = str(error)
    return profiles, problems


def save_profile(raw: object, source: object, *, replace: bool = False) -> Profile:
    """Validate `raw` and store it as it is, so that keys unknown to va are kept."""
    profile = Profile.parse(raw, source)
    check_servable(profile)
    path = profile_path(profile.id)
    with locked(path.with_name(".lock")):
        if path.exists() and not replace:
            raise Conflict(f"the provider profile {profile.id!r} already exists")
        _check_fallbacks(profile)
        write_json(path, raw, mode=0o600)
    return profile


def _check_fallbacks(profile: Profile) -> None:
    for name in profile.fallbacks:
        if name == profile.id:
            raise VaError(f"the profile {name!r} cannot be its own fallback")
        if not profile_exists(name):
            raise VaError(f"there is no provider profile {name!r} to fall back on")


def remove_profile(profile_id: str) -> None:
    """Also removes the keys and fallbacks that name it, which a later namesake would inherit."""
    path = profile_path(profile_id)
    if not profile_exists(profile_id):
        raise _unknown(profile_id)
    revoke_all(lambda launch: launch.serving == profile_id)
    _remove_overlays(profile_id)
    with locked(path.with_name(".lock")):
        for other in path.parent.glob("[!.]*.json"):
            _drop_fallback(other, profile_id)
        remove_file(path)
        remove_abandoned(path.parent, TEMPORARY_FILES, 0)  # a killed write leaves the key in one


def _remove_overlays(profile_id: str) -> None:
    """A launch that was switched to another profile runs on, and keeps its files."""
    directory = overlay_directory(profile_id)
    running = [each.launch_id for each, _ in list_uses() if each.profile_id == profile_id]
    if not running:
        shutil.rmtree(directory, ignore_errors=True)
    for path in directory.glob("*"):
        if not any(launch_id in path.name for launch_id in running):
            with contextlib.suppress(OSError):
                path.unlink()


def _drop_fallback(path: Path, profile_id: str) -> None:
    try:
        raw = read_json_object(path) or {}
    except VaError:  # a broken file is left for its owner to mend
        return
    if isinstance(named := raw.get("fallbacks"), list) and profile_id in named:
        kept = [name for name in named if name != profile_id]
        write_json(path, raw | {"fallbacks": kept}, mode=0o600)


def _unknown(profile_id: str) -> NotFound:
    return NotFound(f"there is no provider profile {profile_id[:80]!r}; `va profiles` lists them")
