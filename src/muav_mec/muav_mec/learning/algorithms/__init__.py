"""One update of each algorithm."""
