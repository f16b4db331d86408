"""The same as `markovtune sft`."""

import sys

from markovtune.cli import main

if __name__ == "__main__":
    main(["sft", *sys.argv[1:]])
