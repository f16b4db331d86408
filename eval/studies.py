"""The same as `markovtune study`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["study", *sys.argv[1:]])
