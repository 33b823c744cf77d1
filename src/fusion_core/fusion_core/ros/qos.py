"""Quality of service. Reports are volatile, so nobody is handed the past as news."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Keep-last, since keep-all lets one stalled subscriber block the publisher. A listener may fall
# this many reports behind before the oldest are lost, and counted.
REPORT_DEPTH = 4096
REPORTS = QoSProfile(depth=REPORT_DEPTH)

# For requests and commands, of which an old one is of no use.
COMMANDS = QoSProfile(depth=64)

# The notes of the last 50 s are kept for a recorder that starts later than their node.
STEPS = QoSProfile(depth=256, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Best effort hears any publisher of /clock. Deep, so that a jump back is not overwritten.
CLOCK_IN = QoSProfile(depth=256, reliability=ReliabilityPolicy.BEST_EFFORT)
CLOCK_OUT = QoSProfile(depth=10)

# The default of 10 drops calls that come in a burst.
SERVICES = QoSProfile(depth=2048)

# For the viewer, to which an old report is of no use, and for what it makes of them.
VIEWED = QoSProfile(depth=512)
VIEWS = QoSProfile(depth=20)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TF_IN = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC_TF_IN = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
