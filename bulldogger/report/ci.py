"""Whether we are on GitHub Actions, and the listener that reports a run there."""

from collections.abc import Mapping

from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Listener


def on_github(environ: Mapping[str, str]) -> bool:
    return environ.get("GITHUB_ACTIONS") == "true"


class GitHubListener(Listener):
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self._root = root
        self._environ = environ

    def run_finished(self, run: RunFolder) -> None:
        if run.owned and (run.exists() or run.exit_code):
            from bulldogger.report.remarks import publish_run  # A green run does without.

            publish_run(run.path, run.exit_code, self._root, self._environ)
