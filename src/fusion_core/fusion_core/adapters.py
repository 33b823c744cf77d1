"""The names that an adapter's author imports."""

from fusion_core.inputs.adapter import Adapter, AdapterSetup, Feed, UnavailableError
from fusion_core.inputs.simulator import Drive, Simulator, Verdict
from fusion_core.outputs.output import Output, SharedOutput
from fusion_core.profile.fields import Settings
from fusion_core.recordings.recording import Arrival, Recording, RecordingSetup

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
