"""`fusion clip`, and `fusion replay --from --to`."""

import re
from pathlib import Path

import pytest
from commands import fusion, in_process
from evaluating import OVERSPEED, drive, fast_from

from fusion_core import UserError
from fusion_core.api import evaluate, read, replay

# It warns only once it has been running for so long.
SLOW_TO_WARM = (
    OVERSPEED.replace("if (", "self.n += 1\n        if self.n > 10 * self.needs_s and (")
    .replace("    cause =", "    n, needs_s = 0, Parameter(0.0)\n    cause =")
    .replace("def check(self):", "def check(self):\n        if not self.n: print('starts')")
)


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drive(Path("day/drive"), fast_from(205.03, 208), duration_s=220, hz=4)
    Path("overspeed.py").write_text(SLOW_TO_WARM)
    Path("day/vehicle.yaml").write_text(
        "vehicle: {width: 2.1}\nplugins: {overspeed: {file: ../overspeed.py}}"
    )


def clip(source, *options, **more):
    return fusion("clip", source, "--from", 203, "--to", 210, "--out", "clip", *options, **more)


def test_clip_is_a_bag_of_its_own_with_the_drives_seconds_and_profile():
    said = clip("day/drive").stdout
    assert "203 to 210 s, after a warm-up from 193 s" in said
    assert "The whole run has the same interventions there." in said
    times = read("clip").frame("wheels")["time_s"]
    assert (times.min(), times.max()) == (193, 210)
    whole, again = replay("day/drive"), replay("clip", plugins="overspeed.py")
    assert again.interventions("overspeed") == whole.interventions("overspeed") != []
    assert "went out" in in_process(*re.search("fusion (explain.*)", said)[1].split())
    names = {}
    exec(said.partition("until it is gone:\n")[2], names)
    with pytest.raises(AssertionError):
        names["test_no_false_intervention"]()
    assert '"width": 2.1' in Path("clip/metadata.yaml").read_text().replace("\\", "")


def test_warm_up_is_lengthened_until_the_interventions_agree():
    done = clip("day/drive", "--set", "overspeed.needs_s=30")
    assert "after a warm-up from 163 s" in done.stdout
    assert "differ" not in done.stderr


def test_it_says_so_if_they_still_differ():
    done = clip("day/drive", "--set", "overspeed.needs_s=200")
    assert "after a warm-up from 43 s" in done.stdout
    assert re.search(r"still differ.*\n  vanished: 205.30 to .* warning by overspeed", done.stderr)
    done = clip("day/drive", "--set", "overspeed.needs_s=200", "--warm-up", 999, "--overwrite")
    assert "the same interventions" in done.stdout


def test_whole_run_is_not_run_again_if_its_bag_or_the_cache_has_it():
    replay("day/drive", out="run")
    assert clip("run", "--plugin", "overspeed.py").stdout.count("starts") == 1
    evaluate("day")
    assert clip("day/drive", "--overwrite").stdout.count("starts") == 1
    Path("overspeed.py").write_text(SLOW_TO_WARM.replace("20.0", "30.0"))
    said = clip("run", "--plugin", "overspeed.py", "--overwrite").stdout
    assert (said.count("starts"), "has no interventions there" in said) == (2, True)


@pytest.mark.parametrize(("from_s", "to_s"), [(230, 240), (9, 8), (-1, 5), ("nan", 5)])
def test_stretch_outside_the_run_is_refused(from_s, to_s):
    refused = fusion("clip", "day/drive", "--from", from_s, "--to", to_s, "--out", "clip", status=2)
    assert (refused.stderr.count("error: "), Path("clip").exists()) == (1, False)


def test_profile_beside_is_taken_for_reading_and_only_named_where_it_would_run_code():
    assert "Using the profile beside" in fusion("inspect", "day/drive").stderr
    done = fusion("replay", "day/drive", "--to", 1, "--out", "out")
    assert "give --vehicle" in done.stderr
    assert "starts" not in done.stdout
    assert "Did you mean day/drive?" in fusion("inspect", "day", status=2).stderr.replace(
        f"{Path.cwd()}/", ""
    )


def test_replay_of_a_stretch_keeps_the_runs_seconds_also_for_an_outage():
    options = "--vehicle", "day/vehicle.yaml", "--from", 200, "--drop", "wheels:200-207"
    said = fusion("replay", "day/drive", *options, "--out", "out").stdout
    assert "Replayed 20.0 s" in said
    assert re.search(r"207.00 to 208.\d\d s: warning", said)
    with pytest.raises(UserError, match="no --from or --to"):
        in_process("replay", "out", "--exact", "--to", 5)
