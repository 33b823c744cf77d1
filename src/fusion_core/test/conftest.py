import pytest
from host_rig import PROFILE, Rig
from hypothesis import HealthCheck, settings

from fusion_core.profile.profile import Profile

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def profile_of(tmp_path):
    def load(text="{}"):
        path = tmp_path / "vehicle.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return Profile(str(path))

    return load


@pytest.fixture(params=["lockstep", "live"])
def bench(request, profile_of):
    rig = Rig(profile_of(PROFILE), is_live=request.param == "live")
    yield rig
    rig.engine.close()


@pytest.fixture
def live(profile_of):
    rig = Rig(profile_of(PROFILE), is_live=True)
    yield rig
    rig.engine.close()
