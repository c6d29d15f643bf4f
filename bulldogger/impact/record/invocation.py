"""What a runner's command line says: which options may change outcomes, and how much it runs."""

import itertools
import re
from collections.abc import Collection, Sequence

from bulldogger.host.unpatched import exists
from bulldogger.project.layout import Project

_NARROWING = re.compile(
    r"-[qvxsb]*[km]|--(lf|last-failed|sw|stepwise|deselect|ignore|pattern|tags?|exclude|name"
    r"|splits|group|shard|test-group|load-list|failing)\b"
)
# They choose, order, spread or report tests.
_HARMLESS = re.compile(
    r"--(verbos|quiet|exitfirst|maxfail|failfast|buffer|catch|locals|showlocals|tb|full-trace"
    r"|capture|show-capture|color|code-highlight|no-(header|summary|cov|color|input)|noinput"
    r"|disable-(pytest-)?warnings|durations|timing|junit|html|self-contained|report|json|cov"
    r"|log-(cli|file)|numprocesses|maxprocesses|dist|tx|parallel|concurrency|jobs|keepdb|pdb"
    r"|co$|collect-only|cache-clear|basetemp|rootdir|ff|failed-first|nf|new-first|reruns"
    r"|start-directory|top-level-directory|pyargs|$)"
)
_CONFIG_OPTIONS = ("-c", "--config", "--config-file")
_SHORT_OPTIONS_THAT_MATTER = ("-W", "-o", "-c", "-D")


def telling_options(arguments: Sequence[str], project: Project) -> list[str]:
    """Those that could change an outcome, with their values. An unknown long option could."""
    kept = []
    for word, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        is_long = word.startswith("--") and not (_HARMLESS.match(word) or _NARROWING.match(word))
        if is_long or word.startswith(_SHORT_OPTIONS_THAT_MATTER):
            may_take_value = "=" not in word if is_long else len(word) == 2
            names_tests = "::" in following or (is_long and exists(project.absolute(following)))
            if may_take_value and not following.startswith("-") and not names_tests:
                word = f"{word}={following}"
            kept.append(word.replace(project.root, ""))
    return sorted(kept)


def named_configs(arguments: Sequence[str], project: Project) -> list[str]:
    """The files given as in `-c ci.ini`."""
    words = [part for word in arguments for part in word.split("=", 1)]
    pairs = itertools.pairwise(words)
    return [project.relative(file) for option, file in pairs if option in _CONFIG_OPTIONS]


def covered_paths(
    arguments: Sequence[str], project: Project, ids: Collection[str], files: Collection[str]
) -> list[str]:
    """The files and folders of which the run wanted every test, given the tests that it found."""
    named = []
    for word in arguments:
        if word == "-p" and not any("::" in each for each in ids):  # unittest's pattern.
            return []
        if "::" in word or _NARROWING.match(word):
            return []
        if exists(project.absolute(word)):
            named.append(project.relative(word))
        elif any(each == word or each.startswith(word + ".") for each in ids):
            return []
    named = [path for path in named if any(is_under(file, path) for file in files)]
    # Of two paths, one inside the other, the outer is an option's value, as in `-t .`.
    inner = [path for path in named if not any(is_under(p, path) and p != path for p in named)]
    return inner or ([project.relative(project.start)] if ids else [])


def is_under(path: str, top: str) -> bool:
    return top == "." or path == top or path.startswith(top + "/")
