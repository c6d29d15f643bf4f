import pytest

from bulldogger.audit.config import load_config
from bulldogger.audit.static.pipeline import audit
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings, read_config


@pytest.fixture
def run_audit(project):
    """Audits the sandbox in this process, and gives the report."""

    def run(*paths, **options):
        root = Project(str(project.root), str(project.root))
        config = load_config(read_config(root))
        return audit(root, Settings(), config, paths, **{"use_cache": False, **options})

    return run
