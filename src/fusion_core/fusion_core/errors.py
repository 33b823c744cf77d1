"""Defines the error for a user's mistake, and helps to word its message."""

from collections.abc import Iterable
from difflib import get_close_matches

# More names than this hide the message that they belong to.
_MAX_LISTED = 20
# A node's exit status when its recording or store file lacks something, and the bridge's when it
# could not send its last release.
DATA_LOST_STATUS, UNRELEASED_STATUS = 3, 4
# A node's exit status when it must not run, and so is not to be restarted.
REFUSED_STATUS = 5


class UserError(Exception):
    """A user's mistake, with a message that names the cause and the way out.

    Commands and nodes print it without a traceback.
    """


def choices(wanted: str, known: Iterable[str]) -> str:
    """Words the end of a message about an unknown name: the nearest known one, then all of them."""
    names = list(known)
    if not names:
        return "There are none."
    listed = ", ".join(names[:_MAX_LISTED])
    if len(names) > _MAX_LISTED:
        listed += f" and {len(names) - _MAX_LISTED} more"
    nearest = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{hint}There are: {listed}."
