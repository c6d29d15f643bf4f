"""Which passes of a loop are kept."""

import pytest

from bulldogger.trace.step.steps import StepLog, new_step

LOOPS = {1: 3}  # The loop is on line 1, and its body on lines 2 and 3.


@pytest.mark.parametrize(
    ("ran", "shown"),
    [
        ("14", "14"),
        ("1212" + "14", "1212" + "4"),
        ("12" * 9 + "14", "12[7]12" + "4"),
        ("12" * 4 + "123" + "12" * 4 + "14", "12[3]123[3]12" + "4"),
    ],
)
def test_the_first_the_last_and_those_that_run_a_new_line(ran, shown):
    log = StepLog(LOOPS)
    for line in ran:
        log.add(new_step(int(line), 1))
    steps = log.finish()
    texts = (f"[{s['passes_omitted']}]" if "passes" in s else str(s["line"]) for s in steps)
    assert "".join(texts) == shown
