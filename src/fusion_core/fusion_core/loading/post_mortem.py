"""Finds the plugin that crashed or froze a container, from the stacks that Python left behind."""

import logging
import re
import time
from traceback import FrameSummary

from fusion_core.loading.journal import Journal
from fusion_core.plugin.back_off import FORGIVEN_S, PAUSES_S
from fusion_core.plugin.places import own_frames, place_in

log = logging.getLogger("fusion")

# A native call that keeps the interpreter to itself for this long is taken to be endless.
FROZEN_S = 5.0

_THREAD = re.compile(r"^(Current thread|Thread) (0x[0-9a-f]+).*\n((?:  .*\n?)*)", re.M)
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')


def blame(dump: str, journal: Journal, *, is_isolated: bool) -> None:
    """Logs the cause, and counts it against the plugin in `journal.notes.crashes`."""
    if not dump:
        return
    is_frozen = dump.startswith("Timeout")
    what = "froze" if is_frozen else "crashed"
    how = "a native call did not return" if is_frozen else dump.partition("\n")[0].split(": ")[-1]
    suspects = _suspects(dump, journal.last_life.threads, is_frozen)
    if not suspects:
        log.error("The container %s, in no plugin's thread:\n%s", what, dump)
    had_lived = time.time() - journal.last_life.started > FORGIVEN_S
    with journal.writing() as notes:
        for (name, version), place in suspects.items():
            before = notes.crashes.get(name, {})
            is_again = before.get("version") == version and not (is_isolated and had_lived)
            count = before["count"] + 1 if is_again else 1
            # Among others it gets no second chance, unless it is only one of several suspects.
            most = len(PAUSES_S) + 1 if is_isolated else min(len(suspects), 2)
            cause = f"{what} its container: {how}{place}"
            notes.crashes[name] = {
                "version": version,
                "count": count,
                "cause": cause if len(suspects) == 1 else f"was at work when something {cause}",
                "is_given_up": count >= most,
            }
            logging.getLogger(f"fusion.{name}").error("%s.", notes.crashes[name]["cause"])


def _suspects(
    dump: str, threads: dict[str, list[str]], is_frozen: bool
) -> dict[tuple[str, ...], str]:
    suspects = {}
    for kind, thread_id, lines in _THREAD.findall(dump):
        stack = [
            FrameSummary(
                file.encode().decode("unicode_escape", "replace"), int(line), name, line=""
            )
            for file, line, name in reversed(_FRAME.findall(lines))
        ]
        is_at_work = bool(own_frames(stack)) and stack[-1].name != "park"
        who = threads.get(str(int(thread_id, 16)))
        if who and (is_at_work if is_frozen else kind == "Current thread"):
            suspects[tuple(who)] = place_in(stack)
    return suspects
