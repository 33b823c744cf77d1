"""Python's log in ROS 2's."""

import logging

from rclpy.node import Node


def ros_text(text: str) -> str:
    """What a ROS string can carry of it."""
    return text.encode(errors="replace").decode().replace("\0", "")


class ToRosLog(logging.Handler):
    """Passes log records to ROS 2. A plugin's appear under the node's name and its own."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._loggers = {"": node.get_logger()}

    def emit(self, record: logging.LogRecord) -> None:
        plugin = record.name.partition(".")[2]
        if plugin not in self._loggers:
            self._loggers[plugin] = self._loggers[""].get_child(plugin)
        logger = self._loggers[plugin]
        text = ros_text(self.format(record))
        # rclpy allows each line of code one severity.
        if record.levelno >= logging.ERROR:
            logger.error(text)
        elif record.levelno >= logging.WARNING:
            logger.warning(text)
        else:
            logger.info(text)
