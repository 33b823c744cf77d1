"""Checks that this rclpy has the undocumented interfaces that the batch reader uses."""

from importlib.metadata import PackageNotFoundError, version
from pkgutil import resolve_name
from typing import Any, NoReturn

from fusion_core.errors import UserError

_BINDINGS = "rclpy.impl.implementation_singleton:rclpy_implementation"
# Every rclpy from 7.1 (Jazzy) to 11.0 has these.
NEEDED = {
    f"{_BINDINGS}.WaitSet": (
        *("add_guard_condition", "add_subscription", "clear_entities"),
        *("destroy_when_not_in_use", "is_ready", "wait"),
    ),
    f"{_BINDINGS}.Subscription": ("take_message",),
    "rclpy.context:Context": ("handle",),
    "rclpy.event_handler:EventHandler": ("add_to_wait_set", "is_ready", "take_data"),
    "rclpy.guard_condition:GuardCondition": ("handle",),
    "rclpy.subscription:Subscription": ("handle",),
}


def wait_set_class(context: Any) -> Any:
    """rclpy's `WaitSet`, tried once. Raises UserError if it or anything else needed is missing."""
    names = [f"{owner}.{member}" for owner, members in NEEDED.items() for member in members]
    if missing := [name.replace(":", ".") for name in names if not _exists(name)]:
        refuse(f"lacks {', '.join(missing)}")
    cls = resolve_name(f"{_BINDINGS}.WaitSet")
    try:
        cls(0, 1, 0, 0, 0, 0, context.handle).destroy_when_not_in_use()
    except TypeError:
        refuse("has a WaitSet that takes other arguments")
    return cls


def refuse(flaw: str) -> NoReturn:
    try:
        rclpy = f"rclpy {version('rclpy')}"
    except PackageNotFoundError:
        rclpy = "rclpy"
    raise UserError(
        f"This {rclpy} {flaw}, so the nodes cannot receive messages. "
        "Use ROS 2 Jazzy, or a later version of this framework."
    )


def _exists(name: str) -> bool:
    try:
        resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True
