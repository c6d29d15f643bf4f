"""What the runtime audit costs, beside its peers: python tests/benchmarks/audit_runtime.py

Each workload times itself, in CPU seconds of its whole process, so the watchdog's thread counts
and the interpreter's start does not. Servers listen on loopback and end with their workload.
"""

import statistics
import sys
import tempfile
from pathlib import Path

from harness import environment, fastest, measure

ROUNDS = 7
PEER_ROUNDS = 1  # Debug mode is slow.
WORKLOADS = Path(__file__).with_name("audit_workloads.py")
AUDIT = {"BULLDOGGER_AUDIT": "1"}
WITH_PEERS = ("one_task", "many_tasks", "echo", "locks")
ALONE = (
    "one_task_and_a_thread",
    "uvloop_tasks",
    "trio_tasks",
    "gevent_tasks",
    "queues",
    "file_status",
)


def main(chosen):
    python = environment("audit-runtime", "blockbuster", "uvloop", "trio", "gevent")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pyproject.toml").touch()
        Path(folder, "work.py").write_text(WORKLOADS.read_text())

        def run(*args, **variables):
            timing = measure([python, "work.py", *args], folder, **variables)
            assert timing.code == 0, timing.output
            return timing

        def seconds(*args, **variables):
            return float(run(*args, **variables).output.split()[0])

        for name in chosen or WITH_PEERS + ALONE:
            # Neighbouring runs share the machine's mood, so we take the median of their ratios.
            ratios = [seconds(name, **AUDIT) / seconds(name) for _ in range(ROUNDS)]
            line = f"{name:22} audit {statistics.median(ratios):.2f}x"
            for peer in ("blockbuster", "debug") if name in WITH_PEERS else ():
                ratios = [seconds(name, peer) / seconds(name) for _ in range(PEER_ROUNDS)]
                line += f"  {peer} {statistics.median(ratios):.2f}x"
            print(line, flush=True)
        if chosen:
            return

        for count in (10_000, 1_000_000):
            timing = run("operations", str(count), **AUDIT)
            each = float(timing.output.split()[0]) / count * 1e6
            print(
                f"{count:>9,} operations on the loop: {timing.peak_mb:.1f} MB, {each:.1f} µs each"
            )
        plain = float(run("idle").output.split()[0])
        print(f"idle loop: {(seconds('idle', **AUDIT) - plain) / 5:.2%} of a core")
        starts = fastest(
            ROUNDS,
            off=lambda: measure([python, "-c", ""], folder),
            on=lambda: measure([python, "-c", ""], folder, **AUDIT),
        )
        print(f"start of a process: {(starts['on'].cpu - starts['off'].cpu) * 1000:.0f} ms more")


if __name__ == "__main__":
    main(sys.argv[1:])
