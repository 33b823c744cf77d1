"""`fusion view` and `fusion run --view`, up to what a browser or a window is given."""

import json
import logging
import math
import re
import sys
from collections import defaultdict
from http.client import HTTPConnection
from importlib.util import find_spec
from urllib.parse import urlsplit

import psutil
import pytest
from commands import FUSION, START_NS, Page, Program, circle, in_process, write_bag

from fusion_core import DataContainer, UserError
from fusion_core.analysis.viewer import live_feed, settings
from fusion_core.analysis.viewer.live_feed import MAX_WAITING, LiveFeed, Logged, Start
from fusion_core.analysis.viewer.settings import ViewSettings
from fusion_core.profile import carried
from fusion_core.profile.profile import Profile
from fusion_core.wire.codec import Codec

needs_rerun = pytest.mark.skipif(not find_spec("rerun"), reason="needs the extra 'view'")

PLUGIN = """
from fusion_core import Plugin, Text, on

class Mine(Plugin):
    @on("wheels")
    def update(self, wheels):
        step = wheels.stamp_ns % 10**10 // 20_000_000
        self.system.store("my result", {"a/b": step} if step != 100 else {}, units={"a/b": "m"})
        if step == 100:
            self.system.draw("note", Text(10, 2, "<here>"))
            self.system.store("mine", {"state": "alert", "reason": "a test"})
            self.system.log.warning("odd <b>")
        if 100 <= step < 110:
            self.system.command("warning", {"level": 1, "cause": "test"})
"""


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    """Importing the viewer sets CI, which no other test should inherit."""
    monkeypatch.setenv("CI", "1")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Seconds 1 to 4 of a longer drive, with a user's plugin that acts at second 2."""
    folder = tmp_path_factory.mktemp("viewer")
    fixes = [
        DataContainer("gnss", START_NS + n * 10**9, {"latitude": 48 + n * 1e-4, "longitude": 9.0})
        for n in range(5)
    ]
    bag = write_bag(folder / "bag", sorted([*circle(4), *fixes], key=lambda each: each.stamp_ns))
    (folder / "mine.py").write_text(PLUGIN)
    in_process("replay", bag, "--from", 1, "--only", folder / "mine.py", "--out", folder / "run")
    return folder / "run"


def contents(file):
    """For each entity and component, its rows as seconds and a value; and the layouts as text."""
    from fusion_core.analysis.viewer.sdk import rr

    reader, rows = rr.chunk.RrdReader(file), defaultdict(list)
    for chunk in reader.stream():
        table = chunk.to_record_batch()
        if "seconds" in table.column_names:
            seconds = [each / 1e9 for each in table["seconds"].cast("int64").to_pylist()]
            for name in table.column_names:
                if ":" in name:
                    values = table[name].to_pylist()
                    rows[str(chunk.entity_path), name] += zip(seconds, values, strict=True)
    layouts = [
        str(chunk.to_record_batch().to_pydict())
        for store in reader.blueprints()
        for chunk in reader.stream(store=store)
    ]
    return {name: sorted(each, key=lambda r: r[0]) for name, each in rows.items()}, str(layouts)


@pytest.fixture(scope="module")
def saved(run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CI", "1")
        file = run.with_name("saved.rrd")
        said = in_process("view", run, "--save", file, "--at", 2.1, "--plot", "gnss.latitude")
        assert f"fusion view {file} --at 2.1" in said
        return file, *contents(file)


def test_report_plots_the_users_result_and_pictures_the_drawing(run):
    text = Page(run / "report.html").text
    assert all(words in text for words in ("Your results", "my result.a/b (m)", "<here>"))


@needs_rerun
def test_every_number_is_there_at_the_whole_runs_seconds_with_a_gap_where_it_is_absent(saved):
    steps = dict(saved[1][r"/keys/my\ result/a\/b", "Scalars:scalars"])
    assert (min(steps), steps[1.0], steps[4.0]) == (1.0, [50], [200])
    assert math.isnan(steps[2.0][0])
    levels = [value for _, (value,) in saved[1]["/keys/actuator.warning/value", "Scalars:scalars"]]
    assert {str(each) for each in levels} == {"1.0", "nan"}


@needs_rerun
def test_layout_has_the_users_results_and_what_was_asked_for_but_no_map(saved):
    for title in ("my result.a/b (m)", "gnss.latitude", "speed (m/s)", "Route by gnss"):
        assert title in saved[2]
    assert "MapBackground" not in saved[2]
    assert not [path for path, _ in saved[1] if path.startswith("/map")]


@needs_rerun
def test_map_is_there_on_request_and_a_raw_recording_shows_its_sensors(run, tmp_path):
    in_process("view", run.with_name("bag"), "--to", 2, "--map", "--save", tmp_path / "a.rrd")
    rows, layouts = contents(tmp_path / "a.rrd")
    assert "MapBackground" in layouts
    assert rows["/map/gnss/truck", "GeoPoints:positions"][-1] == (2.0, [[48.0002, 9.0]])
    assert rows["/route/gnss/truck", "Points2D:positions"][-1][1][0] == pytest.approx(
        [0, 22.24], abs=0.01
    )
    assert "imu.yaw_rate (rad/s)" in layouts


@needs_rerun
def test_drawing_shows_until_its_lifetime_is_over(saved):
    labels = saved[1]["/scene/drawings/drawing.mine.note/text", "Points2D:labels"]
    assert labels == [(2.0, ["<here>"]), (2.7, [])]


@needs_rerun
def test_log_has_the_interventions_the_states_and_the_replays_warnings(saved):
    assert {(2.0, line) for line in (
        "warning: mine (level 1, cause test)", "mine: alert, a test", "mine: odd <b>"
    )} <= {(seconds, line) for seconds, (line,) in saved[1]["/log", "TextLog:text"]}  # fmt: skip
    bar = saved[1]["/events/interventions/warning", "StateChange:state"]
    assert [state for _, (state,) in bar] == ["mine (level 1, cause test)", ""]


@needs_rerun
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--at", 0.5), "outside what is shown, from 1.0 to 4.0 s"),
        (("--at", "nan"), "--at needs seconds"),
        (("--plot", "wheels.sped"), "Did you mean 'wheels.speed'"),
        (("--from", 9), "holds no report"),
        (("--web",), "opens nothing"),
    ],
)
def test_mistake_is_named_and_leaves_no_file(run, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        in_process("view", run, "--save", tmp_path / "a.rrd", *options)
    assert not list(tmp_path.iterdir())


@needs_rerun
def test_file_is_replaced_only_on_request_and_must_be_a_view_to_be_opened(run, tmp_path):
    file = tmp_path / "a.rrd"
    file.write_text("mine")
    with pytest.raises(UserError, match="--overwrite"):
        in_process("view", run, "--save", file)
    with pytest.raises(UserError, match="is no saved view"):
        in_process("view", file)
    assert file.read_text() == "mine"
    in_process("view", run, "--save", file, "--overwrite")
    assert contents(file)[0]


def test_without_rerun_the_message_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setattr(settings, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=re.escape('pip install ".[view]"')):
        in_process("view", run)


def get(url):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET", parts.path)
    with connection.getresponse() as answer:
        return answer.status, answer.getheader("Content-Security-Policy"), answer.read()


def listening(program):
    process = psutil.Process(program.process.pid)
    sockets = [s for each in (process, *process.children()) for s in each.net_connections()]
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@needs_rerun
def test_browser_is_served_on_loopback_a_page_that_reaches_no_other_machine(saved):
    with Program([*FUSION, "view", saved[0], "--web", "--at", 2]) as view:
        view.expect("Ctrl-C")
        url = re.search(r"http://\S+", view.output)[0]
        assert listening(view) == {"127.0.0.1"}
        _, policy, page = get(url)
        assert policy.startswith("default-src 'none';")
        assert policy.endswith("connect-src 'self'")
        assert get(f"{url}run.rrd")[2] == saved[0].read_bytes()
        assert get(f"http://{urlsplit(url).netloc}/run.rrd")[0] == 404
        pause = bytes(json.loads(get(f"{url}settings.json")[2])["pause"])
        assert pause == b"2\x15\x12\t\n\x07seconds\x1a\x06\x08\x80\xa8\xd6\xb9\x07(\x01"
        # What the page calls must be in this version of Rerun.
        script = get(f"{url}re_viewer.js")[2]
        assert all(name in page and name in script for name in (b"WebHandle", b"viewer_control("))
        view.interrupt()


@needs_rerun
@pytest.mark.parametrize("has_map", [False, True])
def test_window_gets_no_analytics_and_no_way_out_but_to_the_map(monkeypatch, has_map):
    from fusion_core.analysis.viewer.window import window_environment

    monkeypatch.delenv("CI")
    monkeypatch.setenv("FORCE_RERUN_ANALYTICS", "1")
    monkeypatch.setenv("no_proxy", "*")
    given = window_environment(has_map)
    assert (given["CI"], given["HTTPS_PROXY"]) == ("1", "http://127.0.0.1:0")
    assert not given.keys() & {"FORCE_RERUN_ANALYTICS", "no_proxy"}
    assert ("openstreetmap" in given["NO_PROXY"]) == has_map


@needs_rerun
def test_live_view_listens_on_loopback_and_its_crash_does_not_reach_the_run(run):
    command = [*FUSION, "run", run.with_name("bag"), "--loop", "--view", "--web"]
    with Program([*command, "--only", "dead_reckoning", "--echo", "dead_reckoning"]) as live:
        live.expect("The viewer is at")
        assert listening(live) == {"127.0.0.1"}
        (viewer,) = psutil.Process(live.process.pid).children()
        viewer.kill()
        live.expect("distance", live.output.count("distance") + 10)
        live.interrupt()


def test_viewer_that_takes_nothing_holds_up_nobody_and_costs_bounded_memory(monkeypatch):
    monkeypatch.setattr(live_feed, "_LAST_WAIT_S", 0.1)
    deaf = [sys.executable, "-c", "import threading; threading.Event().wait()"]
    small, large = (DataContainer("s", START_NS, {"x": [0.0] * n}) for n in (1, 2**17))
    with LiveFeed(Profile(), [], ViewSettings(), deaf) as feed:
        for report, count, most_kept in ((large, 1000, 100), (small, 50_000, 2 * MAX_WAITING)):
            feed.dropped = 0
            for _ in range(count):
                feed.add(START_NS, report)
            assert count - feed.dropped < most_kept


@needs_rerun
def test_live_seconds_go_on_when_the_clock_jumps_back_and_a_pause_breaks_the_line(tmp_path):
    from fusion_core.analysis.viewer.live_process import LiveView
    from fusion_core.analysis.viewer.sdk import new_stream

    stream = new_stream("live")
    stream.save(tmp_path / "live.rrd")
    view = LiveView(stream, Start("truck", carried.describe(Profile()), [], ViewSettings()))
    for tenth in (0, 1, 2, 30, 0, 1):
        report = DataContainer("wheels", START_NS + tenth * 10**8, {"speed": float(tenth)})
        view.add((report.stamp_ns, Codec().encode(report)))
        (view.send_moving if tenth else view.send_all)()
    view.add(Logged(logging.ERROR, "mine", "failed"))
    view.send_all()
    stream.disconnect()
    rows, _ = contents(tmp_path / "live.rrd")
    speeds = [(round(s, 1), str(v)) for s, (v,) in rows["/keys/wheels/speed", "Scalars:scalars"]]
    assert speeds[2:5] == [(0.2, "2.0"), (0.2, "nan"), (3.0, "30.0")]
    assert speeds[-1] == (3.1, "1.0")
    assert rows["/log", "TextLog:level"][-1] == (3.1, ["ERROR"])


@needs_rerun
def test_roads_of_the_map_lie_under_the_route_with_their_credit(tmp_path):
    pose = {"latitude": 48.0, "longitude": 9.0}
    roads = {"latitudes": [48.0, 48.001], "longitudes": [9.0, 9.0], "credit": "© Mappers"}
    reports = [("pose", pose), ("map_roads", roads), ("map_roads", roads), ("pose", pose)]
    stamped = (DataContainer(s, START_NS + n * 10**9, v) for n, (s, v) in enumerate(reports))
    in_process("view", write_bag(tmp_path / "bag", stamped), "--save", tmp_path / "saved.rrd")
    rows, layouts = contents(tmp_path / "saved.rrd")
    ((_, (strip,)),) = rows["/route/pose/roads", "LineStrips2D:strips"]
    assert [*strip[0], *strip[1]] == pytest.approx([0, 0, 0, 111.2], abs=0.1)
    assert "roads © Mappers" in layouts


@needs_rerun
def test_both_tractor_and_trailer_are_drawn(run, saved):
    from fusion_core.analysis.viewer.sdk import rr

    chunks = rr.chunk.RrdReader(run.with_name("saved.rrd")).stream()
    (table,) = [each.to_record_batch() for each in chunks if each.entity_path == "/scene/truck"]
    ahead = [x for strip in table["LineStrips2D:strips"].to_pylist()[0] for x, _ in strip]
    assert (min(ahead), max(ahead)) == pytest.approx((-11.4, 5.1))
