"""Which tests an edit can affect. docs/selection.md has the model, and defines its words.

record/   while tests run:  startup -> tracer, inputs, children -> scopes -> journal -> main_process
outline/  a Python file as digests and names
store/    at the end of a run:  update -> database, ledger, shared_state, past
select/   before the next:  diff -> changes -> propagate -> affected -> selection
"""
