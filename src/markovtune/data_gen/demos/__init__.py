"""Prompts made of demonstrations: what `markovtune demos` writes, and what `markovtune study` asks."""
