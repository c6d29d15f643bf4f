"""Where do `show` and `why` rank the faulty function, and how long does `why` take?

    python tests/benchmarks/suspects.py [--seed N] [--per-suite N]

The red runs come from faulty_runs.py. For "no history", their store is made to forget the green
run. The ranking was tuned on seed 1.
"""

import contextlib
import json
import math
import shutil
import sqlite3
import statistics
import sys
from pathlib import Path

from faulty_runs import QUIET, options_parser, red_runs
from harness import measure

_TOPS = (1, 3, 5)
_VARIABLES = {**QUIET, "PYTHONDONTWRITEBYTECODE": ""}


def working_copy(subject, kept):
    """The run, as if made with this subject's interpreter."""
    output = subject.root.parent / "output"
    shutil.rmtree(output, ignore_errors=True)
    shutil.copytree(kept, output, symlinks=True)
    for file in output.glob("run-*/[0-9]*.json"):
        document = json.loads(file.read_bytes())
        if document["rerun_args"]:
            document["rerun_args"][0] = subject.python
            file.write_text(json.dumps(document))
    return output


def forget_history(output):
    with contextlib.closing(sqlite3.connect(output / "impact.sqlite")) as store:
        store.executescript(
            "DELETE FROM tests WHERE ran_at = (SELECT min(passed_at) FROM tests);"
            "UPDATE tests SET passed_at = NULL; DELETE FROM changes"
        )


def judge(subject, mutant, kept):
    output = working_copy(subject, kept)

    def ask(command):
        words = [subject.python, "-m", "bulldogger", command, "--json"]
        done = measure(words, subject.root, BULLDOGGER_OUTPUT_DIR=str(output), **_VARIABLES)
        data = json.loads(done.output.splitlines()[-1])["data"]
        names = [(each["path"], each["function"]) for each in data.get("suspects", ())]
        faulty = (mutant.path, mutant.name)
        return names.index(faulty) + 1 if faulty in names else math.inf, data, done

    with subject.edited(mutant):
        with_history, _, _ = ask("show")
        forget_history(output)
        shown, summary, timing = ask("show")
        row = {"history": with_history, "show": shown, "show_cpu": timing.cpu}
        row["sizes"] = [group["count"] for group in summary["groups"]]
        if not summary["groups"]:
            return row | {"why": math.inf}
        evidence = json.loads(Path(summary["groups"][0]["failures"][0]["path"]).read_bytes())
        words, folder = evidence["rerun_args"], subject.root / evidence["cwd"]
        measure(words, folder, **_VARIABLES)  # Compiles the edited files.
        alone = measure(words, folder, **_VARIABLES)
        refined, _, timing = ask("why")
    return row | {"why": refined, "alone": alone.cpu, "why_cpu": timing.cpu}


def main():
    options = options_parser(__doc__).parse_args()
    rows = []
    for subject, mutant, kept in red_runs("suspects", options.seed, options.per_suite):
        rows.append(judge(subject, mutant, kept))
        print(subject.suite.name, mutant.name, rows[-1], file=sys.stderr, flush=True)
    print(f"| {len(rows)} mutants | Top 1 | Top 3 | Top 5 |\n|---|---|---|---|")
    labels = {
        "show": "`show`, no history",
        "why": "`why`, no history",
        "history": "`show`, history",
    }
    for key, label in labels.items():
        shares = (statistics.mean(row[key] <= top for row in rows) for top in _TOPS)
        print(f"| {label} | {' | '.join(f'{share:.0%}' for share in shares)} |")
    timed = [row for row in rows if "alone" in row]
    alone, why = (statistics.median(row[key] for row in timed) for key in ("alone", "why_cpu"))
    within = sum(row["why_cpu"] <= 2 * row["alone"] + 0.3 for row in timed)
    print(f"\nShown as one cause: {sum(len(row['sizes']) == 1 for row in rows)}")
    largest = sorted((sum(row["sizes"]), round(row["show_cpu"], 2)) for row in rows)[-5:]
    print(f"The most failures, and the CPU seconds of show: {largest}")
    print(f"Median CPU: the test alone {alone:.2f} s, why {why:.2f} s")
    print(f"Within twice the test alone plus 0.3 s: {within} of {len(timed)}")


if __name__ == "__main__":
    main()
