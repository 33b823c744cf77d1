"""The names that the framework uses in a ROS graph and in a bag."""

import re

DATA = "/fusion/data"
RESULTS = "/fusion/results"
REQUESTS = "/fusion/requests"
ACTUATORS = "/fusion/actuators"
PLUGINS = "/fusion/plugins"
STEPS = "/fusion/steps"
TRUTH = "/fusion/truth"
CLOCK = "/clock"
DIAGNOSTICS = "/diagnostics"

# Before an actuator's name, these make the sensor's name in a request and in a decision.
REQUEST_PREFIX = "request."
ACTUATOR_PREFIX = "actuator."
# Likewise among the requests: the driver has engaged the sender anew; a container has started.
RESUME_PREFIX = "resume."
RESTART_PREFIX = "restart."
# Before a plugin's name: its introduction, and all that it sends while it runs in shadow.
PLUGIN_PREFIX = "plugin."
SHADOW_PREFIX = "shadow."

TRUTH_SENSOR = "truth"
"""A simulator's ground truth of the truck. No store gets it."""
TRUTH_OBJECTS = "truth.objects"
"""The same of all that is around the truck."""

# Each of our own tf messages names this frame, so that none is ever taken for an input.
OWN_TF_MARK = "fusion_view"


# The source of every report that an adapter has made.
BRIDGE_SOURCE = "bridge"
TRUTH_SOURCE = "simulator"
GATE_SOURCE = "gate"
CORE_NODE = "/fusion/core"
CONTAINER_NODE = "/fusion/container"
RECORDER_NODE = "/fusion/recorder"

GET_LATEST = "/fusion/get_latest"
GET_RANGE = "/fusion/get_range"
WAIT_FOR = "/fusion/wait_for"
LIST_SENSORS = "/fusion/list_sensors"
LIST_LAPS = "/fusion/list_laps"
GET_HISTORY = "/fusion/get_history"
GET_RUN = "/fusion/get_run"

# What a run makes, as opposed to what it is given.
OUTPUTS = (RESULTS, REQUESTS, ACTUATORS, PLUGINS)
# What a replay of a bag never feeds to the plugins.
NOT_INPUTS = (*OUTPUTS, TRUTH)
# What the standard messages are made of.
SHOWN = (DATA, RESULTS, ACTUATORS, TRUTH)
NAMESPACE = "/fusion"
ODOMETRY, POSE, FIX = "/fusion/odometry", "/fusion/pose", "/fusion/fix"
SCAN, TRACKS = "/fusion/scan", "/fusion/tracks"
# The viewer's outputs that have a sensor's type.
SENSOR_LIKE_VIEWS = (ODOMETRY, POSE, FIX, SCAN, TRACKS)
# Before a sensor and a key: that number, as the viewer gives it.
KEYS_PREFIX = "/fusion/keys/"

# After a node's name, the file in the launch's state folder that says that it has been ready.
READY_SUFFIX = ".ready"

_OWN_NODES = ("core", "container", "bridge", "recorder", "viewer")
_MAX_NAME_LENGTH = 200


def plugin_node_name(plugin: str) -> str:
    """A ROS name has only letters, digits and underscores, and starts with no digit."""
    name = re.sub(r"\W", "_", plugin, flags=re.ASCII)[:_MAX_NAME_LENGTH]
    return f"plugin_{name}" if not name[:1].isalpha() or name in _OWN_NODES else name
