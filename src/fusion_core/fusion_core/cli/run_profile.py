"""Chooses the profile for a command that runs plugins."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fusion_core.engine.loading.plugin_choice import PluginChoice
from fusion_core.profile.profile import Profile

log = logging.getLogger("fusion")


def choose_profile(
    inputs: Sequence[Path],
    vehicle: str | None,
    added: list[str] | None,
    only: list[str] | None,
    plugin_dir: Path | None,
) -> Profile:
    """Chooses the profile, and logs if it is a bag's and which of that bag's plugins do not run."""
    choice = PluginChoice.of(added, only, plugin_dir)
    profile = choice.profile(inputs, vehicle)
    if profile.description is not None:
        log.info("Using the bag's profile, '%s'.", profile.name)
    for sentence in choice.left_out(profile):
        log.warning("%s", sentence)
    return profile
