"""Annotations and a step summary, on GitHub Actions."""

import html
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bulldogger.base.terminal import one_line, plain
from bulldogger.host import notices
from bulldogger.host.unpatched import append_file

Level = Literal["error", "warning", "notice"]

_MOST_ANNOTATIONS = 10  # Of each level: GitHub drops the rest without a word.
_MOST_IN_SUMMARY = 50  # With the limit below, well within GitHub's 1 MiB.
_LONGEST_DETAIL = 4000


@dataclass(frozen=True)
class Remark:
    level: Level
    title: str
    detail: str
    path: str | None = None  # From the project's root.
    line: int | None = None


def publish(
    headline: str, remarks: Sequence[Remark], root: str, environ: Mapping[str, str]
) -> None:
    """GitHub reads commands on stderr too, which leaves stdout to `--json`."""
    shown: Counter[str] = Counter()
    lines = [""]  # A command must start its line.
    for remark in remarks:
        shown[remark.level] += 1
        if shown[remark.level] <= _MOST_ANNOTATIONS:
            lines.append(_annotation(remark, root, environ.get("GITHUB_WORKSPACE", root)))
    if remarks:
        notices.say("\n".join(lines))
    if summary := environ.get("GITHUB_STEP_SUMMARY"):
        with notices.guard("write the step summary"):
            append_file(summary, "\n".join(_summary(headline, remarks)).encode())


def _annotation(remark: Remark, root: str, workspace: str) -> str:
    properties = {"title": one_line(remark.title, 200)}
    if remark.path is not None and not os.path.isabs(remark.path):
        # GitHub wants the path in the repository, of which the project may be one folder.
        path = os.path.relpath(os.path.join(root, remark.path), os.path.realpath(workspace))
        properties |= {"file": plain(path.replace(os.sep, "/")), "line": str(remark.line or 1)}
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
    )
    return f"::{remark.level} {listed}::{_escaped(_detail(remark))}"


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _detail(remark: Remark) -> str:
    return plain(remark.detail[:_LONGEST_DETAIL]) + "…" * (len(remark.detail) > _LONGEST_DETAIL)


def _summary(headline: str, remarks: Sequence[Remark]) -> Iterator[str]:
    """HTML with no empty line in it, since Markdown starts again after one."""
    yield f"\n<h3>bulldogger: {html.escape(headline)}</h3>"
    for remark in remarks[:_MOST_IN_SUMMARY]:
        title = html.escape(one_line(remark.title, 200))
        detail = html.escape(_detail(remark)).replace("\n", "&#10;")
        yield f"<details><summary><code>{title}</code></summary><pre>{detail}</pre></details>"
    if len(remarks) > _MOST_IN_SUMMARY:
        yield f"<p>… and {len(remarks) - _MOST_IN_SUMMARY} more.</p>"
    yield "\n"
