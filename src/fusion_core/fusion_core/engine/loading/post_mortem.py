"""Finds the plugin that ended a container, from the stacks that Python left behind."""

import logging
import time

from fusion_core.engine.hosts.back_off import FORGIVEN_S, PAUSES_S
from fusion_core.engine.loading.journal import Journal, Notes
from fusion_core.engine.scheduling import task

log = logging.getLogger("fusion")

# A native call that keeps the interpreter to itself for this long is taken to be endless.
FROZEN_S = 5.0


def blame(dump: str, journal: Journal, *, is_isolated: bool, ended_itself: bool) -> None:
    """Logs the cause, and counts it against a plugin in `journal.notes.crashes`."""
    if not dump and not ended_itself:
        return
    is_frozen, last = dump.startswith("Timeout"), journal.last_life
    if is_frozen:
        what = "froze its container: a native call did not return"
    elif dump:
        what = "crashed its container: " + dump.partition("\n")[0].rpartition(": ")[2]
    else:
        what = "ended its container"
    had_lived = time.time() - last.started > FORGIVEN_S
    with journal.writing() as notes:
        _pardon(notes, had_lived=had_lived)
        suspects = _suspects(dump, {name: notes.versions[name][1] for name in last.started_plugins})
        ran = dict.fromkeys(last.started_plugins, "")
        if is_isolated or len(suspects) == 1:
            for name, place in (suspects or ran).items():
                most = len(PAUSES_S) + 1 if is_isolated else 1
                _count(notes, name, what + place, most, is_first=is_isolated and had_lived)
            return
        log.error("Something %s, and no one plugin is to blame.\n%s", what, dump)
        notes.unexplained += 1
        # The one that changed last is left out, and taken back if that does not help.
        untried = [n for n in notes.versions if n in (suspects or ran) and n not in notes.pardoned]
        if untried and (suspects or notes.unexplained > 1):
            cause = f"is the newest of those that may have {what}{suspects.get(untried[-1], '')}"
            _count(notes, untried[-1], cause, 1, is_first=True)
            notes.on_suspicion = untried[-1]


def _pardon(notes: Notes, *, had_lived: bool) -> None:
    if had_lived:
        notes.unexplained, notes.pardoned = 0, []
    elif notes.on_suspicion:
        notes.crashes.pop(notes.on_suspicion, None)
        notes.pardoned.append(notes.on_suspicion)
    notes.on_suspicion = ""


def _count(notes: Notes, name: str, cause: str, most: int, *, is_first: bool) -> None:
    before, version = notes.crashes.get(name, {}), notes.versions[name][0]
    count = before["count"] + 1 if before.get("version") == version and not is_first else 1
    crash = {"version": version, "count": count, "cause": cause, "is_given_up": count >= most}
    notes.crashes[name] = crash
    logging.getLogger(f"fusion.{name}").error("%s.", cause)


def _suspects(dump: str, files: dict[str, str]) -> dict[str, str]:
    """The plugins whose files the dump names, each with its line as the end of a message.

    After a crash it holds only the stack that crashed. After a freeze it holds every thread's,
    innermost call first, and those that sleep in their task are innocent.
    """
    suspects = {}
    for stack in dump.split("\n\n"):
        if _as_dumped(task.__file__) in stack.partition("\n  ")[2].partition("\n")[0]:
            continue
        for name, file in files.items():
            if after := stack.partition(_as_dumped(file))[2]:
                suspects[name] = f" ({file}, line {after.split()[0]})"
    return suspects


def _as_dumped(file: str) -> str:
    return f'"{file.encode("ascii", "backslashreplace").decode()}", line '
