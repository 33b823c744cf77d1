"""Runs one of our programs beside a mock truck on a virtual CAN bus, which needs one process.

    python benchmarks/rig/bench_truck.py MODULE [ARGUMENT ...]

The truck sends its speed, which each line of standard input sets in km/h. With each line its
driver engages cruise control anew. It prints when the speed changes and each frame that it gets,
with the steady clock's time.
"""

import struct
import sys
import threading
import time
from importlib import import_module
from queue import Empty, SimpleQueue

import can

CHANNEL = "bench"
EBC2, CCVS1 = 0x18FEBF0B, 0x18FEF100
PERIOD_S = 0.02


def say(text: str) -> None:
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()


def drive(bus: can.BusABC, speeds: SimpleQueue[float]) -> None:
    speed, sent = 0.0, time.monotonic()
    while True:
        is_engaged = True
        try:
            speed = speeds.get(timeout=PERIOD_S)
            say(f"speed {speed:g} from {time.monotonic()} after {sent}")
            is_engaged = False
        except Empty:
            pass
        sent = time.monotonic()
        bus.send(
            can.Message(
                arbitration_id=EBC2, data=struct.pack("<H", round(speed * 256)) + b"\xff" * 6
            )
        )
        # The brake pedal is up.
        switches = bytes([0xFF, 0xFF, 0xFF, 0xCC | is_engaged, 0xFF, 0xFF, 0xFF, 0xFF])
        bus.send(can.Message(arbitration_id=CCVS1, data=switches))


def show(frame: can.Message) -> None:
    say(f"frame {frame.arbitration_id:08X}#{frame.data.hex().upper()} at {time.monotonic()}")


def main() -> None:
    program = import_module(sys.argv.pop(1))
    speeds: SimpleQueue[float] = SimpleQueue()

    def read() -> None:
        # Unbuffered: Python cannot end while a thread waits in a buffered read.
        for line in open(0, "rb", buffering=0, closefd=False):  # noqa: SIM115
            speeds.put(float(line))

    listening = can.Bus(CHANNEL, "virtual")
    notifier = can.Notifier(listening, [show], timeout=0.05)
    threading.Thread(target=drive, args=(listening, speeds), daemon=True).start()
    threading.Thread(target=read, daemon=True).start()
    try:
        program.main()
    finally:
        notifier.stop()
        while frame := listening.recv(0):
            show(frame)


if __name__ == "__main__":
    main()
