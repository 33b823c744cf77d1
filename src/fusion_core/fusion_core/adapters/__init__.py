"""The names that an adapter's author imports."""

from fusion_core.adapters.adapter import Adapter, AdapterSetup, Feed, UnavailableError
from fusion_core.adapters.output import Output, SharedOutput
from fusion_core.adapters.recording import Arrival, Recording, RecordingSetup
from fusion_core.adapters.simulator import Drive, Simulator, Verdict
from fusion_core.profile.fields import Settings

__all__ = [
    "Adapter",
    "AdapterSetup",
    "Arrival",
    "Drive",
    "Feed",
    "Output",
    "Recording",
    "RecordingSetup",
    "Settings",
    "SharedOutput",
    "Simulator",
    "UnavailableError",
    "Verdict",
]
