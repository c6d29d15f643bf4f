"""The runtime audit.

Inside the audited process, `listener` wires these together:

- `loops` knows which loop runs on each thread, and which frames of a stack are its present step.
- `watchdog` (with `clocks`, `cpu_alarm`, `stalls`, `native`) samples those steps.
- `probes` (with `probe_table`, `thread_locals`) times the known operations.
- `attribution` (with `stacks`, `contexts`) says where, and for whom, a thing happened.
- `coroutines` notes which of the project's coroutines ran.
- `session_writer` writes it all to the process's session file.

Afterwards `session_reader` adds those files up, and `correlate` joins them with static findings.
"""
