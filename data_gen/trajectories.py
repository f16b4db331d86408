"""The same as `markovtune generate`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["generate", *sys.argv[1:]])
