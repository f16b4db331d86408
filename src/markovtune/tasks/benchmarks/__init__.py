"""One file for each benchmark: where it comes from, and how a row becomes a problem."""
