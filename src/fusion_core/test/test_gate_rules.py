import math

import pytest

from fusion_core import UserError
from fusion_core.gate import rules
from fusion_core.gate.rules import Bid, Driver, Truck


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


@pytest.mark.parametrize(
    ("bid", "is_emergency"),
    [
        (Bid("anybody", -4.0), True),
        (Bid("anybody", -3.99), False),
        (Bid("emergency_braking", -0.01), True),
        (Bid("emergency_braking", 0.0), False),
    ],
)
def test_what_is_emergency_braking(actuator, bid, is_emergency):
    assert rules.is_emergency(bid, actuator()) is is_emergency


@pytest.mark.parametrize(
    ("driver", "override"),
    [
        (Driver(), ""),
        (Driver(is_braking=True, accelerator=0.9), ""),
        (Driver(is_kicking_down=True), ""),
        (Driver(is_kicking_down=True, kicked_down_ns=100), ""),
        (Driver(is_kicking_down=True, kicked_down_ns=101), "kick_down"),
        (Driver(is_braking=True, is_kicking_down=True, kicked_down_ns=101), ""),
    ],
)
def test_only_a_kick_down_after_the_hazard_began_overrides_emergency_braking(driver, override):
    assert rules.emergency_override(driver, hazard_since_ns=100) == override


@pytest.mark.parametrize(
    ("driver", "is_cancelled", "override"),
    [
        (Driver(), False, ""),
        (Driver(accelerator=0.05, has_parked=True), False, ""),
        (Driver(accelerator=0.051), False, "accelerator"),
        (Driver(is_kicking_down=True, accelerator=1.0), False, "kick_down"),
        (Driver(is_braking=True, is_kicking_down=True), False, "brake"),
        (Driver(is_braking=False), True, "brake"),
    ],
)
def test_either_pedal_overrides_gentle_braking(driver, is_cancelled, override):
    assert rules.braking_override(driver, is_cancelled=is_cancelled) == override


SEEN = Driver(is_braking=False)


@pytest.mark.parametrize(
    ("driver", "truck", "must_see", "override"),
    [
        (SEEN._replace(accelerator=0.94), Truck(speed=-0.05), True, ""),
        (Driver(), Truck(), False, ""),
        (Driver(), Truck(), True, "driver_unknown"),
        (Driver(is_braking=True), Truck(), False, "brake"),
        (Driver(is_kicking_down=True), Truck(), True, "kick_down"),
        (SEEN._replace(has_parked=True), Truck(), True, "parking_brake"),
        (SEEN, Truck(speed=0.0, is_in_reverse_gear=True), True, "reverse"),
        (SEEN, Truck(speed=-0.051), True, "reverse"),
    ],
)
def test_what_keeps_the_truck_from_being_driven(driver, truck, must_see, override):
    assert rules.driving_override(driver, truck, "", must_see=must_see) == override
    found = rules.driving_override(driver, truck, "a cause", must_see=must_see)
    assert found == (override or "a cause")


@pytest.mark.parametrize(
    ("is_steering", "must_see", "override"),
    [
        (False, True, ""),
        (True, False, "steering_torque"),
        (None, False, ""),
        (None, True, "driver_unknown"),
    ],
)
def test_drivers_hands(is_steering, must_see, override):
    assert rules.steer_override(Driver(is_steering=is_steering), must_see=must_see) == override


@pytest.mark.parametrize(
    ("demand", "is_emergency", "refuses", "limit", "answer"),
    [
        (-2.0, False, None, None, ""),
        (-2.0, False, 0, -2.0, ""),
        (-2.1, False, 0, -2.0, "limited by the brakes"),
        (-6.0, True, 1, -2.0, ""),
        (-0.1, False, 1, None, "refused by the brakes"),
        (-6.0, True, 2, None, "refused by the brakes"),
        (0.0, False, 2, 1.0, ""),
    ],
)
def test_answer_of_the_brakes(demand, is_emergency, refuses, limit, answer):
    truck = Truck(brakes_refuse=refuses, brakes_demand_limit=limit)
    assert rules.answer_of_brakes(demand, truck, is_emergency=is_emergency) == answer


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ({"level": 1, "cause": "text"}, ""),
        ({"level": True, "cause": 2.0}, ""),
        ({"cause": "text"}, "it lacks 'level'"),
        ({"level": 1, "other": 1}, "'other' is no key of this actuator"),
        ({"level": math.nan}, "'level' is not a finite number"),
        ({"level": -math.inf}, "'level' is not a finite number"),
        ({"level": "1"}, "'level' is not a finite number"),
        ({"level": 1, "cause": math.nan}, "'cause' is not a finite number"),
        ({"level": [1.0]}, "'level' is not a finite number"),
    ],
)
def test_unsound_values_are_refused(actuator, values, fault):
    assert rules.fault(values, actuator(name="warning")) == fault


def test_key_that_has_a_limit_cannot_be_text(actuator):
    limited = actuator("{limits: {cause: 5}}", "warning")
    assert rules.fault({"level": 1, "cause": "a"}, limited) == "'cause' is not a finite number"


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
        (1.0, 1.0, 99.0, (1.0, "")),
        (-4.0, -4.0, 99.0, (-4.0, "")),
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
