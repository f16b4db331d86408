"""Finding a program in a reply, and running it against tests in a sandbox."""
