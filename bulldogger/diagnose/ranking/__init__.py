"""Group a run's failures by cause, and rank the suspects."""
