"""A plain rclpy node with which tests talk to the system, as any outside client would."""

import sys
import threading
import time

import rclpy
from commands import BENCH, Program, until
from diagnostic_msgs.msg import DiagnosticArray
from fusion_msgs import msg, srv
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile

from fusion_core.ros.fast_dds import fast_dds_profile
from fusion_core.wire.codec import Codec

MODULES = {
    "core": "fusion_core.ros.core_node",
    "container": "fusion_core.ros.container_node",
    "recorder": "fusion_core.ros.recorder_node",
    "bridge": "rtmaps_bridge.ros.bridge_node",
}
DEEP = QoSProfile(depth=4000)


def node(name, *, on_bench=False, **parameters):
    """Starts one of our nodes without `ros2`, which not every ROS 2 has."""
    settings = [part for key, value in parameters.items() for part in ("-p", f"{key}:={value}")]
    module = MODULES[name]
    start = [BENCH, module] if on_bench else ["-c", f"from {module} import main; main()"]
    return Program([sys.executable, *start, "--ros-args", *settings])


class Probe:
    def __init__(self, domain):
        self.context = rclpy.Context()
        # For its deep queues.
        with fast_dds_profile():
            rclpy.init(args=[], context=self.context, domain_id=domain)
            self.node = rclpy.create_node("probe", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.codec = Codec()
        self._clients = {}
        self._closing = False
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        while not self._closing:
            self.executor.spin_once(timeout_sec=0.1)

    def close(self):
        self._closing = True
        self._thread.join()
        self.executor.shutdown()
        self.node.destroy_node()
        rclpy.shutdown(context=self.context)

    def client(self, service_type, name):
        if name not in self._clients:
            client = self.node.create_client(service_type, name, qos_profile=DEEP)
            until(client.service_is_ready, lambda: name)
            self._clients[name] = client
            self.executor.wake()
        return self._clients[name]

    def call(self, service_type, name, **fields):
        future = self.client(service_type, name).call_async(service_type.Request(**fields))
        until(future.done, lambda: name)
        return future.result()

    def call_until(self, service_type, name, condition, **fields):
        """Asks again and again: DDS drops calls to a node that is very new or has been killed."""
        client, futures, due = self.client(service_type, name), [], 0.0

        def ask():
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + 0.5
                futures.append(client.call_async(service_type.Request(**fields)))
            return [each.result() for each in futures if each.done() and condition(each.result())]

        return until(ask, lambda: name)[0]

    def query(self, service_type, name, **fields):
        """All pages of an answer."""
        pages = [self.call(service_type, f"/fusion/{name}", **fields)]
        while pages[-1].next_page:
            pages.append(self.call(service_type, f"/fusion/{name}", page=pages[-1].next_page))
        return pages

    def listing(self):
        return self.call_until(srv.ListSensors, "/fusion/list_sensors", bool)

    def sensor(self, name):
        found = [each for each in self.listing().sensors if each.sensor == name]
        return found[0] if found else msg.SensorInfo()

    def publisher(self, topic="/fusion/data"):
        publisher = self.node.create_publisher(msg.DataContainer, topic, DEEP)
        until(publisher.get_subscription_count)
        self.wait_until_heard("core", topic)
        return publisher

    def wait_until_heard(self, listener, topic):
        """Until the node hears every publisher of the topic."""
        ids = [
            bytes(each.endpoint_gid).hex() for each in self.node.get_publishers_info_by_topic(topic)
        ]
        self.call_until(srv.Ready, f"/fusion/{listener}/ready", lambda r: r.ready, publishers=ids)

    def collect(self, topic):
        """A list that grows with the topic's reports."""
        reports, made = [], []

        def take(data):
            reports.append(self.codec.decode(data))
            # One message for each turn of the executor is too slow for a busy machine.
            while made and (taken := made[0].handle.take_message(msg.DataContainer, True)):
                reports.append(self.codec.decode(taken[0]))

        made.append(self.node.create_subscription(msg.DataContainer, topic, take, DEEP, raw=True))
        self.executor.wake()
        return reports

    def diagnostics(self):
        """A dict that holds the newest of each status: its values, `level` and `message`."""
        newest = {}

        def take(message):
            for each in message.status:
                values = {pair.key: pair.value for pair in each.values}
                newest[each.name.removeprefix("fusion: ")] = {
                    **values, "level": each.level[0], "message": each.message,
                }  # fmt: skip

        self.node.create_subscription(DiagnosticArray, "/diagnostics", take, 100)
        self.executor.wake()
        return newest
