"""The names that the framework uses in a ROS graph and in a bag."""

DATA = "/fusion/data"
RESULTS = "/fusion/results"
REQUESTS = "/fusion/requests"
ACTUATORS = "/fusion/actuators"
CLOCK = "/clock"

# Before an actuator's name, these make the sensor's name in a request and in a decision.
REQUEST_PREFIX = "request."
ACTUATOR_PREFIX = "actuator."

BRIDGE_SOURCE = "bridge"

CORE_NODE = "/fusion/core"
CONTAINER_NODE = "/fusion/container"

GET_LATEST = "/fusion/get_latest"
GET_RANGE = "/fusion/get_range"
WAIT_FOR = "/fusion/wait_for"
LIST_SENSORS = "/fusion/list_sensors"
GET_RUN = "/fusion/get_run"

# What a run makes, as opposed to what it is given.
OUTPUTS = (RESULTS, REQUESTS, ACTUATORS)
