import math

import pytest

from fusion_core import UserError
from fusion_core.gate import rules
from fusion_core.gate.rules import Bid, Driver


@pytest.fixture
def actuator(profile_of):
    def load(settings="{}", name="acceleration"):
        return profile_of(f"actuators:\n  {name}: {settings}").actuators[name]

    return load


BIDS = [Bid("z", 0.5), Bid("b", -1.0), Bid("a", -1.0), Bid("c", 0.2)]


@pytest.mark.parametrize(
    ("settings", "plugin"),
    [
        ("{}", "a"),
        ("{plugins: [c, b]}", "b"),
        ("{plugins: [c, b], choose: priority}", "c"),
        ("{choose: priority}", "a"),
        ("{choose: highest}", "z"),
    ],
)
def test_winner(actuator, settings, plugin):
    assert rules.winner(BIDS, actuator(settings)).plugin == plugin


CRUISE, SLOWING = Bid("cruise", 0.5), Bid("cruise", -3.99)
HARD, LISTED = Bid("anybody", -4.0), Bid("emergency_braking", -1.0)


@pytest.mark.parametrize(
    ("bid", "driver", "override"),
    [
        (CRUISE, Driver(brake=0, accelerator=0.94), ""),
        (CRUISE, Driver(brake=1), "brake"),
        (SLOWING, Driver(brake=0.1), "brake"),
        (HARD, Driver(brake=1), ""),
        (LISTED, Driver(brake=1), ""),
        (Bid("emergency_braking", 1.0), Driver(brake=1), "brake"),
        (HARD, Driver(brake=0, kick_down=1), "kick_down"),
        (CRUISE, Driver(kick_down=1), "kick_down"),
        (HARD, Driver(accelerator=0.95), "kick_down"),
        (HARD, Driver(accelerator=1.0, kick_down=0), ""),
        (HARD, Driver(brake=1, kick_down=1), ""),
        (CRUISE, Driver(), ""),
    ],
)
def test_drivers_pedals(actuator, bid, driver, override):
    found = rules.acceleration_override(
        bid, actuator(), driver, is_cancelled=False, must_see_driver=False
    )
    assert found == override


@pytest.mark.parametrize(
    ("bid", "driver", "is_cancelled", "override"),
    [
        (CRUISE, Driver(), False, "driver_unknown"),
        (CRUISE, Driver(brake=0), False, ""),
        (SLOWING, Driver(), False, ""),
        (HARD, Driver(), False, ""),
        (CRUISE, Driver(brake=0), True, "brake"),
        (HARD, Driver(brake=0), True, ""),
    ],
)
def test_truck_is_not_driven_unless_the_brake_pedal_is_seen(
    actuator, bid, driver, is_cancelled, override
):
    found = rules.acceleration_override(
        bid, actuator(), driver, is_cancelled=is_cancelled, must_see_driver=True
    )
    assert found == override


@pytest.mark.parametrize(
    ("torque", "must_see", "override"),
    [
        (2.9, True, ""),
        (3.0, False, "steering_torque"),
        (-3.0, True, "steering_torque"),
        (None, False, ""),
        (None, True, "driver_unknown"),
    ],
)
def test_drivers_hands(torque, must_see, override):
    assert (
        rules.steer_override(Driver(steering_torque=torque), must_see_driver=must_see) == override
    )


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"level": 1, "cause": "text"}, ""),
        ({"level": True, "cause": 2.0}, ""),
        ({"cause": "text"}, "lacks 'level'"),
        ({"level": 1, "other": 1}, "'other' is no key"),
        ({"level": math.nan}, "not a finite"),
        ({"level": -math.inf}, "not a finite"),
        ({"level": "1"}, "not a finite"),
        ({"level": 1, "cause": math.nan}, "not a finite"),
        ({"level": [1.0]}, "not a finite"),
    ],
)
def test_unsound_values_are_refused(actuator, values, fault):
    found = rules.fault(values, actuator(name="warning"))
    assert fault in found
    assert bool(fault) == bool(found)


LIMITS = "{limits: {demand: {value: {0: [-6, 2], 72 km/h: [-4, 1]}, rate: [-10, 2]}}}"


@pytest.mark.parametrize(
    ("value", "before", "speed", "expected"),
    [
        (0.1, 0.0, 0.0, (0.1, "")),
        (1.0, 0.0, 0.0, (0.2, "rate")),
        (-3.0, 0.0, 0.0, (-1.0, "rate")),
        (-9.0, -5.0, 10.0, (-5.0, "value")),
        (-9.0, -5.0, -10.0, (-5.0, "value")),
        (2.0, 2.0, 99.0, (1.0, "value")),
        (-6.0, -6.0, None, (-4.0, "value")),
    ],
)
def test_limits_on_value_and_rate(actuator, value, before, speed, expected):
    assert rules.limited(value, before, 0.1, actuator(LIMITS).limits["demand"], speed) == expected


def test_limit_may_bound_only_the_rate_and_a_built_in_one_stays(actuator):
    own = actuator("{keys: {angle: rad}, limits: {angle: {rate: 90 deg/s}}}", "flap").limits[
        "angle"
    ]
    assert rules.limited(9.0, 0.0, 1.0, own, None) == (pytest.approx(math.pi / 2), "rate")
    built_in = actuator("{limits: {demand: {rate: 1}}}").limits["demand"]
    assert rules.limited(-99.0, -99.0, 1.0, built_in, None) == (-6.5, "value")


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("acceleration", "{limits: {demand: [1.5, -6]}}", "line 2: .*zero between"),
        ("acceleration", "{limits: {demand: [-6]}}", r"\[lowest, highest\]"),
        ("acceleration", "{limits: {demand: [.nan, 1]}}", "should be a number"),
        ("acceleration", "{limits: {demand: [-6 kg, 1]}}", "cannot be converted"),
        ("acceleration", "{limits: {demand: {0: .inf, 9: 1}}}", "must be finite"),
        ("acceleration", "{limits: {demand: {rate: [0, 2]}}}", "rate of zero"),
        ("acceleration", "{limits: {demnd: 1}}", "limits 'demnd', but its keys are demand"),
        ("acceleration", "{limits: {demand: {rat: 1}}}", "Did you mean 'rate'"),
        ("acceleration", "{limit: {demand: 1}}", "Did you mean 'limits'"),
        ("acceleration", "{keys: {a: m}}", "built in"),
        ("acceleration", "{to: nowhere}", "no adapter 'nowhere'"),
        ("accelration", "{plugins: [a]}", "built-in one: acceleration"),
        ("flap", "{keys: {winner: ''}}", "a key of the gate's"),
    ],
)
def test_mistake_in_an_actuator_is_named(actuator, name, settings, message):
    with pytest.raises(UserError, match=message):
        actuator(settings, name)
