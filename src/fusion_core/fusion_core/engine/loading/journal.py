"""What a container leaves for its successor, should it die."""

import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

log = logging.getLogger("fusion")


@dataclass
class Notes:
    """All that a journal holds."""

    loaded: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    """Entries that were loaded by hand, and None for those unloaded."""
    tuned: dict[str, dict[str, list[Any]]] = field(default_factory=dict)
    """For each plugin and parameter, the value set by hand and the default that it then had."""
    ids: dict[str, int] = field(default_factory=dict)
    """The numbers by which the composition services know the plugins."""
    versions: dict[str, list[str]] = field(default_factory=dict)
    """Each plugin's version and file, in the order in which they changed."""
    running: dict[str, str] = field(default_factory=dict)
    """Each plugin's last version that has taken over."""
    started_plugins: list[str] = field(default_factory=list)
    """Those whose code this process has run."""
    crashes: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each plugin, the version that has crashed the process, how often and how."""
    unexplained: int = 0
    """Deaths in a row for which no one plugin was to blame."""
    on_suspicion: str = ""
    pardoned: list[str] = field(default_factory=list)
    started: float = 0.0


class Journal:
    """Keeps the notes in a file; without a path, for as long as the process lasts."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._lock = threading.Lock()
        self.notes = Notes(**json.loads(path.read_text())) if path and path.exists() else Notes()
        self.last_life = replace(self.notes)
        self.notes.started_plugins, self.notes.started = [], time.time()

    @contextmanager
    def writing(self) -> Iterator[Notes]:
        with self._lock:
            yield self.notes
            if self._path:
                try:
                    draft = self._path.with_suffix(".new")
                    draft.write_text(json.dumps(asdict(self.notes), default=str))
                    draft.replace(self._path)
                except OSError as error:
                    log.warning("A restart of this container will forget a change: %s", error)

    def announce(self, name: str, version: str, file: str) -> None:
        """Notes that this plugin's code is about to run."""
        with self.writing() as notes:
            if name not in notes.started_plugins:
                notes.started_plugins.append(name)
            # An installed plugin's version is not known before its import.
            if name not in notes.versions or (version and notes.versions[name][0] != version):
                notes.versions.pop(name, None)
                notes.versions[name] = [version, file]
