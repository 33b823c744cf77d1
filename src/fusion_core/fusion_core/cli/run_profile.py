"""Chooses the profile for a command."""

import logging
from collections.abc import Sequence
from pathlib import Path

from fusion_core.analysis.drives import profile_beside
from fusion_core.bags.notes import profile_for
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
    elif inputs and not vehicle and (beside := profile_beside(inputs)):
        # It may name files to run, so it is not taken unasked.
        log.warning(
            "Using the profile '%s'. For the one beside the input, give --vehicle %s.",
            profile.name,
            beside,
        )
    for sentence in choice.left_out(profile):
        log.warning("%s", sentence)
    return profile


def profile_to_read(inputs: Sequence[Path], vehicle: str | None) -> Profile:
    """For a command that runs no plugin: as `profile_for`, or the profile beside the input."""
    if not vehicle and (vehicle := profile_beside(inputs)):
        log.info("Using the profile beside the input, %s.", vehicle)
    return profile_for(inputs, vehicle)
