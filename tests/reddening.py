"""Make every test of a real suite fail, with all its real objects in reach, and judge the run."""

import ast
import json
import re
import tokenize
from dataclasses import dataclass

# Without parameters, which may hold the time or a random number.
_LISTED = r"(?m)^(?:(?:FAILED|ERROR) \S+::[^\s[]+|(?:FAIL|ERROR): \S+ \(\S+)"
_PYTEST_COUNTS = r"(?m)^=* ?(\d+ \w+(?:, \d+ [\w ]+)*) in [\d.]+s"
_UNITTEST_COUNTS = r"(?m)^(?:FAILED|OK)(?: \((.*)\))?$"


def redden(folder):
    """Append `assert 1 == 2` to every test function under the folder."""
    for path in folder.rglob("*.py"):
        if "test" not in path.name:
            continue
        with tokenize.open(path) as file:
            lines, encoding = file.read().split("\n"), file.encoding
        tests = [
            node
            for node in ast.walk(ast.parse("\n".join(lines)))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            and node.name.startswith("test")
            and node.body[0].lineno > node.lineno
            and not any("fixture" in ast.unparse(each) for each in node.decorator_list)
        ]
        for test in sorted(tests, key=lambda node: (-node.end_lineno, node.col_offset)):
            indent = re.match(r"\s*", lines[test.body[0].lineno - 1])[0]
            lines.insert(test.end_lineno, f"{indent}assert 1 == 2")
        path.write_text("\n".join(lines), encoding)


@dataclass(frozen=True)
class Outcomes:
    """What the runner itself printed."""

    counts: dict[str, int]
    failed: list[str]

    @classmethod
    def of(cls, output):
        if summaries := re.findall(_PYTEST_COUNTS, output):
            pairs = [(word, n) for n, word in re.findall(r"(\d+) ([\w ]+)", summaries[-1])]
        else:
            pairs = re.findall(r"(\w[\w ]*)=(\d+)", re.findall(_UNITTEST_COUNTS, output)[-1])
        counts = {word: int(n) for word, n in pairs if not word.startswith("warning")}
        return cls(counts, sorted(re.findall(_LISTED, output)))

    @property
    def failures(self):
        red = ("failed", "error", "errors", "failures", "unexpected successes")
        return sum(self.counts.get(word, 0) for word in red)


def evidence_of(output_folder):
    files = (output_folder / "latest").glob("[0-9]*.json")
    return [json.loads(path.read_bytes()) for path in files]
