"""The project and settings that a command works on."""

import os
from dataclasses import dataclass

from bulldogger.host import notices
from bulldogger.project.layout import Project, find_root
from bulldogger.project.output import output_folder
from bulldogger.project.settings import Settings, load_settings


@dataclass(frozen=True)
class Workspace:
    project: Project
    settings: Settings
    output: str


def open_workspace(start: str | None = None) -> Workspace:
    """The workspace around `start` or the current folder. A malformed setting is an error."""
    start = start or os.getcwd()
    project = Project(find_root(start), start)
    settings, problems = load_settings(project, os.environ)
    if problems:
        raise problems[0]
    notices.configure(debug=settings.debug, log_json=settings.log == "json")
    return Workspace(project, settings, output_folder(settings, project))
