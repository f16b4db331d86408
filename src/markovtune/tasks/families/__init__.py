"""Procedural tasks. A problem is a pure function of a seed, a split, an index and a depth."""
