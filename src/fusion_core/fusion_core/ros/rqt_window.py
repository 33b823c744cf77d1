"""Opens rqt once this process has discovered the viewer's topics.

rqt_plot silently drops a topic that it does not know of when it opens. Nodes of one process share
what they have discovered, so the waiting cannot be left to the launch.
"""

import sys
import time
from importlib import import_module

import rclpy

from fusion_core.analysis.views.standard_messages import key_topic

# The viewer advertises this one after the others that are plotted.
_LAST_TOPIC = key_topic("lead", "gap")
_LONGEST_WAIT_S = 10.0


def main() -> None:
    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node = rclpy.create_node("rqt_window")
    give_up_at = time.monotonic() + _LONGEST_WAIT_S
    topic = node.resolve_topic_name(_LAST_TOPIC.lstrip("/"))
    try:
        while not node.count_publishers(topic):
            if time.monotonic() > give_up_at:
                node.get_logger().warning("There is no viewer node, so the plots stay empty.")
                break
            time.sleep(0.1)
    except KeyboardInterrupt:
        return
    sys.exit(import_module("rqt_gui.main").Main().main())
