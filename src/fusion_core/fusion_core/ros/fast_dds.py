"""Gives Fast DDS the nodes' profile, and moves a node off a port on which nothing arrives.

A process that is killed between two messages leaves a shared-memory port that looks healthy. Its
senders go on writing there for good, so the next process with that port's number hears nothing.
"""

import os
from pathlib import Path

# Each version reads a profile by its own name and spelling.
_JAZZY = "FASTRTPS_DEFAULT_PROFILES_FILE", Path(__file__).with_name("fast_dds_2.xml")
_LATER = "FASTDDS_DEFAULT_PROFILES_FILE", Path(__file__).with_name("fast_dds.xml")
# Past the usual data ports of 32 processes, and still within the domain's 250.
_OTHER_PORT = "<port><offsetd3>75</offsetd3></port>"


def _own_profile() -> tuple[str, Path]:
    return _JAZZY if os.environ.get("ROS_DISTRO") == "jazzy" else _LATER


def set_up_fast_dds() -> None:
    """Unless the user has a profile."""
    if not os.environ.get(_JAZZY[0]) and not os.environ.get(_LATER[0]):
        variable, file = _own_profile()
        os.environ[variable] = str(file)
        os.environ.setdefault("RMW_FASTRTPS_USE_QOS_FROM_XML", "1")


def can_change_port(middleware: str) -> bool:
    """Only once, and not with a user's profile."""
    variable, file = _own_profile()
    return "fastrtps" in middleware and os.environ.get(variable) == str(file)


def change_port(log_folder: Path) -> None:
    """For the next start of this program."""
    variable, file = _own_profile()
    log_folder.mkdir(parents=True, exist_ok=True)
    copy = log_folder / f"fast_dds_{os.getpid()}.xml"
    copy.write_text(file.read_text().replace("</rtps>", f"{_OTHER_PORT}</rtps>"))
    os.environ[variable] = str(copy)
