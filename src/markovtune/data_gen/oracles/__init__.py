"""Transitions that need no teacher: from a family's rules, or from a benchmark's annotations."""
