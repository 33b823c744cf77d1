"""A road map through the commands: the profile, the bag, the report and the manual's example."""

import re
import shutil
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from commands import exported, fusion, in_process

from fusion_core.installation import data_folder
from fusion_core.testing import Bench

PAGE = Path(__file__).resolve().parents[1] / "docs" / "localization.md"
STRETCH = "--to", 30, "--only", "localization"


@pytest.fixture(scope="module")
def truck(tmp_path_factory):
    """A profile with a map beside it, of the start of the bundled run."""
    folder = tmp_path_factory.mktemp("truck")
    fixes = exported(data_folder("bags") / "test_track", "--sensor", "gnss", "--to", 60)[::25]
    place = '<node id="{}" lat="{latitude}" lon="{longitude}"/>'
    nodes = "".join(place.format(n, **each["values"]) for n, each in enumerate(fixes, 1))
    way = "".join(f'<nd ref="{n}"/>' for n in range(1, len(fixes) + 1))
    way = f'<way id="7">{way}<tag k="highway" v="trunk"/></way>'
    (folder / "track.osm").write_text(f'<osm version="0.6">{nodes}{way}</osm>')
    profile = re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.S)[1]
    (folder / "truck.yaml").write_text(profile.replace("region.osm.pbf", "track.osm"))
    return folder


def test_report_draws_the_roads_and_the_bag_replays_with_the_map_or_without(
    truck, tmp_path, caplog
):
    folder, out = shutil.copytree(truck, tmp_path / "truck"), tmp_path / "out"
    bag = data_folder("bags") / "test_track"
    in_process("replay", bag, "--vehicle", folder / "truck.yaml", *STRETCH, "--out", out)
    page = BeautifulSoup((out / "report.html").read_text(), "html.parser")
    assert page.find(id="roads").path["d"].count("L") > 3
    assert "© OpenStreetMap contributors" in page.text
    assert exported(out, "--sensor", "road")[-1]["values"]["way"] == 7
    assert "\nroad: " in in_process("replay", out, "--out", tmp_path / "again")
    shutil.rmtree(folder)
    assert "\nroad: " not in in_process("replay", out, "--out", tmp_path / "elsewhere")
    assert re.search(r"localization\.map = .*track\.osm, which is not here", caplog.text)


def test_missing_map_is_refused_before_the_run(tmp_path):
    bag, setting = data_folder("bags") / "test_track", "localization.map=nowhere.osm"
    done = fusion("replay", bag, *STRETCH, "--set", setting, "--out", tmp_path, status=2)
    assert re.search(r"there is no file .*nowhere\.osm", done.stderr)


@pytest.mark.parametrize(("speed", "distance_m", "warns"), [(22, 100, 1), (22, 150, 0), (11, 0, 0)])
def test_example_warns_of_a_bend_that_is_too_fast(tmp_path, speed, distance_m, warns):
    source = re.search(r"```python\n(.*?)```", PAGE.read_text(), re.S)[1]
    (tmp_path / "bend.py").write_text(source)
    bend = {"distance": [0.0, distance_m], "curvature": [0.0, -1 / 50]}
    with Bench(tmp_path / "bend.py") as bench:
        bench.stream("wheels", {"speed": speed})
        bench.stream("road", {"present": True, "probability": 0.9, **bend})
        bench.advance(0.5)
        assert bool(bench.command("warning")) == warns
    assert source.count("\n") < 30
