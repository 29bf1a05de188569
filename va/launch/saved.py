"""Opening a launch profile of the user's own. va-launch reads it, so this loads no schema."""

import os

from va.core.paths import data_dir, user_path
from va.launch.launcher import Launcher


def launch_saved(name: str | None, path: str, flags: list[str]) -> int:
    """Hand this process over to va-launch."""
    launcher = Launcher(os.environ)
    if "--dry-run" not in flags and any((data_dir() / "desktop-overlays").glob("*.json")):
        from va.core.registry import find_agent
        from va.launch.prep import restore_app
        from va.launch.profile import find_profile, load_profile

        # A desktop app is on a provider, and a saved launch of it uses the app's own account.
        launch_profile = load_profile(user_path(path) if name is None else find_profile(name))
        if (agent := find_agent(launch_profile.agent)).desktop_app:
            launcher.check(launch_profile)
            restore_app(agent)
    source = f"--profile-path={path}" if name is None else f"--profile={name}"
    return launcher.become([source, *flags])
