"""The sample-complexity studies."""
