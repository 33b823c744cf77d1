"""The manual's examples work as printed."""

import os
import re
import runpy
import socket
from contextlib import suppress
from pathlib import Path

import pytest
from commands import FUSION, Program, fusion, in_process, until

from fusion_core import adapters, api
from fusion_core.adapters.adapter import make_adapters
from fusion_core.adapters.findings import Findings
from fusion_core.engine.loading.choice import choose_plugins
from fusion_core.installation import data_folder
from fusion_core.profile.profile import Profile
from fusion_core.testing import Bench
from fusion_sim.judging.measures import MEASURES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
SCENARIO_PAGES = ("scenarios.md", "criteria.md", "openscenario.md", "simulator.md")
OTHER_YAML = ("ros.md", "adapters.md", *SCENARIO_PAGES)

DBC = """\
BO_ 1 WHEELS: 2 X
 SG_ FL : 0|8@1+ (1,0) [0|0] "km/h" X
 SG_ FR : 8|8@1+ (1,0) [0|0] "km/h" X
BO_ 2 LEVER: 1 X
 SG_ Position : 0|8@1+ (1,0) [0|0] "" X
BO_ 3 TRACK_0: 4 X
 SG_ Counter : 0|8@1+ (1,0) [0|0] "" X
 SG_ Valid : 8|8@1+ (1,0) [0|0] "" X
 SG_ Range : 16|8@1+ (1,0) [0|0] "m" X
 SG_ Angle : 24|8@1- (1,0) [0|0] "deg" X
BO_ 4 DEFLECTOR: 4 X
 SG_ Angle : 0|8@1+ (1,0) [0|0] "deg" X
 SG_ Enable : 8|8@1+ (1,0) [0|0] "" X
 SG_ Alive : 16|8@1+ (1,0) [0|0] "" X
 SG_ Check : 24|8@1+ (1,0) [0|0] "" X
VAL_ 2 Position 1 "R" ;
"""


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def test_example_plugins_work_on_the_bundled_run(tmp_path):
    arguments = []
    pages = "README.md", "docs/plugins.md"
    for number, source in enumerate(each for page in pages for each in examples(page, "python")):
        (tmp_path / f"example{number}.py").write_text(source)
        arguments += ["--only", tmp_path / f"example{number}.py"]
    summary = fusion(
        "replay", data_folder("bags") / "test_track", "--from", 250, "--out", tmp_path, *arguments
    ).stdout
    assert all(f"\n{name}: " in summary for name in ("request.warning", "cornering", "mean_speed"))


def test_example_scenario_passes_and_every_measure_is_described(tmp_path):
    (tmp_path / "mine.yaml").write_text(examples("docs/scenarios.md", "yaml")[0])
    assert "Passed: 1 of 1." in in_process("simulate", tmp_path / "mine.yaml")
    page = (ROOT / "docs/criteria.md").read_text()
    assert [name for name in MEASURES if f"`{name}`" not in page] == []


def test_example_turn_hits_the_cyclist_with_the_trucks_side(tmp_path):
    (tmp_path / "turn.yaml").write_text(examples("docs/scenarios.md", "yaml")[1])
    run = api.simulate(tmp_path / "turn.yaml", only="dead_reckoning")
    truth, cyclist = run.frame("truth"), run.frame("truth.cyclist")
    impact = cyclist[cyclist.clearance <= 0].iloc[0]
    # As UN R151 has it: on the near side, within 6 m of the front corner, well into the turn.
    assert (-1 < impact.x < 5.1, impact.y < -1) == (True, True)
    assert truth[truth.time_s >= impact.time_s].yaw.iloc[0] < truth.yaw.iloc[0] - 0.2
    assert not any(each.passes for each in run.criteria)
    assert all(each.passes for each in api.simulate(tmp_path / "turn.yaml").criteria)


def test_example_platoon_follower_passes_by_its_own_result_and_needs_the_message(tmp_path):
    scenario = examples("docs/scenarios.md", "yaml")[2]
    (tmp_path / "platoon.py").write_text(examples("docs/scenarios.md", "python")[0])
    options = "--plugin", tmp_path / "platoon.py", "--without", "cruise_control"
    (tmp_path / "platoon.yaml").write_text(scenario)
    assert "Passed: 1 of 1." in in_process("simulate", tmp_path / "platoon.yaml", *options)
    (tmp_path / "platoon.yaml").write_text(scenario.replace("delay: 50 ms", "dies: 4 s"))
    said = fusion("simulate", tmp_path / "platoon.yaml", *options, status=1).stdout
    assert re.search(r"always abs\(platoon.gap_error\).*FAIL Not at 4\.", said)


def test_example_faults_fit_the_example_scenario(tmp_path):
    (tmp_path / "mine.yaml").write_text(examples("docs/scenarios.md", "yaml")[0])
    faults = examples("docs/simulator.md", "yaml")[0]
    (tmp_path / "faults.yaml").write_text(f"extends: mine.yaml\n{faults}")
    times = api.simulate(tmp_path / "faults.yaml", only="dead_reckoning").frame("camera").time_s
    assert not times.between(2.2, 4.8).any()
    assert times.max() > 5


def test_example_test_passes():
    names = {}
    exec(examples("docs/testing.md", "python")[0], names)
    names["test_stands_down_without_the_lead"]()


@pytest.mark.parametrize(("gap", "warns"), [(15.0, True), (25.0, False)])
def test_example_warns_of_tailgating(tmp_path, gap, warns):
    (tmp_path / "tailgating.py").write_text(examples("docs/object_tracker.md", "python")[0])
    with Bench(tmp_path / "tailgating.py") as bench:
        bench.stream("wheels", {"speed": 20.0})
        bench.stream("lead", {"present": True, "gap": gap}, units={"gap": "m"})
        bench.advance(0.2)
        assert bool(bench.command("warning")) == warns


@pytest.mark.parametrize(
    ("table", "row"),
    [
        ("roles", "| `wheels` | `speed` (m/s) |"),
        ("kinds", "| `PEDESTRIAN` | 6 |"),
        ("actuators", "| `warning` | `level`, `cause` |"),
        ("plugins", "| `cell` | 0.2 | m | 0.1 to 1 | "),
        ("plugins", "| `map` | none |  | a file | "),
    ],
)
def test_reference_tables_are_made_from_the_code(table, row):
    assert row in runpy.run_path(str(ROOT / "scripts/lib/manual.py"))["TABLES"][table]()
    assert any(f"\n<!-- generated: {table} -->\n" in page.read_text() for page in PAGES)


def test_adapters_table_of_names_has_those_that_are_exported():
    page = (ROOT / "docs/reference/adapters.md").read_text()
    first_cells = " ".join(re.findall(r"^\|(.*?)\|", page, re.M))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(adapters.__all__)


def test_index_leads_to_every_page():
    linked = re.findall(r"\]\(([\w/]+\.md)", (ROOT / "docs/index.md").read_text())
    assert {ROOT / "docs" / path for path in ["index.md", *linked]} == set(
        ROOT.glob("docs/**/*.md")
    )


def test_example_of_the_store_runs():
    (source,) = examples("docs/data.md", "python")
    names = {}
    exec(source, names)
    assert len(names["answer"]) == 1


@pytest.mark.parametrize(
    "text",
    [text for page in PAGES if page.name not in OTHER_YAML for text in examples(page, "yaml")],
    ids=lambda text: "example",
)
def test_example_profiles_load(tmp_path, text):
    (tmp_path / "chassis.dbc").write_text(DBC)
    (tmp_path / "cornering.py").write_text(examples("docs/plugins.md", "python")[0])
    (tmp_path / "mine.yaml").write_text(text)
    (tmp_path / "region.osm.pbf").touch()
    profile = Profile(str(tmp_path / "mine.yaml"))
    assert make_adapters(profile, Findings())
    assert choose_plugins(profile)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if not anchor:
            continue
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert anchor in anchors, (path, anchor)


def test_example_adapter_reads_and_commands_when_installed(tmp_path):
    (tmp_path / "my_udp.py").write_text(examples("docs/adapters.md", "python")[0])
    (tmp_path / "my_udp-1.dist-info").mkdir()
    (tmp_path / "my_udp-1.dist-info/METADATA").write_text("Name: my_udp\nVersion: 1\n")
    (tmp_path / "my_udp-1.dist-info/entry_points.txt").write_text(
        "[fusion.adapters]\nudp = my_udp:UdpAdapter"
    )
    (tmp_path / "overspeed.py").write_text(examples("README.md", "python")[0])
    with socket.socket(type=socket.SOCK_DGRAM) as box:
        box.bind(("127.0.0.1", 0))
        box.setblocking(False)
        (tmp_path / "v.yaml").write_text(
            examples("docs/adapters.md", "yaml")[0].replace("5005", str(box.getsockname()[1]))
        )
        path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
        command = [*FUSION, "run", "--armed", "--vehicle", tmp_path / "v.yaml"]

        def talk(wanted):
            with suppress(BlockingIOError):
                text, address = box.recvfrom(99)
                box.sendto(b"30.0", address)
                return text == wanted

        with Program(command, env={**os.environ, "PYTHONPATH": path}) as run:
            until(lambda: talk(b"lamp 1"), run.__str__)
            run.interrupt()
        until(lambda: talk(b"lamp 0"))
