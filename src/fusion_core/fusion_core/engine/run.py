"""What the processes of one running system agree on."""

from typing import NamedTuple


class Run(NamedTuple):
    """One life of the core. A run in a single process has the id 0."""

    id: int = 0
    is_armed: bool = False
