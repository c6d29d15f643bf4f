"""What a runner's command line says: which options may change outcomes, and how much it runs."""

from collections.abc import Collection, Sequence

from bulldogger.host.unpatched import exists
from bulldogger.model.options import Options, Purpose, read_arguments
from bulldogger.project.layout import Project


class CommandLine:
    def __init__(self, words: Sequence[str], options: Options, project: Project) -> None:
        self._arguments = list(read_arguments(words, options))
        self._project = project

    def options_that_matter(self) -> list[str]:
        """With their values. The words after an unknown option are those, until one names tests."""
        kept: list[list[str]] = []
        takes_more = False
        for each in self._arguments:
            if each.purpose in (Purpose.MATTERS, Purpose.CONFIGURES):
                kept.append([*each.words])
                takes_more = each.value is None
            elif takes_more := takes_more and not (each.purpose or self._is_target(each.words[0])):
                kept[-1] += each.words
        # By name alone, since `-W error -W ignore` is not `-W ignore -W error`.
        texts = ("=".join(words).replace(self._project.root, "") for words in kept)
        return sorted(
            texts, key=lambda text: text.partition("=")[0] if text[1:2] == "-" else text[:2]
        )

    def config_files(self) -> list[str]:
        """Those given as in `-c ci.ini`."""
        given = (each.value for each in self._arguments if each.purpose is Purpose.CONFIGURES)
        return [self._project.relative(file) for file in given if file]

    def covered_paths(self, ids: Collection[str], files: Collection[str]) -> list[str]:
        """The files and folders of which the run wanted every test, given those that it found."""
        project, named = self._project, []
        if any(each.purpose is Purpose.CHOOSES for each in self._arguments):
            return []
        for word in filter(None, (each.value for each in self._arguments)):
            if exists(project.absolute(word)):
                named.append(project.relative(word))
            elif "::" in word or any(each == word or each.startswith(word + ".") for each in ids):
                return []
        named = [path for path in named if any(is_under(file, path) for file in files)]
        # Of two paths, one inside the other, the outer is an option's value, as in `-t .`.
        inner = [path for path in named if not any(is_under(p, path) and p != path for p in named)]
        return inner or ([project.relative(project.start)] if ids else [])

    def _is_target(self, word: str) -> bool:
        path = self._project.absolute(word)
        return "::" in word or exists(path if word.endswith(".py") else path + "/")


def is_under(path: str, top: str) -> bool:
    return top == "." or path == top or path.startswith(top + "/")
