import pytest

from fusion_core.profile.profile import Profile
from fusion_sim.drive import SimulatedDrive


@pytest.fixture
def drive_of(tmp_path):
    def load(text, vehicle="simulated", seed=1):
        if "criteria" not in text:
            text += "\ncriteria: [{measure: clearance, at_least: 0}]"
        (tmp_path / "mine.yaml").write_text(text)
        return SimulatedDrive(str(tmp_path / "mine.yaml"), Profile(vehicle), seed)

    return load
