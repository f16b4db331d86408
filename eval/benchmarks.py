"""The same as `markovtune eval`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
