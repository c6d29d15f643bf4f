"""Which tests an edit can affect. docs/selection.md has the model.

Recording:  startup -> tracer, run_once, inputs, children -> journal -> update -> store
Selecting:  store + survey (what changed) -> reach (what that touches) -> selection
"""
