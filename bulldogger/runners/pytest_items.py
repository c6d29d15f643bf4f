"""Name, locate and rerun a pytest item."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bulldogger.runners.commands import code_of, interpreter, path_from
from bulldogger.runners.events import Details, Rerun, Test
from bulldogger.unpatched import real

# Options that choose tests, spread them over workers, or write reports. A rerun wants none.
_DROPPED_WITH_VALUE = {
    *("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--last-failed-no-failures", "--lfnf"),
    *("-n", "--numprocesses", "--maxprocesses", "--dist", "--tx", "--px", "--rsyncdir"),
    *("--max-worker-restart", "--maxfail", "--reruns", "--reruns-delay", "--only-rerun"),
    *("-r", "--tb", "--durations", "--junitxml", "--junit-xml", "--html", "--report-log"),
    *("--basetemp", "--cov-report", "--cov-config", "--cov-fail-under", "--cov-context"),
}
_DROPPED_FLAGS = {
    *("--lf", "--last-failed", "--ff", "--failed-first", "--nf", "--new-first", "--pyargs", "--"),
    *("--sw", "--stepwise", "--sw-skip", "--stepwise-skip", "--exitfirst", "--looponfail"),
    *("--quiet", "--verbose", "--pdb", "--trace", "--collect-only", "--co", "--cache-clear"),
    *("--cov-append", "--cov-branch", "--self-contained-html"),
}


@dataclass(frozen=True)
class Invocation:
    """How this run was started, less its choice of tests. Workers get their controller's."""

    args: Sequence[str]
    cwd: str
    rootdir: str

    @classmethod
    def of(cls, config: Any) -> "Invocation":
        given = config.invocation_params
        paths = getattr(config.option, "file_or_dir", None) or ()
        options = _kept_options([os.fspath(word) for word in given.args], paths)
        rootdir = getattr(config, "_rootpath", given.dir)  # Unset while conftest.py loads.
        return cls([*interpreter(), "-m", "pytest", *options], str(given.dir), str(rootdir))

    def rerun(self, node_id: str, file: str | None = None) -> Rerun:
        # Node ids start from the rootdir, which need not be the working folder.
        path, separator, names = node_id.partition("::")
        is_outside = file is not None and not path  # Such a file's id has no path.
        absolute = file if file and is_outside else real.normpath(real.join(self.rootdir, path))
        target = path_from(self.cwd, absolute) + separator
        broad = [*self.args, target + names.partition("[")[0]]
        return Rerun([*self.args, target + names], self.cwd, broad)


def describe_node(node: Any, invocation: Invocation) -> Test:
    return Test("pytest", node.nodeid, lambda: _details(node, invocation))


def describe_id(node_id: str, invocation: Invocation) -> Test:
    """For a test that this process has not collected."""
    file = real.join(invocation.rootdir, node_id.partition("::")[0])
    details = Details(file, rerun=invocation.rerun(node_id), id_suffix=_suffix(node_id))
    return Test("pytest", node_id, lambda: details)


def _details(node: Any, invocation: Invocation) -> Details:
    file = str(node.path)
    line = getattr(node, "location", (None, None))[1]
    # xdist's --dist=loadgroup adds "@group" to the id.
    node_id = node.nodeid
    if not node_id.endswith(node.name) and f"{node.name}@" in node_id:
        node_id = node_id[: node_id.rindex(f"{node.name}@") + len(node.name)]
    return Details(
        file=file,
        line=None if line is None or line < 0 else line + 1,
        code=code_of(vars(node).get("_obj")),
        rerun=invocation.rerun(node_id, file),
        id_suffix=_suffix(node.nodeid),
        parameters=getattr(getattr(node, "callspec", None), "params", {}),
    )


def _suffix(node_id: str) -> str:
    return "".join(node_id.partition("::")[2].partition("[")[1:])


def _kept_options(words: list[str], paths: Sequence[str]) -> list[str]:
    for path in reversed(paths):
        if path in words:  # The last, since an option's value may be spelled the same.
            del words[len(words) - 1 - words[::-1].index(path)]
    kept = []
    while words:
        word = words.pop(0)
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if word.startswith("-") and not word.startswith("--") and word[1:2] in ("q", "v", "x"):
            if others := word[1:].lstrip("qvx"):  # As in -vk NAME.
                words.insert(0, "-" + others)
        elif name in _DROPPED_WITH_VALUE or name == "--cov":
            takes_next = word == name and words and (name != "--cov" or words[0][:1] != "-")
            del words[: 1 if takes_next else 0]
        elif name not in _DROPPED_FLAGS:
            kept.append(word)
    return kept
