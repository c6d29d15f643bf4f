"""The project at hand: its files, its settings, the state of its code, and our output folder."""
