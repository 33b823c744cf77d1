import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def recordings():
    if not os.environ.get("FUSION_RECORDINGS"):
        pytest.skip("needs the real recordings, and FUSION_RECORDINGS is not set")
    return Path(os.environ["FUSION_RECORDINGS"])
