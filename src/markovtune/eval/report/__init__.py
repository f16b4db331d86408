"""One page, and its tables, from any runs."""
