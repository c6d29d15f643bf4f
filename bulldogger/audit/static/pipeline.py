"""The static audit, from paths to a report."""

import contextlib
import dataclasses
import gc
import os
from collections.abc import Callable, Iterator, Sequence

from bulldogger.audit.baseline import Baseline
from bulldogger.audit.config import AuditConfig
from bulldogger.audit.findings import CallPlace, Finding, FindingMaker
from bulldogger.audit.operations import Operation
from bulldogger.audit.report import Analysis, AuditReport, Coverage, FileError, build_report
from bulldogger.audit.static import summary as s
from bulldogger.audit.static.chains import BlockingChain
from bulldogger.audit.static.solve import code_version, solve
from bulldogger.audit.static.summarise.statements import summarise
from bulldogger.audit.suppressions import read_directives
from bulldogger.base.errors import UserError
from bulldogger.base.terminal import printable
from bulldogger.host.stack import headroom
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.source.cache import FileCache, user_cache_file
from bulldogger.source.files import files_under, python_files
from bulldogger.source.parse import SourceError
from bulldogger.values.redact import Redactor

_FRAMES_TO_RECURSE = 3000  # Room for about a thousand levels of nesting.


Progress = Callable[[str, int, int], None]  # What is being done, how many are, and of how many.


def _no_progress(doing: str, done: int, total: int) -> None:
    pass


def audit(
    project: Project,
    settings: Settings,
    config: AuditConfig,
    paths: Sequence[str] = (),
    baseline: Baseline | None = None,
    use_cache: bool = True,
    progress: Progress = _no_progress,
) -> AuditReport:
    """Audit the given files and folders, or all. The rest is read too, to follow calls."""
    redactor = Redactor(settings.redact)
    maker = FindingMaker(project.root, config.severities, redactor)
    try:
        found = analyse(project, config, maker, paths, use_cache, progress)
    finally:
        progress("", 0, 0)
    report = build_report(found, baseline, redactor)
    if not paths or project.root in paths:
        return report
    # A suppression may serve code outside the given paths.
    unused = [each for each in report.unused_suppressions if each.path in found.audited]
    return dataclasses.replace(report, unused_suppressions=unused)


def analyse(
    project: Project,
    config: AuditConfig,
    maker: FindingMaker,
    paths: Sequence[str] = (),
    use_cache: bool = True,
    progress: Progress = _no_progress,
) -> Analysis:
    files, audited = _choose_files(project, paths, config)
    with _collector_paused(), headroom(_FRAMES_TO_RECURSE):
        summaries, errors = _read(project, files, use_cache, progress)
        progress("following calls", 0, 0)
        solution = solve(project.root, summaries, files, audited, config.table, use_cache)
    findings = [
        _finding(chain, summaries, maker)
        for chain in solution.chains
        if chain.rule not in config.disabled
    ]
    relevant = audited.union(finding.location.path for finding in findings)
    directives = [
        directive
        for path, cached in summaries.items()
        if cached.has_directives and path in relevant
        for directive in read_directives(project.root, path)
    ]
    failed = [
        FileError(printable(path), error.line, error.kind, error.message)
        for path, error in errors.items()
        if path in audited
    ]
    suppressions = directives + config.suppressions
    coverage = Coverage(len(audited) - len(failed), len(failed), *solution.counts)
    return Analysis(findings, suppressions, failed, coverage, audited, solution.coroutines)


def _choose_files(
    project: Project, paths: Sequence[str], config: AuditConfig
) -> tuple[list[str], set[str]]:
    """All files to read, and those among them to audit."""
    listed = python_files(project)
    files = filter(config.covers, listed)
    audited: set[str] = set()
    for given in paths or [project.root]:
        path = project.absolute(given)
        name = project.relative(path)
        if os.path.isdir(path):
            inside = [each for each in listed if name == "." or each.startswith(f"{name}/")]
            # It was asked for by name, so it counts even if git ignores it.
            found = list(filter(config.covers, inside or files_under(project, path)))
        elif os.path.exists(path):
            found = [name] if name.endswith((".py", ".pyw")) else []
        else:
            raise UserError("no_such_path", f"{given} does not exist.", "Check the path.")
        if not found:
            raise UserError(
                "no_python_files",
                f"{given} holds no Python file to audit.",
                "Name a .py file or a folder of them, and check `include` and `exclude`.",
            )
        audited.update(found)
    return sorted(audited.union(files)), audited


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Nearly all that the analysis allocates lives to its end, so collecting only costs time."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _read(
    project: Project, files: list[str], use_cache: bool, progress: Progress
) -> tuple[dict[str, s.CachedSummary], dict[str, SourceError]]:
    store = user_cache_file(project.root, "audit") if use_cache else None
    cache = FileCache(project.root, store, code_version(), summarise)
    summaries, errors = {}, {}
    for done, path in enumerate(files, 1):
        try:
            summaries[path] = s.CachedSummary._make(cache.get(path))
        except SourceError as error:
            errors[path] = SourceError(*error.args)  # Without its traceback, which holds the tree.
        progress("reading file", done, len(files))
    cache.save()
    return summaries, errors


def _finding(
    chain: BlockingChain, summaries: dict[str, s.CachedSummary], maker: FindingMaker
) -> Finding:
    places = []
    for path, position, symbol in chain.places:
        positions = memoryview(summaries[path].positions).cast(s.POSITION_TYPE)
        places.append(CallPlace(path, positions[2 * position], positions[2 * position + 1], symbol))
    return maker.finding(
        chain.operation,
        Operation(chain.rule, chain.replacement),
        places,
        context=chain.context,
        confidence=chain.confidence,
        other_callers=chain.other_callers,
    )
