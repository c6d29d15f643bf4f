"""What differs between two probe files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from bulldogger.model.probe import (
    Bucket,
    ProbeComparison,
    ProbedFunction,
    ProbeDifference,
    ProbeFile,
)
from bulldogger.values.redact import REDACTED

_ADDRESS = re.compile(r"(?<= at )0x[0-9A-Fa-f]{6,}|(?<= id=')\d{9,}|(?<= id=\\')\d{9,}")
_LINE = re.compile(r":\d+(?= in |$)")
_INSTALLED = re.compile(r"^.*[/\\](?:(?:site|dist)-packages|python3\.\d+t?|Lib)[/\\]")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|, |: |.""", re.DOTALL)
_CLOSING = {"(": ")", "[": "]", "{": "}"}


def compare(before: ProbeFile, after: ProbeFile) -> ProbeComparison:
    differences: list[ProbeDifference] = []
    for target in dict.fromkeys([*_targets(before), *_targets(after)]):
        old, new = before["methods"].get(target), after["methods"].get(target)
        if old is None or new is None:  # An unknown target is never evidence of sameness.
            found = [("probed", old is not None, new is not None)]
        else:
            found = [each for each in _fields(old, new) if each[1] != each[2]]
        differences += [
            {"target": target, "field": field, "before": was, "after": now}
            for field, was, now in found
        ]
    return {"identical": not differences, "differences": differences}


def _targets(document: ProbeFile) -> list[str]:
    return [*document["methods"], *document.get("unresolved", ())]


def _fields(old: ProbedFunction, new: ProbedFunction) -> Iterator[tuple[str, Any, Any]]:
    for name in ("calls", "raised_exits", "raised", "parameters"):
        yield name, old[name], new[name]
    was, now = _callers(old), _callers(new)
    changed = [site for site in was | now if was[site] != now[site]]
    yield "callers", {site: was[site] for site in changed}, {site: now[site] for site in changed}
    shared = [name for name in old["params"] if name in new["params"]]
    reordered = _is_reordered(*([each["params"][name] for name in shared] for each in (old, new)))
    buckets = [(f"params.{name}", old["params"][name], new["params"][name]) for name in shared]
    for label, first, second in (*buckets, ("returns", old["returns"], new["returns"])):
        yield f"{label}.classes", first["classes"], second["classes"]
        yield f"{label}.nil_count", first["nil_count"], second["nil_count"]
        if not _same_samples(first, second, reordered):
            yield f"{label}.samples", _texts(first), _texts(second)


def _callers(method: ProbedFunction) -> Counter[str]:
    """By file and function, whatever the line and wherever a library is installed."""
    callers: Counter[str] = Counter()
    for site, count in method["callers"].items():
        callers[_INSTALLED.sub("", _LINE.sub("", site))] += count
    return callers


def _is_reordered(old: Sequence[Bucket], new: Sequence[Bucket]) -> bool:
    """Whether the same calls came in another order, as they do from a loop over a set."""
    was, now = (list(zip(*map(_canonical_texts, each), strict=False)) for each in (old, new))
    return was != now and sorted(was) == sorted(now)


def _same_samples(old: Bucket, new: Bucket, reordered: bool) -> bool:
    was, now = _canonical_texts(old), _canonical_texts(new)
    if reordered:
        return sorted(was) == sorted(now)
    # A longer list comes from more calls, which the counts show, or from a higher limit.
    return all(first == second for first, second in zip(was, now, strict=False))


def _texts(bucket: Bucket) -> list[str]:
    return [sample.get("value", REDACTED) for sample in bucket["samples"]]


def _canonical_texts(bucket: Bucket) -> list[str]:
    return [_sets_sorted(_ADDRESS.sub("", text)) for text in _texts(bucket)]


def _sets_sorted(text: str) -> str:
    """The text with each set's members in order. Which members a cut set shows is chance."""
    if "{" not in text:
        return text
    groups: list[tuple[str, list[list[str]]]] = [("", [[]])]  # The bracket, and its items' tokens.
    for token in _TOKEN.findall(text):
        opening, items = groups[-1]
        if token in _CLOSING:
            groups.append((token, [[]]))
        elif token == ", ":
            items.append([])
        elif token == _CLOSING.get(opening):
            groups.pop()
            groups[-1][1][-1].append(opening + _joined(opening, items) + token)
        else:
            items[-1].append(token)
    return "".join(opening + _joined("", items) for opening, items in groups)


def _joined(opening: str, items: list[list[str]]) -> str:
    texts = ["".join(item) for item in items]
    if opening != "{" or any(": " in item for item in items):
        return ", ".join(texts)
    is_cut = texts[-1].startswith("…") and not all(map(_is_sorted_kind, texts[:-1]))
    return texts[-1] if is_cut else ", ".join(sorted(texts))


def _is_sorted_kind(text: str) -> bool:
    """The renderer shows the least members of a set of strings or integers."""
    return text.startswith(("'", '"')) or text.lstrip("-").isdecimal()
