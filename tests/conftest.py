import pytest
from hypothesis import settings

from sandbox import Sandbox

pytest.register_assert_rewrite("evidence_files")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    # A space and an accent, so that every test meets them.
    return Sandbox(tmp_path.resolve() / "my projéct")


@pytest.fixture(scope="module")
def module_project(tmp_path_factory):
    """For one run that serves all the tests of a module."""
    return Sandbox(tmp_path_factory.mktemp("module").resolve() / "my projéct")
