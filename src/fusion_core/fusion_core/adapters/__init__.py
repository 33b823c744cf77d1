"""The public names for authors of adapters, recording formats and simulators."""

from fusion_core.adapters.adapter import (
    Adapter,
    AdapterSetup,
    Converter,
    Feed,
    TopicReader,
    UnavailableError,
)
from fusion_core.adapters.findings import Findings
from fusion_core.adapters.output import RELEASE_REPEATS, Output, SharedOutput
from fusion_core.adapters.plausibility import Debouncer
from fusion_core.adapters.recording import Arrival, Recording, RecordingSetup, open_recording
from fusion_core.adapters.simulator import Case, Drive, Simulator, Verdict
from fusion_core.adapters.source_selector import SourceSelector
from fusion_core.clock import SECOND_NS, stamp_of
from fusion_core.data.bounded_cache import BoundedCache
from fusion_core.data.limits import MAX_KEYS, MAX_NAME_LENGTH, MAX_REPORT_BYTES, MAX_SENSORS
from fusion_core.data.period import Period
from fusion_core.data.pose import Pose
from fusion_core.data.roles import OBJECT_ROLES, ROLE_UNITS
from fusion_core.data.shape import check_name
from fusion_core.data.topics import (
    ACTUATOR_PREFIX,
    KEYS_PREFIX,
    NAMESPACE,
    OWN_TF_MARK,
    REQUEST_PREFIX,
    SENSOR_LIKE_VIEWS,
    TRUTH_OBJECTS,
    TRUTH_SENSOR,
)
from fusion_core.data.topics import TRUTH as TRUTH_TOPIC
from fusion_core.data.units import conversion, is_same_unit, si_unit
from fusion_core.errors import choices
from fusion_core.installation import data_folder
from fusion_core.profile.actuators import Actuator, number
from fusion_core.profile.document import Document
from fusion_core.profile.fields import (
    File,
    Metres,
    Name,
    Radians,
    Seconds,
    Settings,
    existing_file,
    in_unit,
)
from fusion_core.profile.model import Sensor, Vehicle
from fusion_core.profile.mount import Mount
from fusion_core.profile.profile import Profile

__all__ = [
    "ACTUATOR_PREFIX",
    "KEYS_PREFIX",
    "MAX_KEYS",
    "MAX_NAME_LENGTH",
    "MAX_REPORT_BYTES",
    "MAX_SENSORS",
    "NAMESPACE",
    "OBJECT_ROLES",
    "OWN_TF_MARK",
    "RELEASE_REPEATS",
    "REQUEST_PREFIX",
    "ROLE_UNITS",
    "SECOND_NS",
    "SENSOR_LIKE_VIEWS",
    "TRUTH_OBJECTS",
    "TRUTH_SENSOR",
    "TRUTH_TOPIC",
    "Actuator",
    "Adapter",
    "AdapterSetup",
    "Arrival",
    "BoundedCache",
    "Case",
    "Converter",
    "Debouncer",
    "Document",
    "Drive",
    "Feed",
    "File",
    "Findings",
    "Metres",
    "Mount",
    "Name",
    "Output",
    "Period",
    "Pose",
    "Profile",
    "Radians",
    "Recording",
    "RecordingSetup",
    "Seconds",
    "Sensor",
    "Settings",
    "SharedOutput",
    "Simulator",
    "SourceSelector",
    "TopicReader",
    "UnavailableError",
    "Vehicle",
    "Verdict",
    "check_name",
    "choices",
    "conversion",
    "data_folder",
    "existing_file",
    "in_unit",
    "is_same_unit",
    "number",
    "open_recording",
    "si_unit",
    "stamp_of",
]
