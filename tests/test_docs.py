"""The manual's examples work as printed."""

import re
from pathlib import Path

import pytest
from commands import fusion

from fusion_core.inputs.adapter import make_adapters
from fusion_core.inputs.findings import Findings
from fusion_core.installation import data_folder
from fusion_core.plugin.spec import choose_plugins
from fusion_core.profile.profile import Profile

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

DBC = """\
BO_ 1 WHEELS: 2 X
 SG_ FL : 0|8@1+ (1,0) [0|0] "km/h" X
 SG_ FR : 8|8@1+ (1,0) [0|0] "km/h" X
"""


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)


def test_example_plugins_work_on_the_bundled_run(tmp_path):
    arguments = []
    for number, source in enumerate(
        examples("README.md", "python") + examples("docs/plugins.md", "python")
    ):
        (tmp_path / f"example{number}.py").write_text(source)
        arguments += ["--only", tmp_path / f"example{number}.py"]
    summary = fusion(
        "replay", data_folder("bags") / "test_track", "--out", tmp_path, *arguments
    ).stdout
    assert all(f"\n{name}: " in summary for name in ("request.warning", "cornering", "mean_speed"))


def test_example_of_the_store_runs():
    (source,) = examples("docs/architecture.md", "python")
    names = {}
    exec(source, names)
    assert len(names["answer"]) == 1


@pytest.mark.parametrize("text", examples("docs/profiles.md", "yaml"), ids=lambda text: "example")
def test_example_profiles_load(tmp_path, text):
    (tmp_path / "chassis.dbc").write_text(DBC)
    (tmp_path / "cornering.py").write_text(examples("docs/plugins.md", "python")[0])
    (tmp_path / "mine.yaml").write_text(text)
    profile = Profile(str(tmp_path / "mine.yaml"))
    assert make_adapters(profile, Findings())
    assert choose_plugins(profile)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert anchor in ("", *anchors), (path, anchor)
