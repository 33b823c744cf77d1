import pytest
from sim_rig import decision, play

from fusion_core import Plugin, UserError, api, every
from fusion_core.judging import slip_in

ROAD = "duration: 10\ntruck: {speed: 10}\ntraffic: {car: {gap: 200, speed: 5}}\n"


class Blip(Plugin):
    @every(0.05)
    def tick(self):
        time_s = self.system.now_ns() % 10**11 / 1e9
        self.system.store("mine", {"time": time_s, "mode": "late" if time_s > 5 else "early"})
        self.system.store("truth", {"gap": 1.0})
        self.system.store("fickle", {"value": "none" if time_s > 5 else 1.0})
        if 6.5 < time_s < 6.65:
            self.system.command("warning", {"level": 1, "cause": "collision"})
        else:
            self.system.release("warning")
        if time_s < 4:
            self.system.store("brief", {"value": time_s})


@pytest.fixture
def judged(tmp_path):
    def run(*criteria):
        text = "".join(f"  - {{{each}}}\n" for each in criteria)
        (tmp_path / "mine.yaml").write_text(f"{ROAD}criteria:\n{text}")
        return api.simulate(tmp_path / "mine.yaml", only=Blip).criteria

    return run


def test_always_never_and_at_some_time_are_told_apart(judged):
    warns, window = "actuator.warning.level >= 1", "from: 6 s, until: 8 s"
    expected = {
        f"measure: warning_level, at_least: 1, {window}": True,
        f"at_some_time: {warns}, {window}": True,
        f"at_some_time: {warns}, for: 0.5 s, {window}": False,
        f"at_some_time: {warns}, until: 6 s": False,
        f"always: {warns}, {window}": False,
        f"never: {warns}": False,
        f"never: {warns}, for: 0.2 s": True,
        f"never: {warns}, from: 7 s": True,
        'at_some_time: actuator.warning.cause == "collision"': True,
        'never: actuator.warning.cause == "lane_departure"': True,
        "measure: warning_level, cause: collision, at_least: 1": True,
        "measure: warning_level, cause: lane_departure, at_least: 1": False,
        'always: mine.mode == "late", from: 5.1 s': True,
        "always: mine.time < 11": True,
        "always: mine.time < 11, from: 0 s": False,
        "always: brief.value < 11": False,
        "always: truth.gap > 149 m and truth.car.speed == 18 km/h": True,
        "always: wheels.speed > 35 km/h": True,
        "never: any(truth.objects.x < 150)": True,
    }
    verdicts = judged(*expected)
    assert dict(zip(expected, (each.passes for each in verdicts), strict=True)) == expected
    assert (verdicts[2].value, verdicts[4].value) == pytest.approx((0.15, 7.5), rel=0.1)
    assert (verdicts[4].remark, verdicts[5].remark[:6]) == ("Not at 6.00 s.", "At 6.5")


@pytest.mark.parametrize(
    ("condition", "remark"),
    [
        ("mine.tyme > 99", "Did you mean 'time'"),
        ("mien.time > 99", "There is no sensor 'mien'"),
        ("truth.car.sped > 99", "Did you mean 'speed'"),
        ("truth.cat.speed > 99", "no key 'cat.speed'"),
        ('actuator.warning.cause == "colision"', "Did you mean 'collision'"),
        ("fickle.value > 2", "'fickle.value' is a text"),
        ("truth.gap < 1 s", "The units do not fit"),
    ],
)
def test_never_does_not_pass_by_a_slip(judged, condition, remark):
    (verdict,) = judged(f"never: {condition}")
    assert (verdict.passes, remark in verdict.sentence()) == (False, True)


def test_road_users_truth_ends_when_it_leaves(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "duration: 2\ntraffic: {car: {gap: 9, leaves: 1}, objects: {gap: 50}}\ncriteria:\n"
        "- {at_some_time: truth.car.gap < 10}\n- {always: truth.objects.x > 0}"
    )
    there, others = api.simulate(tmp_path / "s.yaml", only=Blip).criteria
    assert (there.value, others.value) == (1, 100)


def test_measures_say_in_reverse_what_they_say_forwards(drive_of):
    def measured(speed, gap):
        names = "top_speed", "least_time_gap", "acceleration", "deceleration_over_2_s"
        drive = drive_of(
            f"duration: 3\ntruck: {{speed: {speed}}}\ndriver: [{{at: 0.5, brake: 3}}]\n"
            f"traffic: {{car: {{gap: {gap}}}}}\ncriteria:\n"
            + "".join(f"- {{measure: {each}, at_most: 1}}\n" for each in names)
        )
        list(drive)
        return [each.value for each in drive.verdicts()]

    assert measured(-4, -20 - 16.5 - 4.5) == pytest.approx(measured(4, 20), abs=0.05)


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("traffic: {car: {gap: 50, script: [{when: {gap: 9}, speed: 1}]}}", "car.script.0 has not"),
        ("traffic: {car: {gap: -10}}", "from the start"),
        (
            "traffic: {car: {gap: 5}}\ndriver: [{when: {warning: 1}, brake: 5}]\n"
            "sensors: {v2v: {reports: [{when: {gap: 9}, values: {a: 1}}]}}",
            "",
        ),
    ],
)
def test_what_has_not_happened_is_remarked_on(drive_of, caplog, text, remark):
    list(drive_of(f"duration: 1\n{text}"))
    assert remark in caplog.text if remark else not caplog.text


@pytest.mark.parametrize("measure", ["top_speed", "impact_speed"])
def test_collision_that_no_criterion_judges_is_remarked_on(drive_of, caplog, measure):
    drive = drive_of(
        "duration: 1\ntruck: {speed: 10}\ntraffic: {car: {gap: 6}}\n"
        f"criteria: [{{measure: {measure}, at_most: 99}}]"
    )
    list(drive)
    assert [each.passes for each in drive.verdicts()] == [True]
    assert ("the truck and car collide at 0.6" in caplog.text) == (measure == "top_speed")


def warned_and_braked(drive_of, measure, warned_s=0.5, **warning):
    """Gives the verdict, where the plugin `p` brakes at 1.5 s."""
    drive = drive_of(
        f"duration: 2\ntruck: {{speed: 10}}\ncriteria: [{{measure: {measure}, at_least: -9}}]"
    )
    braking = decision("acceleration", 9, demand=-6.0)
    play(drive, (warned_s, decision("warning", 9, level=2, **warning)), (1.5, braking))
    return drive.verdicts()[0]


@pytest.mark.parametrize(
    ("warning", "named", "lasted_s"),
    [
        ({"winner": "other", "cause": "lane_departure_left"}, "", 0),
        ({"winner": "other"}, "", 0),
        ({"cause": "emergency_braking_off"}, "", 0),
        ({"winner": "other", "cause": "collision"}, "", 1),
        ({"winner": "other", "cause": "too_near"}, ", cause: too_near", 1),
        ({"cause": "too_near"}, "", 1),
        ({}, "", 1),
    ],
)
def test_only_a_warning_of_the_collision_counts_before_braking(drive_of, warning, named, lasted_s):
    for measure in "warning_before_braking", "two_modes_before_braking":
        verdict = warned_and_braked(drive_of, measure + named, **warning)
        assert verdict.value == pytest.approx(lasted_s, abs=0.03)
    lost = warned_and_braked(drive_of, "speed_lost_while_warning" + named, **warning)
    assert lost.passes == bool(lasted_s)


def test_warning_after_the_braking_is_none_before_it(drive_of):
    assert warned_and_braked(drive_of, "speed_lost_while_warning", warned_s=1.8).value is None


@pytest.mark.parametrize(
    ("cause", "counts"), [("lane_departure_left", True), ("", True), ("overspeed", False)]
)
def test_only_a_warning_of_the_lane_counts_for_the_overshoot(drive_of, cause, counts):
    verdict = warned_and_braked(drive_of, "overshoot_at_warning", cause=cause)
    assert (verdict.passes, "overspeed" in verdict.remark) == (counts, not counts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("traffic: {car: {gap: 50, appears: 0.5, leaves: 0.2}}", "leaves: it would never be there"),
        ("sensors: {radar: {dies: 0.5, returns: 0.2}}", "returns: it would never fail"),
        ("sensors: {radar: {returns: 0.2}}", "returns: it would never fail"),
    ],
)
def test_danger_that_ends_before_it_begins_is_refused(drive_of, text, message):
    with pytest.raises(UserError, match=message):
        drive_of(f"duration: 1\n{text}")


def test_measure_does_not_pass_by_a_misspelt_cause(judged):
    (verdict,) = judged("measure: warning_level, cause: colision, at_most: 0")
    assert (verdict.passes, "Did you mean 'collision'" in verdict.sentence()) == (False, True)


@pytest.mark.parametrize(
    ("key", "text", "had", "is_slip"),
    [
        ("cause", "COLLISION", "collision", True),
        ("cause", "lane_departure", "lane_departure_left", True),
        ("cause", "lane_departure_right", "lane_departure_left", False),
        ("state", "braking", "braking_softly", False),
        ("state", "inactive", "active", False),
        ("state", "available", "unavailable", False),
        ("state", "warning_2", "warning_1", False),
        ("state", "inactve", "inactive", True),
    ],
)
def test_slip_is_told_from_another_word(key, text, had, is_slip):
    assert bool(slip_in(f"mine.{key}", text, {had})) == is_slip


def test_function_is_given_the_run_with_its_truth(judged, tmp_path):
    (tmp_path / "checks.py").write_text(
        "def least_gap(run): return run.frame('truth').gap.min()\n"
        "def warned(run): return len(run.interventions('blip', 'warning')) == 1\n"
        "def is_quiet(run): assert not run.interventions(), 'it warned'\n"
        "def asserts(run): assert run.frame('truth.car').speed.max() == 5\n"
        "def text(run): return 'yes'\n"
    )
    verdicts = judged(
        "function: checks.py:least_gap, at_least: 149",
        *(
            f"function: checks.py:{e}"
            for e in ("warned", "is_quiet", "asserts", "least_gap", "text")
        ),
    )
    assert [each.passes for each in verdicts] == [True, True, False, True, False, False]
    assert verdicts[0].value == pytest.approx(150, abs=0.01)
    assert "it warned" in verdicts[2].remark
    with pytest.raises(UserError, match="Did you mean 'warned'"):
        judged("function: checks.py:warnd")


def test_no_plugin_can_read_the_truth_live_or_from_the_bag(tmp_path):
    class Spy(Plugin):
        @every(0.5)
        def look(self):
            found = sum(len(self.system.latest(each, 1)) for each in ("truth", "truth.objects"))
            self.system.store("spied", {"found": found, "real": len(self.system.latest("imu", 1))})

    (tmp_path / "s.yaml").write_text(ROAD + "criteria: [{measure: impact_speed, at_most: 0}]")
    simulated = api.simulate(tmp_path / "s.yaml", only=Spy, out=tmp_path / "out")
    for run in simulated, api.replay(tmp_path / "out", only=Spy):
        assert (run.frame("spied").found.max(), run.frame("spied").real.max()) == (0, 1)
    truth = api.read(tmp_path / "out").frame("truth")
    assert (len(truth), truth.gap.iloc[0]) == (pytest.approx(500, abs=1), pytest.approx(200))
