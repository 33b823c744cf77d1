"""Writes and reads the notes in our bags' metadata: the format, a label and the profile."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from fusion_core.bags import bag_files
from fusion_core.bags.mcap_records import whole_records
from fusion_core.errors import UserError
from fusion_core.profile import carried
from fusion_core.profile.document import bundled_profiles
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.wire.codec import fits_header

# A change to the messages or topics needs a new format version.
FORMAT_KEY = "fusion_format"
FORMAT_VERSION = "1"
# What users should know of the data, such as that it is simulated. A replay passes it on.
LABEL_KEY = "label"
# The profile's name, and the profile as JSON. Release 0.1.0 wrote only the first.
_NAME_KEY, _PROFILE_KEY = "profile", "resolved_profile"
# In a stretch of a longer run: when that run began, from which its seconds count, and when it does.
_CUT_KEYS = "origin_ns", "start_ns"
_GIVE_VEHICLE = "Give the profile with --vehicle, or to the launch with vehicle:=."


def run_notes(
    profile: Profile, labels: Sequence[str], cut_from: tuple[int, int] | None = None
) -> dict[str, str]:
    """Makes the notes for the bag of a run with this profile, on input with these labels."""
    return {
        LABEL_KEY: " ".join(labels),
        _NAME_KEY: profile.name,
        _PROFILE_KEY: json.dumps(carried.describe(profile), default=str),
        **dict(zip(_CUT_KEYS, map(str, cut_from or ()), strict=False)),
    }


def cut_in(notes: Mapping[str, str]) -> tuple[int, int] | None:
    """For a stretch of a longer run: when that run began, and when the stretch does."""
    try:
        origin_ns, start_ns = (int(notes[key]) for key in _CUT_KEYS)
    except (KeyError, ValueError):
        return None
    return (origin_ns, start_ns) if 0 <= origin_ns <= start_ns and fits_header(start_ns) else None


def notes_in(path: Path) -> dict[str, str]:
    """Reads a bag's notes, which are empty for a recording that has none.

    Our bags also have them at the head of the MCAP file, where a kill cannot take them.
    """
    # A name may end in a shift of its clock, such as @-2h.
    unshifted = path.parent / (path.name.rpartition("@")[0] or path.name)
    path = bag_files.bag_at(path if path.exists() else unshifted)
    for file in bag_files.storage_files(path)[:1] if path.is_dir() else [path]:
        if file.suffix.lower() == ".mcap" and file.is_file():
            from mcap.records import Metadata

            for record in islice(whole_records(file), 2):
                if isinstance(record, Metadata) and record.name == FORMAT_KEY:
                    return record.metadata
    with suppress(ValueError):
        if path.is_dir() and (metadata := bag_files.read_metadata(path)):
            return metadata.custom_data
    return {}


def profile_in(path: Path) -> tuple[str, dict[str, Any] | None]:
    """Gives the name of the profile that one of our bags was made with, and its description.

    The description is None if it is not known, and the name is empty for any other recording.
    Raises UserError if the bag's profile is damaged.
    """
    notes = notes_in(path)
    name = notes.get(_NAME_KEY, "") if FORMAT_KEY in notes else ""
    if not name or _PROFILE_KEY not in notes:
        # The name is never taken for a file's, which the bag would then choose.
        return name, carried.describe(Profile(name)) if name in bundled_profiles() else None
    with suppress(ValueError, RecursionError):
        if carried.is_well_formed(description := json.loads(notes[_PROFILE_KEY])):
            return name, description
    raise UserError(f"The profile that {path} carries is damaged. {_GIVE_VEHICLE}")


def profile_to_run(
    recordings: Sequence[Path], given: str | None, plugin_files: Sequence[Path] = ()
) -> Profile:
    """Chooses a run's profile: the one given, or else the bags' own, or else the default.

    A bag's plugins run only from `plugin_files`, which the user has named. Raises UserError if the
    bags disagree, or their profile cannot be used.
    """
    if given:
        return Profile(given)
    ours: dict[Path, Profile] = {}
    for path in recordings:
        name, description = profile_in(path)
        if description is not None:
            try:
                ours[path] = carried.read_back(name, description, path, plugin_files)
            except UserError as error:
                raise UserError(f"{str(error).rstrip('.')}. {_GIVE_VEHICLE}") from None
        elif name:
            raise UserError(
                f"{path} was made with the profile '{name}', and does not carry it. {_GIVE_VEHICLE}"
            )
    if not ours:
        return Profile()
    first, profile = next(iter(ours.items()))
    for path in recordings:
        if path in ours and ours[path].document.data != profile.document.data:
            raise UserError(f"{first} and {path} carry different profiles. {_GIVE_VEHICLE}")
        if path not in ours and path.exists() and not profile.adapters:
            raise UserError(
                f"{first} carries the profile '{profile.name}' without its adapters, which {path} "
                f"needs. {_GIVE_VEHICLE}"
            )
    return profile


def profile_for(recordings: Sequence[Path], given: str | None) -> Profile:
    """Chooses the profile for a command that only looks at recordings.

    Unlike `profile_to_run`, it falls back on the default for our own bags, whose reports read alike
    with any profile.
    """
    if given:
        return Profile(given)
    try:
        return profile_to_run(recordings, None)
    except UserError:
        if all(FORMAT_KEY in notes_in(path) for path in recordings):
            return Profile(DEFAULT_PROFILE)
        raise
