"""The same as `markovtune demos`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["demos", *sys.argv[1:]])
