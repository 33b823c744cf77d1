"""Made-up drives, whose truth is known, and maps of them. Places are east + north * 1j."""

import cmath
import math
from random import Random
from xml.sax.saxutils import quoteattr

import pymap3d

from fusion_core.testing import START_NS, Bench

ORIGIN = (57.7, 11.9, 0.0)
STEP_S = 0.05


def winding(time_s):
    """Speed and curvature."""
    return 15 + 6 * math.sin(time_s / 6), 0.008 * math.sin(time_s / 5)


def drive(
    duration_s,
    motion=winding,
    *,
    bias=0.0,
    scale=1.0,
    delay_s=0.0,
    late_s=0.0,
    scatter=0.2,
    period_s=1.0,
    gyro=True,
    has_wheels=lambda time_s: True,
    spoil=lambda time_s, place: place,
    antenna=0j,
    vehicle="truck",
    drift=0.0,
    measured=lambda time_s, speed: speed,
    map=None,
):
    """The bench, and for each pose its time, error, heading error and values.

    `delay_s` is hidden in the stamps, and `late_s` is not. `spoil` changes a fix, or withholds it.
    With `gyro` False the truck has a steering sensor, and with None neither.
    """
    bench = Bench("localization", vehicle=vehicle, parameters={"map": map or ""})
    random, truth = Random(1), path_of(duration_s, motion)
    for step in range(len(truth)):
        time_s = step * STEP_S
        speed, curvature = motion(time_s)
        if has_wheels(time_s):
            bench.feed("wheels", {"speed": measured(time_s, speed) * scale})
        bias += drift * STEP_S
        if gyro:
            bench.feed("imu", {"yaw_rate": speed * curvature + bias + random.gauss(0, 0.002)})
        elif gyro is not None:
            bench.feed("steering", {"angle": math.atan(curvature * 3.7) * 20 * 1.05 + 0.03})
        taken = step - round((delay_s + late_s) / STEP_S)
        if taken >= 0 and step % round(period_s / STEP_S) == 0:
            noise = complex(random.gauss(0, scatter), random.gauss(0, scatter))
            fix = spoil(time_s, truth[taken][0] + antenna * cmath.rect(1, truth[taken][1]) + noise)
            if isinstance(fix, complex):
                latitude, longitude, _ = pymap3d.enu2geodetic(fix.real, fix.imag, 0, *ORIGIN)
                fix = {"latitude": float(latitude), "longitude": float(longitude)}
            if fix:
                bench.feed("gnss", fix, age_s=late_s)
        bench.advance(STEP_S)
    poses = []
    for pose in bench.results("pose")[:-1:5]:
        step = round((pose.stamp_ns - START_NS) / 1e9 / STEP_S)
        east, north, _ = pymap3d.geodetic2enu(pose["latitude"], pose["longitude"], 0, *ORIGIN)
        turn = abs(math.remainder(pose["yaw"] - truth[step][1], math.tau))
        poses.append((step * STEP_S, abs(complex(east, north) - truth[step][0]), turn, pose))
    return bench, poses


def worst(poses, since_s, until_s=math.inf):
    return max(error for time_s, error, *_ in poses if since_s <= time_s <= until_s)


def outage(start_s):
    return lambda time_s, place: None if time_s >= start_s else place


def honest_share(poses, since_s=0.0):
    within = [
        error <= 3 * pose["accuracy"] for time_s, error, _, pose in poses if time_s >= since_s
    ]
    return sum(within) / len(within)


def path_of(duration_s, motion):
    """The true place and heading at every step."""
    place, yaw, path = 0j, 2.0, []
    for step in range(round(duration_s / STEP_S)):
        path.append((place, yaw))
        speed, curvature = motion((step + 0.5) * STEP_S)
        place += cmath.rect(speed * STEP_S, yaw + speed * curvature * STEP_S / 2)
        yaw += speed * curvature * STEP_S
    return path


def road_along(motion, from_s, to_s, left_m=0.0):
    """The driven path, with a node each second, or a line beside it."""
    path = path_of(to_s + 1, motion)[round(from_s / STEP_S) :: round(1 / STEP_S)]
    return [place + cmath.rect(left_m, yaw + math.pi / 2) for place, yaw in path]


def write_map(file, *ways):
    """Each way is its places and its tags. They are numbered from 1, and meet at equal places."""
    ids = {place: n for n, place in enumerate({p: 0 for places, _ in ways for p in places}, 1)}
    lines = ['<osm version="0.6">']
    for place, n in ids.items():
        latitude, longitude, _ = pymap3d.enu2geodetic(place.real, place.imag, 0, *ORIGIN)
        lines.append(f'<node id="{n}" lat="{latitude:.7f}" lon="{longitude:.7f}"/>')
    for n, (places, tags) in enumerate(ways, 1):
        nodes = "".join(f'<nd ref="{ids[each]}"/>' for each in places)
        tags = {"highway": "residential"} | tags
        said = "".join(f'<tag k="{key}" v={quoteattr(each)}/>' for key, each in tags.items())
        lines.append(f'<way id="{n}">{nodes}{said}</way>')
    file.write_text("\n".join([*lines, "</osm>"]), encoding="utf-8")
    return file
