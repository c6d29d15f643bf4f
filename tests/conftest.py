import pytest
from hypothesis import settings

from sandbox import Sandbox

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    # A space and an accent, so that every test meets them.
    return Sandbox(tmp_path.resolve() / "my projéct")
