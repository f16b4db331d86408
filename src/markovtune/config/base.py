"""How settings are declared, read from YAML and checked."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, Self, get_args, get_origin

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from markovtune.records import UserError

RECIPES = Path(__file__).parent.parent / "configs"
MAX_CONFIG_BYTES = 1 << 20


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest one that is."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return UserError(f"Unknown {what} {name!r}. {hint}")


class Config(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        protected_namespaces=(),
    )
    command: ClassVar[str]
    positionals: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def is_list(cls, key: str) -> bool:
        annotation = cls.model_fields[key].annotation
        options = get_args(annotation) if get_origin(annotation) is UnionType else (annotation,)
        return any(get_origin(option) is list for option in options)

    @classmethod
    def resolve(cls, overrides: Mapping[str, Any]) -> Self:
        """The settings in the file or recipe named by the key `config`, if any, under the other keys."""
        values = dict(overrides)
        if source := values.pop("config", None):
            values = read_config(str(source)) | values
        for key, value in values.items():
            if key not in cls.model_fields:
                raise unknown(f"{cls.command} setting", str(key), cls.model_fields)
            if cls.is_list(key) and value is not None:
                items = value if isinstance(value, list | tuple) else value.split() if type(value) is str else [value]
                values[key] = [_unpath(item) for item in items]
            else:
                values[key] = _unpath(value)
        try:
            return cls(**values)
        except ValidationError as error:
            raise UserError("\n".join(_explain(cls, fault) for fault in error.errors())) from None


class RunConfig(Config):
    """The settings of a command that writes a run's folder."""

    free_on_resume: ClassVar[frozenset[str]] = frozenset({"output_dir"})

    output_dir: str = Field(min_length=1, description="The run's folder. The same command again resumes it.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of all randomness.")


def read_config(source: str) -> dict[str, Any]:
    """The settings in a YAML file or a shipped recipe."""
    recipes = {path.stem: path for path in RECIPES.glob("*.yaml")}
    path = Path(source) if Path(source).is_file() else recipes.get(source)
    if path is None:
        raise UserError(f"No config file {source!r}.") if Path(source).suffix else unknown("recipe", source, recipes)
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise UserError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes, too large for a config.")
    try:
        # As text throughout: YAML's own typing would make `no` false and `010` eight. The fields know their types.
        # A no-break space, which comes with text copied from a web page, is no space to YAML.
        document = yaml.compose(path.read_bytes().replace("\xa0".encode(), b" "), Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if document is None:
        return {}
    if not isinstance(document, yaml.MappingNode):
        raise UserError(f"{path} must hold `key: value` lines.")
    values: dict[str, Any] = {}
    for key, node in document.value:
        where = f"{path}:{key.start_mark.line + 1}"
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(part, yaml.ScalarNode) for part in (key, *items)):
            raise UserError(f"{where}: a setting is a value or a list of values, with nothing nested.")
        if key.value in values:
            raise UserError(f"{where}: {key.value} is set twice.")
        texts = [None if item.tag.endswith(":null") else item.value for item in items]
        values[key.value] = texts if isinstance(node, yaml.SequenceNode) else texts[0]
    return values


def _unpath(value: Any) -> Any:
    return str(value) if isinstance(value, Path) else value


def _explain(cls: type[Config], fault: Mapping[str, Any]) -> str:
    if not fault["loc"]:
        return fault["msg"].removeprefix("Value error, ")
    key = fault["loc"][0]
    name = key.upper() if key in cls.positionals else f"--{key}"
    if fault["type"] == "missing":
        return f"{name} is required. {cls.model_fields[key].description}"
    if fault["input"] is None:
        return f"{name} has no value. Give it one, or leave it out."
    return f"{name}: {fault['msg'].removeprefix('Value error, ')} (got {fault['input']!r})."
