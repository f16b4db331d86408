"""The same as `markovtune rl`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["rl", *sys.argv[1:]])
