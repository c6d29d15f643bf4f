"""Suppressions, from comments and from pyproject.toml."""

import dataclasses
import os
import re
import sys
import tokenize
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from bulldogger.audit.findings import Finding, SuppressionNote
from bulldogger.audit.rules import RUNTIME_ONLY, rule_named
from bulldogger.base.errors import UserError
from bulldogger.base.terminal import printable
from bulldogger.source.files import Globs
from bulldogger.source.parse import read_lines
from bulldogger.values.redact import Redactor

_DIRECTIVE = re.compile(r"#\s*bulldogger\s*:\s*(disable|enable)(?![\w-])[\s=:]*(.*)", re.IGNORECASE)
_DASH = re.compile("--|\N{EM DASH}|\N{EN DASH}")  # Editors turn two hyphens into a dash.
_FORM = "Write `# bulldogger: disable BD1001 -- why this is acceptable`."


@dataclass(frozen=True)
class Suppression:
    rule: str
    reason: str
    path: str  # Where it is written.
    line: int | None = None
    lines: range | None = None  # What a comment covers, in its own file.
    symbol: str | None = None
    operation: str | None = None
    files: str | None = None

    def covers(self, finding: Finding) -> bool:
        place = finding.location
        if finding.rule_id != self.rule:
            return False
        if self.lines is not None:
            return place.path == self.path and place.line in self.lines
        return (
            fnmatchcase(finding.symbol, self.symbol or "*")
            and fnmatchcase(finding.operation, self.operation or "*")
            and Globs([self.files or "**"]).match(place.path)
        )


@dataclass(frozen=True)
class UnusedSuppression:
    rule_id: str
    reason: str
    path: str
    line: int | None


def may_hold_directives(source: bytes) -> bool:
    """Spares nearly every file the tokenizer."""
    return b"bulldogger" in source.lower()


def read_directives(root: str, path: str) -> list[Suppression]:
    """The suppressions in the comments of a file that parses. A malformed one is a `UserError`."""
    found: list[Suppression] = []
    open_ranges: dict[str, list[int]] = defaultdict(list)
    name = printable(path)
    for comment, first_line in _comments(os.path.join(root, path)):
        directive = _DIRECTIVE.search(comment.string)
        if directive is None:
            continue
        line = comment.start[0]
        is_disable = directive[1].lower() == "disable"
        rules, reason = _parse(directive[2], f"{name}:{line}", needs_reason=is_disable)
        for rule in rules:
            if not is_disable:
                for at in open_ranges.pop(rule, ()):
                    lines = range(found[at].line or 0, line + 1)
                    found[at] = dataclasses.replace(found[at], lines=lines)
            elif comment.line.lstrip().startswith("#"):
                open_ranges[rule].append(len(found))
                found.append(Suppression(rule, reason, name, line, range(line, sys.maxsize)))
            else:
                found.append(Suppression(rule, reason, name, line, range(first_line, line + 1)))
    return found


def _comments(path: str) -> Iterator[tuple[tokenize.TokenInfo, int]]:
    """Each comment, and the first line that it is about.

    A formatter that wraps a call leaves its comment on the line of the closing bracket.
    """
    brackets: list[int] = []
    closed_line = opened_line = 0
    for token in tokenize.generate_tokens(iter(read_lines(path)).__next__):
        line = token.start[0]
        if token.type == tokenize.COMMENT:
            yield token, opened_line if closed_line == line else line
        elif token.type == tokenize.OP and token.string in ("(", "[", "{"):
            brackets.append(line)
        elif token.type == tokenize.OP and token.string in (")", "]", "}"):
            start = brackets.pop()
            if not token.line[: token.start[1]].strip():
                closed_line, opened_line = line, start


def _parse(text: str, place: str, *, needs_reason: bool) -> tuple[list[str], str]:
    named, reason, *_ = [*_DASH.split(text, maxsplit=1), ""]
    if needs_reason and not reason.strip():
        raise UserError("bad_suppression", f"{place}: the suppression gives no reason.", _FORM)
    names = named.partition("#")[0].replace(",", " ").split()
    if not names:
        raise UserError("bad_suppression", f"{place}: the directive names no rule.", _FORM)
    return [rule_named(each, place).id for each in names], reason.strip()


def apply_suppressions(
    findings: Iterable[Finding], suppressions: Sequence[Suppression], redactor: Redactor
) -> tuple[list[Finding], list[Finding], list[UnusedSuppression]]:
    """The findings that stay active, those that are suppressed, and what suppressed nothing."""
    by_file: dict[str | None, list[Suppression]] = defaultdict(list)
    for each in suppressions:
        by_file[None if each.lines is None else each.path].append(each)
    active, suppressed, used = [], [], set[Suppression]()
    for finding in findings:
        covering = [x for x in by_file[finding.location.path] + by_file[None] if x.covers(finding)]
        used.update(covering)
        if covering:
            first = covering[0]
            note = SuppressionNote(redactor.scrub(first.reason), first.path, first.line)
            suppressed.append(dataclasses.replace(finding, suppression=note))
        else:
            active.append(finding)
    unused = [
        UnusedSuppression(each.rule, redactor.scrub(each.reason), each.path, each.line)
        for each in suppressions
        if each not in used and each.rule != RUNTIME_ONLY  # Its code may stall in another run.
    ]
    return active, suppressed, unused
