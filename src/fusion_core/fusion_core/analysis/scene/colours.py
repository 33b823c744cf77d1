"""The colours of the scene. Each shows on a light and on a dark ground."""

TRUCK = "#6b7480"
PATH = "#7f9fc4"
LANE = "#9aa2ac"
TRACK = "#1a85c8"
CLUTTER = "#8795a1"
LEAD = "#e0900a"
THREAT = "#ff2a1f"
TRUTH = "#9467bd"
FREE_SPACE = "#009e73"
WARNING = "#f03328"
OF_ROLE = {"radar": "#e6b400", "camera": "#cc79a7", "objects": "#56b4e9", "laser": "#4fbf9f"}
# The lead, and whatever the truck is about to hit.
NOTABLE = (LEAD, THREAT)


def rgb(colour: str) -> tuple[int, int, int]:
    """Splits '#rrggbb' into three numbers from 0 to 255."""
    red, green, blue = bytes.fromhex(colour[1:])
    return red, green, blue
