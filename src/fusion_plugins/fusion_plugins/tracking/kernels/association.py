"""Gives each detection to the track that explains it best, and corrects that track with it.

A point is compared with the faces of a track's outline, and a box with its centre.
"""

import math

import numpy as np

from fusion_core import compiled, compiled_part
from fusion_plugins.tracking.kernels.kalman import correct, variance_along, widen
from fusion_plugins.tracking.kernels.records import (
    AX,
    RADAR,
    STATES,
    VX,
    VY,
    Detection,
    Detections,
    Matrix,
    Sensor,
    Track,
    Tracks,
    Vector,
    X,
    Y,
)
from fusion_plugins.tracking.kernels.shape import (
    LONGEST_M,
    VEHICLE_SPEED,
    axis_of,
    clamped,
    facing_offset,
    has_radar,
    is_clutter,
    is_faint,
    is_on_foot,
    move,
    norm,
    position_of,
    rear_of,
    take_box,
    velocity_of,
)

# In squared sigmas. One true detection in some thousand lies outside.
_GATE = 16.0
# Costs are twice the log of how much less likely a detection is than one right on a sure track.
_MAX_COST = 30.0
# Of so many tracks that fit a detection, one is left for it.
_MOST_PAIRS = 8
# In doubt, a detection belongs to a confirmed track, and to one of its own kind.
_TENTATIVE_COST, _OTHER_KIND_COST = 4.0, 6.0
_OTHER_RCS_DB = 12.0
# However sure a speed is, a sudden braking must not throw its detection out of the gate.
_GATED_SPEED_VARIANCE = 0.3**2
# A radar's returns wander over a face. Another sensor's point is this near its middle, unless
# hidden.
_MIDDLE_SHARE = 0.15
# The returns of posts beside a vehicle would drag it aside. So within this time of a camera's or a
# lidar's sight of it, a radar says little of that.
_SIGHTED_S, _BESIDE_VARIANCE = 0.35, 3.0**2
# The variance of the speed, across its line of sight, of what a radar sees standing.
_STANDING_VARIANCE = 0.2**2
# A range that the radar no longer confirms may have been a false return's. With each of a camera's
# sightings it grows less sure, by this share of the camera's variance.
_UNRANGED_SHARE = 0.1
# Once another sensor sees it, it may turn out to cross, at this speed.
_CROSSING_SPEED = 2.0

# Where a detection is expected, less the track's position; the outline's own spread along and
# across the track's axis; and whether that is at its end.
_Face = tuple[complex, float, float, bool]


@compiled_part
def _possible_pairs(
    tracks: Tracks, detections: Detections, late_s: float, is_radar: bool
) -> Matrix:
    """Returns rows of a cost, a track and a detection: the best few for each detection."""
    most, count = 1 if is_radar else _MOST_PAIRS, len(detections)
    pairs, worst = np.full((most * count, 3), _MAX_COST), most * np.arange(count)
    # For each detection, and for x and y: its place, and how far off a track may lie for its sake.
    places, slack, most_slack = np.empty((2, count)), np.empty((2, count)), 0.0
    for column, each in enumerate(detections):
        (xx, _, yy), size = _own_noise(each), each.length + each.width
        places[X, column], slack[X, column] = each.position.real, math.sqrt(_GATE * xx) + size
        places[Y, column], slack[Y, column] = each.position.imag, math.sqrt(_GATE * yy) + size
        most_slack = max(most_slack, slack[X, column])
    order = np.argsort(places[X])
    xs = places[X][order]
    for row, track in enumerate(tracks):
        middle, reach = _bounds_of(track, late_s)
        first = np.searchsorted(xs, middle.real - reach.real - most_slack)
        for place in range(first, count):
            column, ahead = order[place], xs[place] - middle.real
            if ahead > reach.real + most_slack:
                break
            is_beside = abs(places[Y, column] - middle.imag) > reach.imag + slack[Y, column]
            if is_beside or abs(ahead) > reach.real + slack[X, column]:
                continue
            slot = worst[column]
            cost = _cost(track, detections[column], late_s, is_radar, pairs[slot, 0])
            if cost < pairs[slot, 0]:
                pairs[slot, 0], pairs[slot, 1], pairs[slot, 2] = cost, row, column
                for other in range(most * column, most * (column + 1)):
                    if pairs[other, 0] > pairs[worst[column], 0]:
                        worst[column] = other
    return pairs


@compiled_part
def _bounds_of(track: Track, late_s: float) -> tuple[complex, complex]:
    """Returns the middle of where its outline may then have been, and how far that reaches."""
    body, covariance = _longest(track) / 2 * track.axis, track.covariance
    middle = position_of(track) - late_s * velocity_of(track) + rear_of(track) * track.axis + body
    ahead = math.sqrt(covariance[X, X]) + late_s * math.sqrt(covariance[VX, VX])
    aside = math.sqrt(covariance[Y, Y]) + late_s * math.sqrt(covariance[VY, VY])
    reach = complex(abs(body.real) + track.width, abs(body.imag) + track.width)
    return middle, reach + math.sqrt(_GATE) * complex(ahead, aside)


@compiled_part
def _longest(track: Track) -> float:
    may_be_truck = not (track.kind or track.has_box) and norm(velocity_of(track)) > VEHICLE_SPEED
    may_be_truck &= abs(track.axis.imag) < 0.5
    return LONGEST_M if may_be_truck and track.length else track.length


@compiled_part
def _cost(track: Track, each: Detection, late_s: float, is_radar: bool, limit: float) -> float:
    """Returns infinity as soon as it is clear that the cost is over the limit."""
    misfit, velocity = 0.0, velocity_of(track) - late_s * track.mean[AX]
    for speed, direction in ((each.speed, each.direction), (each.sideways, 1j * each.direction)):
        if not math.isnan(speed):
            spread = variance_along(track.covariance, VX, direction) + each.speed_variance
            spread += _GATED_SPEED_VARIANCE + late_s**2 * (track.covariance[AX, AX] + 4.0)
            misfit += (speed - (velocity * direction.conjugate()).real) ** 2 / spread
    cost = misfit + (0.0 if track.id and not is_faint(track) else _TENTATIVE_COST)
    if abs(each.rcs - track.rcs) > _OTHER_RCS_DB and (has_radar(track) or not track.optical_hits):
        cost += _OTHER_KIND_COST
    if each.kind and track.kind and is_on_foot(each.kind) != is_on_foot(track.kind):
        cost += _OTHER_KIND_COST
    gate = min(_GATE - misfit, limit - cost)
    return cost + _best_face(track, each, late_s, is_radar, gate)[0] if gate > 0 else math.inf


@compiled_part
def _best_face(
    track: Track, each: Detection, late_s: float, is_radar: bool, gate: float
) -> tuple[float, _Face]:
    then, axis = position_of(track) - late_s * velocity_of(track), track.axis
    if each.length or each.width:
        offset, spread = 0j, 0.0
        if not track.has_box:
            offset = -facing_offset(
                axis_of(each), each.length, each.width, each.position - each.origin
            )
            spread = 0.25 + each.width**2 / 12
        face = offset, spread, spread, True
        return _misfit(track, each, then, late_s, face, gate), face
    half, rear = track.width / 2, rear_of(track)
    eye, point = (each.origin - then) * axis.conjugate(), (each.position - then) * axis.conjugate()
    end = rear if eye.real < rear + track.length / 2 else rear + track.length
    # Other sensors than radars may as well give a box's centre.
    depth = (track.length / 3) ** 2 if track.has_box and not is_radar else 0.0
    # Seen askew, the point lies towards the nearer corner.
    askew = clamped(eye.imag, -half, half) * abs(eye.imag) / max(norm(eye - end), 1e-9)
    seen = complex(end, 0.0 if track.has_box else askew) * axis
    best = seen, depth, half * half / 3, True
    least = _misfit(track, each, then, late_s, best, gate)
    if half and not is_radar:
        face = seen, depth, (_MIDDLE_SHARE * half) ** 2, True
        cost = _misfit(track, each, then, late_s, face, gate)
        if cost < least:
            least, best = cost, face
    # A camera's point lies on a side only if that looks wider than the end, or the end is cut
    # off. Else a track could settle half a width off.
    slope = 0.0 if is_radar or each.is_at_edge else track.width / max(track.length, 1.0)
    if track.length > 1 and abs(eye.imag) > half + slope * abs(eye.real - end):
        if is_radar and rear < eye.real < rear + track.length:
            # From alongside no end shows. The echo stays abreast while the vehicle slides past.
            least = math.inf
        along = clamped(point.real, rear, rear + _longest(track))
        offset = complex(along, math.copysign(half, eye.imag)) * axis
        is_within = along == point.real
        face = offset, track.length**2 / 4 + 4 if is_within else 0.3, 0.05, False
        cost = _misfit(track, each, then, late_s, face, gate) + (0.0 if is_within else 5.0)
        if cost < least:
            least, best = cost, face
    return least, best


@compiled_part
def _noise(track: Track, each: Detection, face: _Face) -> tuple[float, float, float]:
    """Returns xx, xy and yy of the covariance of a detection about where it is expected."""
    (xx, xy, yy), axis, longer = _own_noise(each), track.axis, face[1] - face[2]
    xx, yy = xx + face[2] + longer * axis.real**2, yy + face[2] + longer * axis.imag**2
    return xx, xy + longer * axis.real * axis.imag, yy


@compiled_part
def _own_noise(each: Detection) -> tuple[float, float, float]:
    """The same for the sensor's own error."""
    x, y, longer = each.sight.real, each.sight.imag, each.along - each.across
    return each.across + longer * x * x, longer * x * y, each.across + longer * y * y


@compiled_part
def _misfit(
    track: Track, each: Detection, then: complex, late_s: float, face: _Face, gate: float
) -> float:
    p, t, (xx, xy, yy) = track.covariance, late_s, _noise(track, each, face)
    xx += p[X, X] - 2 * t * p[X, VX] + t * t * p[VX, VX]
    yy += p[Y, Y] - 2 * t * p[Y, VY] + t * t * p[VY, VY]
    xy += p[X, Y] - t * (p[X, VY] + p[Y, VX]) + t * t * p[VX, VY]
    apart, area = each.position - then - face[0], xx * yy - xy * xy
    x, y = apart.real, apart.imag
    distance = (x * x * yy - 2 * x * y * xy + y * y * xx) / area
    return distance + math.log(area / (each.along * each.across)) if distance <= gate else math.inf


@compiled_part
def _correct(track: Track, each: Detection, is_radar: bool, late_s: float, scratch: Matrix) -> None:
    if not is_radar and is_clutter(track) and track.radar_hits:
        widen(track.covariance, VX, 1j, _CROSSING_SPEED**2)
    if each.is_guessed and track.radar_hits and not (has_radar(track) or track.is_box_sure):
        widen(track.covariance, X, each.sight, _UNRANGED_SHARE * each.along)
    _, face = _best_face(track, each, late_s, is_radar, math.inf)
    xx, xy, yy = _noise(track, each, face)
    if is_radar and track.seen_s - track.optical_s < _SIGHTED_S:
        yy += _BESIDE_VARIANCE
    # The error in y is taken less its part that goes with that in x, so the two are independent.
    for weights, noise in ((1 + 0j, xx), (complex(-xy / xx, 1.0), yy - xy * xy / xx)):
        expected = position_of(track) - late_s * velocity_of(track) + face[0]
        expected += late_s**2 / 2 * track.mean[AX]
        innovation = ((each.position - expected) * weights.conjugate()).real
        row = _row(scratch[0], weights, -late_s * weights, late_s**2 / 2 * weights.real)
        correct(track.mean, track.covariance, row, innovation, noise, scratch[1])
    _correct_speed(track, each.direction, each.speed, each.speed_variance, late_s, scratch)
    _correct_speed(track, 1j * each.direction, each.sideways, each.speed_variance, late_s, scratch)
    if each.is_standing and is_clutter(track):
        _correct_speed(track, 1j * each.direction, 0.0, _STANDING_VARIANCE, 0.0, scratch)
    each.is_on_end = face[3]
    if each.length or each.width:
        move(track, face[0])
        take_box(track, each)
    elif not (face[3] or track.has_box or track.kind):
        track.length = max(track.length, (face[0] * track.axis.conjugate()).real)


@compiled_part
def _correct_speed(
    track: Track, direction: complex, speed: float, noise: float, late_s: float, scratch: Matrix
) -> None:
    if not math.isnan(speed):
        expected = ((velocity_of(track) - late_s * track.mean[AX]) * direction.conjugate()).real
        row = _row(scratch[0], 0j, direction, -late_s * direction.real)
        correct(track.mean, track.covariance, row, speed - expected, noise, scratch[1])


@compiled_part
def _row(row: Vector, of_position: complex, of_velocity: complex, of_acceleration: float) -> Vector:
    row[X], row[Y], row[AX] = of_position.real, of_position.imag, of_acceleration
    row[VX], row[VY] = of_velocity.real, of_velocity.imag
    return row


@compiled
def associate(tracks: Tracks, detections: Detections, sensor: Sensor, late_s: float) -> None:
    """Sets each detection's `track`, and corrects the tracks with those that came `late_s` ago.

    A radar may give a track several detections. Any other sensor gives it one, the best pair first.
    """
    pairs = _possible_pairs(tracks, detections, late_s, sensor.role == RADAR)
    is_taken, scratch = np.zeros(len(tracks), np.bool_), np.empty((2, STATES))
    for index in np.argsort(pairs[:, 0].copy()):
        if pairs[index, 0] == _MAX_COST:
            break
        row, each = int(pairs[index, 1]), detections[int(pairs[index, 2])]
        if each.track < 0 and (sensor.role == RADAR or not is_taken[row]):
            is_taken[row], each.track = True, row
            _correct(tracks[row], each, sensor.role == RADAR, late_s, scratch)
