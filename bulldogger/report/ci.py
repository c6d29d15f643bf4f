"""Whether we are on GitHub Actions, and the listener that reports a run there."""

from collections.abc import Mapping

from bulldogger.host import notices
from bulldogger.host.unpatched import exists
from bulldogger.project.output import RunFolder
from bulldogger.runners.events import Listener


def on_github(environ: Mapping[str, str]) -> bool:
    return environ.get("GITHUB_ACTIONS") == "true"


def publish_if_on_github(
    folder: str, exit_code: int | None, root: str, environ: Mapping[str, str]
) -> None:
    if on_github(environ) and (exists(folder) or exit_code):
        from bulldogger.report.remarks import publish_run  # A green run does without.

        with notices.guard("report to GitHub"):
            publish_run(folder, exit_code, root, environ)


class GitHubListener(Listener):
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self._root = root
        self._environ = environ

    def run_finished(self, run: RunFolder) -> None:
        if run.owned:
            publish_if_on_github(run.path, run.exit_code, self._root, self._environ)
