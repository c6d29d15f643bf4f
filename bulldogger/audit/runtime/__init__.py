"""The runtime audit.

Inside the audited process, `listener` wires these together:

- `loops` knows which loop runs on each thread, and which frames of a stack are its present step.
- `watchdog` (with `clocks`, `stalls`, `native`, `ticker`, `tripwire`) samples those steps.
- `probes` (with `catalogue`, `thread_locals`) times the known operations.
- `witness` (with `stacks`, `contexts`) says where, and for whom, a thing happened.
- `coroutines` notes which of the project's coroutines ran.
- `patches` makes the changes to the host, and takes them back.
- `journal` writes it all to the process's session file.

Afterwards `sessions` reads those files, and `correlate` joins them with the static findings.
"""
