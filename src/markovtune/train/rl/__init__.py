"""GRPO over whole chains."""
