import socket
import threading
import time

from fusion_core import DataContainer
from fusion_core.adapters import Adapter, AdapterSetup, Feed, Output, Settings


class UdpSettings(Settings):
    port: int


class UdpAdapter(Adapter):
    def __init__(self, setup: AdapterSetup) -> None:
        super().__init__(setup)
        self.address = ("127.0.0.1", setup.settings(UdpSettings).port)
        self.sensors = [sensor.name for sensor, _ in setup.sensors(Settings)]
        self.actuator_outputs = {name: Lamp(self) for name in setup.actuators()}

    def start(self, feed: Feed) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.settimeout(0.1)
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.poll, args=(feed,))
        self.thread.start()

    def poll(self, feed: Feed) -> None:
        while not self.stopping.wait(0.05):
            try:
                self.socket.sendto(b"speed?", self.address)
                speed = float(self.socket.recv(64))
            except (OSError, ValueError) as error:
                self.findings.skip("answers of the box", str(error))
                continue
            for sensor in self.sensors:
                feed(DataContainer(sensor, time.time_ns(), {"speed": speed}, {"speed": "m/s"}))

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()
        self.socket.close()


class Lamp(Output):
    def __init__(self, adapter: UdpAdapter) -> None:
        self.adapter = adapter

    def send(self, report: DataContainer) -> None:
        self.adapter.socket.sendto(b"lamp %d" % report["level"], self.adapter.address)

    def release(self) -> None:
        self.adapter.socket.sendto(b"lamp 0", self.adapter.address)
