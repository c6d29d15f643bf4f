"""What all the runners that are built on unittest share."""
