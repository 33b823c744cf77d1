import pytest

from fusion_core.adapters.recorded import RecordedInput
from fusion_core.profile.profile import Profile


@pytest.fixture
def play(tmp_path):
    """Writes the files, and gives the reports of the first; `vehicle.yaml` is the profile."""

    def play(files, sensor=None):
        for name, content in files.items():
            if content is not None:
                (tmp_path / name).write_bytes(
                    content if isinstance(content, bytes) else content.encode()
                )
        profile = Profile(str(tmp_path / "vehicle.yaml") if "vehicle.yaml" in files else "truck")
        source = RecordedInput([tmp_path / next(iter(files))], profile)
        play.findings = source.findings
        return [report for _, report in source if sensor in (None, report.sensor)]

    return play
