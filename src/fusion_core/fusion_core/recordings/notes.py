"""What our bags say of themselves, in their metadata."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from fusion_core.inputs.simulator import SIMULATED_PROFILE
from fusion_core.profile.profile import DEFAULT_PROFILE, Profile
from fusion_core.recordings.mending import whole_records

# A change to the messages or topics needs a new format version.
FORMAT_KEY = "fusion_format"
FORMAT_VERSION = "1"
# What users should know of the data, such as that it is simulated. A replay passes it on.
LABEL_KEY = "label"
_PROFILE_KEY = "profile"


def run_notes(profile: Profile, labels: Sequence[str]) -> dict[str, str]:
    return {LABEL_KEY: " ".join(labels), _PROFILE_KEY: profile.name}


def notes_in(path: Path) -> dict[str, str]:
    """They also stand at the head of the bag's file, where a kill cannot take them."""
    for file in sorted(path.glob("*.mcap"))[:1] if path.is_dir() else [path]:
        if file.suffix == ".mcap" and file.is_file():
            from mcap.records import Metadata

            for record in islice(whole_records(file), 2):
                if isinstance(record, Metadata):
                    return record.metadata
    return {}


def profile_name_for(recordings: Sequence[Path]) -> str:
    """A bag of the simulated truck needs that truck's sensors and their mountings."""
    is_simulated = any(notes_in(path).get(_PROFILE_KEY) == SIMULATED_PROFILE for path in recordings)
    return SIMULATED_PROFILE if is_simulated else DEFAULT_PROFILE


def profile_for(recordings: Sequence[Path], given: str | None) -> Profile:
    return Profile(given or profile_name_for(recordings))
