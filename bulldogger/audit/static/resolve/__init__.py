"""What an expression can be, and what a call runs. `evaluate` says how the parts fit."""
