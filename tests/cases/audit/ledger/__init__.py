"""A billing service. Model-labelled: each line that blocks the loop says so."""
