"""What a kick-down overrides, and when."""

import pytest
from gate_rig import PROFILE, STOPPING, engaged_truck, held_by


@pytest.fixture
def truck(profile_of):
    return engaged_truck(profile_of(PROFILE))


KICKS = [
    ({"accelerator": 0.9}, {"accelerator": 0.95}),
    ({"accelerator": 1.0, "kick_down": False}, {"accelerator": 1.0, "kick_down": True}),
]


@pytest.mark.parametrize(("up", "down"), KICKS)
@pytest.mark.parametrize("from_the_start", [True, False])
def test_held_kick_down_overrides_all_but_emergency_braking(truck, up, down, from_the_start):
    truck.hold(0 if from_the_start else 40, up)
    assert truck.hold(40, down, cruise=0.5, other=-3.0) == held_by("kick_down")
    assert truck.hold(40, down, aeb=-6.0) == STOPPING
    assert truck.hold(40, up, aeb=-6.0) == STOPPING
    assert truck.hold(2000, down, aeb=-6.0) == held_by("kick_down")
    assert truck.hold(40, down | {"brake": True}, aeb=-6.0) == STOPPING
    assert truck.hold(40, up, aeb=-6.0) == STOPPING


def test_foot_that_wanders_about_the_threshold_makes_no_new_kick_down(truck):
    truck.hold(40, {"accelerator": 0.96})
    for pedal in (0.91, 0.96, 0.94, 1.0):
        assert truck.hold(40, {"accelerator": pedal}, aeb=-6.0) == STOPPING


def test_pedal_first_seen_below_the_threshold_can_kick_down(truck):
    assert truck.hold(40, {"accelerator": 0.94}, aeb=-6.0) == STOPPING
    assert truck.hold(40, {"accelerator": 1.0}, aeb=-6.0) == held_by("kick_down")


def test_kick_down_that_was_made_before_the_hazard_and_arrives_late_overrides_nothing(truck):
    truck.sense("driver", kick_down=False)
    truck.hold(200)
    truck.hold(40, aeb=-6.0)
    truck.sense("driver", age_ms=100, kick_down=True)
    assert truck.hold(40, aeb=-6.0) == STOPPING


@pytest.mark.parametrize(
    ("plugin", "warning", "pause_ms", "is_answer"),
    [
        ("aeb", {"level": 1}, 500, True),
        ("aeb", {"level": 1}, 501, False),
        ("aeb", {"level": 0}, 10, False),
        ("lane", {"level": 2, "cause": "lane_departure_left"}, 10, False),
        ("lane", {"level": 1, "cause": "collision"}, 10, True),
        ("unheard", {"level": 1, "cause": "collision"}, 10, False),
    ],
)
def test_kick_down_during_the_warning_overrides_the_braking_that_follows(
    truck, plugin, warning, pause_ms, is_answer
):
    truck.sense("driver", kick_down=False)
    truck.ask(plugin, "warning", **warning)
    truck.wait(5)
    truck.sense("driver", kick_down=True)
    truck.wait(pause_ms - 5)
    truck.ask("aeb", demand=-6.0)
    state = truck.hold(1000, {"kick_down": True}, aeb=-6.0)
    assert state == (held_by("kick_down") if is_answer else STOPPING)


def test_later_warning_of_another_plugin_does_not_undo_a_kick_down(truck):
    truck.hold(40, {"kick_down": False}, aeb=-6.0)
    truck.hold(40, {"kick_down": True}, aeb=-6.0)
    truck.ask("lane", "warning", level=1, cause="collision")
    assert truck.hold(40, {"kick_down": True}, aeb=-6.0) == held_by("kick_down")


@pytest.mark.parametrize(("braking_ms", "state"), [(0, STOPPING), (40, held_by("kick_down"))])
def test_pedal_that_comes_back_from_an_outage_was_pressed_when_that_began(truck, braking_ms, state):
    truck.hold(braking_ms, aeb=-6.0)
    truck.sense("driver", accelerator=0.5)
    truck.hold(1000, aeb=-6.0)
    assert truck.hold(40, {"accelerator": 0.96}, aeb=-6.0) == state


def test_gentle_braking_is_no_hazard_that_a_kick_down_answers(truck):
    truck.hold(40, {"kick_down": False}, cruise=-1.0)
    truck.hold(40, {"kick_down": True}, cruise=-1.0)
    assert truck.hold(40, {"kick_down": True}, cruise=-6.0) == ("cruise", -6.0, "")


@pytest.mark.parametrize(("pedal", "is_trusted"), [(1.1, True), (1.11, False)])
def test_accelerator_in_percent_never_passes_for_a_kick_down(truck, caplog, pedal, is_trusted):
    truck.hold(40, {"accelerator": 0.0}, aeb=-6.0)
    for value in (pedal, 1.0):
        state = truck.hold(40, {"accelerator": value}, aeb=-6.0)
        assert state == (held_by("kick_down") if is_trusted else STOPPING)
    told = [each.name for each in caplog.records if "Is its unit %?" in each.message]
    assert told == ([] if is_trusted else ["fusion"])
