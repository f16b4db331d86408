"""From command-line words to a command's settings. The flags are the fields of its config class."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from typing import Literal, get_args, get_origin

from markovtune.config import Config
from markovtune.config.base import unknown
from markovtune.records import UserError


def parse(arguments: Sequence[str], configs: Sequence[type[Config]]) -> Config:
    by_name = {config.command: config for config in configs}
    if arguments and not arguments[0].startswith("-") and arguments[0] not in by_name:
        raise unknown("command", arguments[0], by_name)
    parser = argparse.ArgumentParser("markovtune", description="Train language models to reason as a Markov chain.")
    parser.add_argument("--version", action="version", version=version("markovtune"))
    commands = parser.add_subparsers(dest="command", title="commands", metavar="COMMAND")
    for name, config in by_name.items():
        command = commands.add_parser(
            name,
            help=config.__doc__,
            description=config.__doc__,
            usage=" ".join(["markovtune", name, *map(str.upper, config.positionals), "[flags]"]),
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        _add_flags(command, config)

    found, extra = parser.parse_known_args([_underscored(word) for word in arguments or ["--help"]])
    values = vars(found)
    if not values["command"]:
        raise UserError("Name a command first. `markovtune --help` lists them.")
    config = by_name[values.pop("command")]
    if flag := next((word for word in extra if word.startswith("--")), None):
        raise unknown("flag", flag.partition("=")[0], [f"--{key}" for key in [*config.model_fields, "config"]])
    if extra:
        raise UserError(f"Unexpected argument {extra[0]!r}. Put quotes around text that has spaces.")
    return config.resolve(values)


def _add_flags(parser: argparse.ArgumentParser, config: type[Config]) -> None:
    parser.add_argument("--config", metavar="FILE", help="A YAML file, or a shipped recipe. Flags override it.")
    for key, field in sorted(config.model_fields.items(), key=lambda item: not item[1].is_required()):
        default = "Required." if field.is_required() else "" if field.default in (None, "") else f"[{field.default}]"
        help = f"{field.description} {default}".replace("%", "%%")
        if key in config.positionals:
            parser.add_argument(key, nargs="*" if config.is_list(key) else "?", metavar=key.upper(), help=help)
        elif field.annotation is bool:
            parser.add_argument(f"--{key}", nargs="?", const=True, metavar="BOOL", help=help)
        else:
            literal = get_origin(field.annotation) is Literal
            metavar = "|".join(get_args(field.annotation)) if literal else "X"
            if config.is_list(key):
                parser.add_argument(f"--{key}", nargs="+", action="extend", metavar=metavar, help=help)
            else:
                parser.add_argument(f"--{key}", metavar=metavar, help=help)


def _underscored(word: str) -> str:
    """`--output-dir` is `--output_dir`, as in TRL."""
    name, equals, value = word.partition("=")
    return f"--{name[2:].replace('-', '_')}{equals}{value}" if name.startswith("--") else word
