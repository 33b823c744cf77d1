"""What a track, a detection and a sensor's model consist of.

A point or a direction on the ground is ahead + left * 1j, in base_link at the tracker's time.
"""

from typing import Annotated, Any

import numpy as np

# A track's state: its position, its velocity over the ground, and its acceleration along x.
X, Y, VX, VY, AX = range(5)
STATES = 5

RADAR, CAMERA, OBJECTS = range(3)


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


TRACK = _record(
    mean=(float, STATES),
    covariance=(float, (STATES, STATES)),
    # From 1, once it is confirmed.
    id=int,
    kind=int,
    kind_lead=float,
    # With a measured box its position is its centre. Else it is the middle of its nearer end,
    # from which `axis` points along its body.
    has_box=bool,
    has_yaw=bool,
    # Whether that box is from a sensor that measures it. A camera guesses.
    is_box_sure=bool,
    # When an object list last missed it, that knows its kind and has never seen it.
    denied_s=float,
    axis=complex,
    length=float,
    width=float,
    # The log of the odds that it exists, less a constant; and for how long it has been missed.
    evidence=float,
    missed_s=float,
    # When it was first and last seen, since when without a break, and up to when misses count.
    first_s=float,
    seen_s=float,
    unbroken_s=float,
    accounted_s=float,
    # A bit for each sensor that has seen it; the last one; and when another one last did.
    seen_by=int,
    last_sensor=int,
    other_seen_s=float,
    # The numbers of the last scan that hit it, and of the last that gave it a detection of its own.
    scan=int,
    own_scan=int,
    is_dropped=bool,
    # How often a camera or a lidar has seen it, and when last.
    optical_hits=int,
    optical_s=float,
    # The same for a radar, and how often with a Doppler speed that shows motion.
    radar_hits=int,
    radar_s=float,
    moving_hits=int,
    # Of late: the share of radar scans that saw it, and the share of those that saw it move. Its
    # cross-section: of late, at its best, and in this scan.
    radar_share=float,
    moving_share=float,
    rcs=float,
    best_rcs=float,
    scan_rcs=float,
    # Of late: the share of those scans in which it gave several returns; and in this one, how many.
    several_share=float,
    scan_returns=int,
    # For a line fitted to its cross-section over 1 / range²: the count, the means of the two, and
    # the sums of the first's squared deviations and of the products of both's.
    fit_count=int,
    fit_nearness=float,
    fit_rcs=float,
    fit_squares=float,
    fit_products=float,
    # How many returns from what stands a scan of its radar has.
    clutter=float,
    # The greatest range at which a radar has seen it, since its last long break.
    farthest=float,
    # For learning a radar's yaw: the mean of that radar's raw points, its weight, and how it would
    # move with the yaw and with the gyro's bias.
    witness=int,
    raw_mean=complex,
    raw_weight=float,
    raw_per_yaw=complex,
    raw_per_bias=complex,
    # Whether it is in the path, and since when it has seemed otherwise; since when on a collision
    # course; since when it comes straight at the truck; and since when it moves towards the path.
    is_in_path=bool,
    path_doubt_s=float,
    course_s=float,
    head_on_s=float,
    swerving_s=float,
    # When the truck was last likely to hit it, and when it was found again soon after.
    threat_s=float,
    found_s=float,
)

DETECTION = _record(
    position=complex,
    # As the sensor gave it, before its yaw was corrected.
    raw=complex,
    # Where the sensor was, the direction from there, and the variances along and across that.
    origin=complex,
    sight=complex,
    along=float,
    across=float,
    # Up to two speeds over the ground: along `direction`, and to its left. An unknown one is NaN.
    direction=complex,
    speed=float,
    sideways=float,
    speed_variance=float,
    is_standing=bool,
    is_guessed=bool,
    is_at_edge=bool,
    evidence=float,
    kind=int,
    length=float,
    width=float,
    yaw=float,
    rcs=float,
    # The track that it has been given to, or -1; and whether it lies on that one's end.
    track=int,
    is_on_end=bool,
)

SENSOR = _record(
    number=int,
    role=int,
    mount=complex,
    facing=complex,
    # Its field of view. Unless that `is_view_known`, it is as far and wide as it has seen anything.
    reach=float,
    half_angle=float,
    is_view_known=bool,
    looks_ahead=bool,
    # A bit for each kind that it has reported.
    kinds=int,
    # Whether it has given a cross-section other than zero; how many returns from what stands its
    # scans have of late.
    has_rcs=bool,
    clutter=float,
    # For each kind, the log of the odds of the best score that it has given.
    best_log_odds=(float, 16),
    # Its errors as one sigma, along and across the line of sight, growing with range.
    along_m=float,
    along_share=float,
    across_m=float,
    across_rad=float,
    speed=float,
    speed_share=float,
    kind_weight=float,
    # The log of the odds of a score that speaks neither for nor against a detection; and the
    # evidence against a track in its view that only other sensors see.
    neutral_log_odds=float,
    cross_miss=float,
    # By how much a radar is turned to the left of its mount, as far as is known.
    yaw=float,
    yaw_variance=float,
    period_s=float,
    scanned_s=float,
)

Track = Annotated[Any, TRACK, 0]
Tracks = Annotated[Any, TRACK, 1]
Detection = Annotated[Any, DETECTION, 0]
Detections = Annotated[Any, DETECTION, 1]
Sensor = Annotated[Any, SENSOR, 0]
Sensors = Annotated[Any, SENSOR, 1]
Vector = Annotated[Any, float, 1]
Matrix = Annotated[Any, float, 2]
