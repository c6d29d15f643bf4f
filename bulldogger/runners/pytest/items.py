"""Name, locate and rerun a pytest item."""

import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bulldogger.host.unpatched import LAUNCH_ENVIRON, exists, read_file, real
from bulldogger.model.options import Purpose, read_arguments
from bulldogger.runners.events import Details, Parameters, RerunCommand, Test
from bulldogger.runners.generated import generated_parameters
from bulldogger.runners.pytest.options import OPTIONS
from bulldogger.runners.rerun_parts import code_of, interpreter, path_from

# Where the configuration has the first, a rerun needs the rest to run its one test here.
_UNDONE_BY = {
    ("-n", "--numprocesses"): ["-n0"],
    ("--splits",): ["--splits=1", "--group=1"],
    ("--num-shards",): ["--num-shards=1", "--shard-id=0"],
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
        options = _without_paths(_kept_options(_given_words(given)), paths)
        configured = {each.name for each in read_arguments(config.getini("addopts"), OPTIONS)}
        for names, undoing in _UNDONE_BY.items():
            if configured.intersection(names):
                options += undoing
        if type(seed := getattr(config.option, "randomly_seed", None)) is int:
            options.append(f"--randomly-seed={seed}")
        rootdir = getattr(config, "_rootpath", given.dir)  # Unset while conftest.py loads.
        # Unlike `python -m`, the `pytest` script does not put the working folder on the path.
        is_script = real.basename(sys.argv[0]).partition(".")[0] in ("pytest", "py")
        start = [*interpreter(), *["-P"] * is_script, "-m", "pytest"]
        return cls([*start, *options], str(given.dir), str(rootdir))

    def rerun(self, node_id: str, suffix: str, file: str | None = None) -> RerunCommand:
        """`file` is for a test outside the rootdir, whose id does not lead to it."""
        # Node ids start from the rootdir, which need not be the working folder.
        path, separator, names = node_id.partition("::")
        absolute = file or real.normpath(real.join(self.rootdir, path))
        target = path_from(self.cwd, absolute) + separator
        function = names.removesuffix(suffix)
        if suffix[:1] not in ("", "["):  # A generated name, of which no part can be run.
            function = function.rpartition("::")[0]
        broad = [*self.args, (target + function).removesuffix("::")]
        return RerunCommand([*self.args, target + names], self.cwd, broad)


def describe_node(node: Any, invocation: Invocation) -> Test:
    return Test(
        "pytest",
        node.nodeid,
        lambda: _details(node, invocation),
        lambda: _parameters(node),
        str(node.path),
    )


def describe_id(node_id: str, invocation: Invocation) -> Test:
    """For a test that this process has not collected."""
    file = real.join(invocation.rootdir, node_id.partition("::")[0])
    details = Details(file, rerun=invocation.rerun(node_id, _suffix(node_id)))
    return Test(
        "pytest", node_id, lambda: details, lambda: Parameters(_suffix(node_id), are_known=False)
    )


def fixtures_of(item: Any) -> dict[str, Any]:
    """The values of the fixtures that have been set up, also those that only feed others."""
    definitions = getattr(getattr(item, "_request", None), "_fixture_defs", {})
    results = {name: getattr(each, "cached_result", None) for name, each in definitions.items()}
    made = {name: result[0] for name, result in results.items() if result}
    return made | (getattr(item, "funcargs", None) or {})


def output_of(report: Any) -> dict[str, str]:
    return {name: getattr(report, f"cap{name}", "") for name in ("stdout", "stderr")}


def seeds_of(config: Any) -> dict[str, int]:
    """Those of plugins, such as `randomly_seed` and `hypothesis_seed`."""
    options = {
        name: str(each) for name, each in vars(config.option).items() if name[-5:] == "_seed"
    }
    return {
        name[:-5]: int(each)
        for name, each in options.items()
        if each.isdecimal() and len(each) < 19
    }


def _parameters(node: Any) -> Parameters:
    name = getattr(node, "originalname", None)  # Only a function has one.
    if suffix := _suffix(node.nodeid):
        return Parameters(
            suffix,
            [getattr(getattr(node, "callspec", None), "params", {})],
            re.sub(r"\W", "_", node.name)[:30][len(name or "") :],
        )
    function = name and getattr(vars(node.parent).get("_obj"), name, None)
    return generated_parameters(node.nodeid, function, node.cls) if function else Parameters()


def _details(node: Any, invocation: Invocation) -> Details:
    file = str(node.path)
    line = getattr(node, "location", (None, None))[1]
    # xdist's --dist=loadgroup adds "@group" to the id.
    node_id = node.nodeid
    if not node_id.endswith(node.name) and f"{node.name}@" in node_id:
        node_id = node_id[: node_id.rindex(f"{node.name}@") + len(node.name)]
    suffix = _suffix(node_id) or _parameters(node).suffix
    is_inside = file.startswith(str(node.config.rootpath) + os.sep)
    return Details(
        file=file,
        line=None if line is None or line < 0 else line + 1,
        code=code_of(vars(node).get("_obj")),
        rerun=invocation.rerun(node_id, suffix, None if is_inside else file),
    )


def _suffix(node_id: str) -> str:
    return "".join(node_id.partition("::")[2].partition("[")[1:])


def _given_words(given: Any) -> list[str]:
    """The command line, with what pytest adds from the environment and from `@FILE`."""
    words = shlex.split(LAUNCH_ENVIRON.get("PYTEST_ADDOPTS", ""))
    for word in map(os.fspath, given.args):
        file = real.join(str(given.dir), word[1:])
        is_file = word.startswith("@") and exists(file)
        words += os.fsdecode(read_file(file)).splitlines() if is_file else [word]
    return words


def _kept_options(words: list[str]) -> list[str]:
    """The seed may say "last", so the caller gives the number that was used."""
    return [
        word
        for each in read_arguments(words, OPTIONS)
        if each.purpose not in (Purpose.CHOOSES, Purpose.ARRANGES)
        and each.name != "--randomly-seed"
        for word in each.words
    ]


def _without_paths(words: list[str], paths: Sequence[str]) -> list[str]:
    for path in paths:
        # An option's value may be spelled the same, so prefer one that follows no option.
        places = [at for at, word in enumerate(words) if word == path]
        free = [at for at in places if at == 0 or not words[at - 1].startswith("-")]
        if places:
            del words[(free or places)[-1]]
    return words
