"""The `markovtune` command. The entry scripts call `main` too."""

import io
import os
import sys
from collections.abc import Sequence

from markovtune.cli.commands import COMMANDS
from markovtune.cli.flags import parse
from markovtune.console import err, printable
from markovtune.records import GraderError, UserError


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal may lack a character that a model wrote
    try:
        config = parse(sys.argv[1:] if arguments is None else arguments, list(COMMANDS))
        COMMANDS[type(config)](config)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (UserError, GraderError, OSError) as error:
        err.quiet = False
        err.print(printable(f"error: {error}"))
        sys.exit(1)
    except KeyboardInterrupt:
        err.print("Interrupted. The same command again resumes.")
        sys.exit(130)
