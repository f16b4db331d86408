"""Scoring models and methods, and showing the outcome."""
