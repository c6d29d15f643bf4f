"""What configuration files say to test runners, apart from their layout and other tools' parts."""

import configparser
import contextlib
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

from bulldogger.host.unpatched import read_file, real
from bulldogger.impact.outline.scan import digest_of
from bulldogger.runners.registry import loaded

_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
_OUR_RULES = "depends"


class RunnerConfig(NamedTuple):
    """Where runners look. The store keeps this, so that `select` need not load the adapters."""

    files: list[str]  # Those that are all a runner's own.
    sections: list[str]  # How the names of its sections begin, in the files that tools share.

    def with_loaded_runners(self) -> "RunnerConfig":
        files = [name for runner in loaded.values() for name in runner.config_files]
        sections = [name for runner in loaded.values() for name in runner.config_sections]
        return RunnerConfig(
            [*dict.fromkeys(self.files + files)], sorted({*self.sections, *sections})
        )

    def has_file(self, name: str) -> bool:
        return name in self.files or name in _SHARED_FILES

    def settings_in_folder(self, folder: str) -> Iterator[object]:
        for name in (*self.files, *_SHARED_FILES):
            with contextlib.suppress(OSError):
                settings = self.settings(name, read_file(real.join(folder, name)))
                if settings is not None:
                    yield name, settings

    def settings(self, name: str, data: bytes | None) -> object:
        """Those in the file of that name and content. None if it has none."""
        if data is None:
            return None
        try:
            tables = _tables(name, data.decode("utf-8-sig"))
        except (ValueError, AttributeError, TypeError, configparser.Error):
            return digest_of(data)
        if name in self.files:
            return tables
        return {
            key: table
            for key, table in tables.items()
            if key == _OUR_RULES or key.removeprefix("tool:").startswith(tuple(self.sections))
        } or None


def _tables(name: str, text: str) -> dict[str, object]:
    if name == "pyproject.toml":
        tools = tomllib.loads(text).get("tool", {})
        rules = tools.get("bulldogger", {}).get(_OUR_RULES)
        return {**tools, _OUR_RULES: rules} if rules else dict(tools)
    if name.endswith(".toml"):
        return tomllib.loads(text)
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}
