"""The launch profile, schema v1: what `va-launch` opens, and where profiles are saved."""

import json
import os
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from va.core.errors import NotFound, VaError
from va.core.files import read_json_object, write_json
from va.core.paths import data_dir
from va.core.schema import Schema, Text

_PROVIDER_FIELDS = {"provider", "auth_mode", "api_types", "api_configs", "credentials"}


class LaunchArgs(Schema):
    """The arguments that a launch profile adds to the agent's command."""

    model_config = ConfigDict(extra="forbid")

    native: list[Text] = Field(default=[], description="Arguments added to the command.")


class LaunchProfile(Schema):
    """What va-launch opens: an agent, in a workspace, in a terminal."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, validate_by_name=True)

    schema_url: str | None = Field(default=None, validation_alias="$schema", exclude=True)
    schema_version: int | None = Field(
        default=1, strict=True, json_schema_extra={"enum": [1, None]}
    )
    agent: Text = Field(description="An agent's id or alias.")
    id: Text | None = None
    profile_id: Text | None = Field(default=None, description="Default: id, then the file's name.")
    launch_target: Text | None = None
    workspace: Text | None = Field(default=None, description="Default: the current directory.")
    conversation_id: Text | None = Field(
        default=None, alias="sessionId", description="The agent's session to resume."
    )
    command: Text | None = Field(
        default=None, description="Replaces the agent's command. Split on spaces, with quotes."
    )
    executable_path: Text | None = Field(default=None, description="The program to run.")
    windows_executable_path: Text | None = Field(
        default=None, description="On Windows, the program to run, or a desktop app's id."
    )
    terminal: Text | None = Field(default=None, description="A terminal id, or `current`.")
    window_label: Text | None = None
    env: dict[Text, Text] = Field(default={}, description="Variables for the agent.")
    args: LaunchArgs = Field(default_factory=LaunchArgs)
    cleanup_paths: list[Text] = Field(default=[], description="Files deleted when the agent ends.")
    macos_app_probe: Text | None = Field(default=None, description="An app to wait for.")
    windows_process_probe: Text | None = Field(default=None, description="A process to wait for.")

    @field_validator("schema_version")
    @classmethod
    def _known_version(cls, version: int | None) -> int | None:
        if version not in (1, None):
            raise ValueError(f"this va reads version 1, not {version}")
        return version

    def to_json(self) -> dict[str, Any]:
        return {"schemaVersion": 1} | self.model_dump(by_alias=True, exclude_defaults=True)


def json_schema() -> str:
    """The text of `resources/launch-profile.schema.json`."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | LaunchProfile.model_json_schema(), indent=2) + "\n"


def load_profile(path: Path) -> LaunchProfile:
    raw = read_json_object(path)
    if raw is None:
        raise NotFound(f"the launch profile {path} does not exist")
    if "agent" not in raw and _PROVIDER_FIELDS & raw.keys():
        raise _provider_mistake(str(path), path.stem)
    # Python's names for the fields are for va's own code; a file has one spelling.
    for name in raw:
        field = LaunchProfile.model_fields.get("conversation_id" if name == "session_id" else name)
        if "_" in name and field:
            raise VaError(f"{path}: {name}: unknown field; did you mean {field.alias}?")
    return LaunchProfile.parse(raw, path)


def profiles_directory() -> Path:
    return data_dir() / "launch" / "profiles"


def profile_path(name: str) -> Path:
    """Where the profile called `name` is saved, whether or not it exists."""
    if not name or ".." in name or set(name) & set("/\\:") or not name.isprintable():
        raise VaError(f"{name!r} is not a profile name; for a file, use --profile-path")
    return profiles_directory() / f"{name.removesuffix('.json')}.json"


def find_profile(name: str) -> Path:
    path = profile_path(name)
    if os.path.exists(path):
        return path
    if os.path.exists(data_dir() / "profiles" / path.name):
        raise _provider_mistake(repr(name), path.stem)
    saved = ", ".join(saved_profiles()) or "none"
    raise NotFound(f"no launch profile {name!r} in {path.parent} (saved: {saved})")


def saved_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(profiles_directory().glob("[!.]*.json"))}


def save_profile(name: str, launch_profile: LaunchProfile) -> Path:
    path = profile_path(name)
    write_json(path, launch_profile.to_json(), mode=0o600)
    return path


def _provider_mistake(subject: str, name: str) -> VaError:
    return VaError(
        f"{subject} is a provider profile, not a launch profile; "
        f"use it with `va launch AGENT --provider {name}`"
    )
