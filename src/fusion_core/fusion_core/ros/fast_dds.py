"""Gives Fast DDS the nodes' profile, which does without shared memory."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rclpy import get_rmw_implementation_identifier

from fusion_core.errors import UserError

_PROFILE = Path(__file__).with_name("fast_dds.xml")
# Each version reads a profile by its own name and spelling. All read one in the working folder.
_JAZZY_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_LATER_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
_LOCAL_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
# With a unicast locator and no other, Fast DDS neither sends nor listens by multicast.
_WITHOUT_MULTICAST = """<builtin>
  <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
  <initialPeersList>{peers}</initialPeersList>
</builtin></rtps>"""
_PEER = "<locator><udpv4><address>{}</address></udpv4></locator>"


def is_fast_dds() -> bool:
    return "fastrtps" in get_rmw_implementation_identifier()


def has_users_profile() -> bool:
    is_named = any(os.environ.get(each) for each in (_JAZZY_VARIABLE, _LATER_VARIABLE))
    return is_named or any(map(os.path.exists, _LOCAL_FILES))


@contextmanager
def fast_dds_profile() -> Iterator[None]:
    """Puts our profile in force around `rclpy.init` and the first node, unless the user has one."""
    if not is_fast_dds() or has_users_profile():
        yield
        return
    is_jazzy = os.environ.get("ROS_DISTRO") == "jazzy"
    text = _PROFILE.read_text(encoding="utf-8")
    if is_jazzy:
        text = text.replace("heartbeat_period", "heartbeatPeriod")
    variables = {"RMW_FASTRTPS_USE_QOS_FROM_XML": "1"}
    if os.environ.get(_RANGE) == "LOCALHOST":
        # For that range ROS 2 adds shared memory to any profile, so the profile sets the range
        # itself. Were it not read, there would be no transport at all, and so no multicast.
        peers = "".join(map(_PEER.format, _local_peers()))
        text = text.replace("</rtps>", _WITHOUT_MULTICAST.format(peers=peers))
        variables |= {_RANGE: "SYSTEM_DEFAULT", "FASTDDS_BUILTIN_TRANSPORTS": "NONE"}
    with TemporaryDirectory(prefix="fusion-dds-") as folder:
        file = Path(folder, _PROFILE.name)
        file.write_text(text, encoding="utf-8")
        variables[_JAZZY_VARIABLE if is_jazzy else _LATER_VARIABLE] = str(file)
        before = {name: os.environ[name] for name in variables if name in os.environ}
        os.environ.update(variables)
        try:
            yield
        finally:
            for name in variables:
                del os.environ[name]
            os.environ.update(before)


def _local_peers() -> list[str]:
    """Those that ROS 2 contacts in the range LOCALHOST."""
    names = filter(None, os.environ.get("ROS_STATIC_PEERS", "").split(";"))
    try:
        return [*map(socket.gethostbyname, names), "127.0.0.1"]
    except OSError as error:
        raise UserError(f"A name in ROS_STATIC_PEERS cannot be resolved: {error}.") from None
