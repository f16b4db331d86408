"""A data set's card. Its header tells `datasets.load_dataset` the files and their types."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

from markovtune.backends.checkpoints import find_checkpoint
from markovtune.config import RenderConfig
from markovtune.data_gen.funnel import Funnel
from markovtune.data_gen.render import Example, render
from markovtune.pages import card
from markovtune.records import Conversation, Format, Rejection, Trajectory
from markovtune.runs import write_whole

TRAJECTORIES = ("trajectories.jsonl", (Conversation, Trajectory))

_OPENING = "---\ntags:\n- markovtune\n"
_PIECE = re.compile(r"[A-Za-z]{1,10}|\d| (?=\d)|[^\w\s]{1,2}|\n|\w")  # about one token each
_TURN_TOKENS = 5  # that a chat template adds to a message


def token_counter(model: str | None) -> Callable[[Funnel], dict[str, Any]]:
    """Counts each format's tokens, before prefix sharing. A bad `model` fails now, and not after the work."""
    chat = None
    if model:
        from markovtune.backends.weights import load_chat

        chat = load_chat(find_checkpoint(model))

    def sizes(examples: list[Example]) -> tuple[int, int]:
        prompts, completions = [e.prompt for e in examples], [e.completion for e in examples]
        if chat and examples:
            return sum(map(len, chat.prompts(prompts))), sum(map(len, chat.completions(completions)))
        turns = [turn for prompt in prompts if isinstance(prompt, list) for turn in prompt]
        asked = sum(len(_PIECE.findall(turn["content"])) + _TURN_TOKENS for turn in turns)
        return asked, sum(len(_PIECE.findall(text)) + 1 for text in completions)

    def count(funnel: Funnel) -> dict[str, Any]:
        sample, formats = funnel.sample, {}
        scale = funnel.counts["records"] / max(len(sample), 1)
        for format in get_args(Format):
            if format == "history":  # its prompts grow with the chain, and deep ones would take long to count
                continue
            examples = [
                example for record in sample for example in render(record, RenderConfig.resolve({"format": format}))
            ]
            totals = (len(examples), *sizes(examples))
            formats[format] = dict(
                zip(("examples", "prompt", "target"), (round(n * scale) for n in totals), strict=True)
            )
        return {"tokenizer": model and Path(model).name, "sampled": len(sample), "formats": formats}

    return count


def write_card(folder: Path, results: Mapping[str, Any]) -> None:
    tables: dict[str, tuple[str, Sequence[type]]] = {"default": TRAJECTORIES}
    if (rejected := folder / "rejected.jsonl").exists() and rejected.stat().st_size:
        tables["rejected"] = (rejected.name, [Rejection])
    path = folder / "README.md"
    if path.exists() and not path.read_bytes().startswith(_OPENING.encode()):
        path = folder / "DATA_CARD.md"  # that README is the user's own
    write_whole(path, card(data_header(tables), "data_card", **results))


def data_header(tables: Mapping[str, tuple[str, Sequence[type]]]) -> dict[str, Any]:
    """`tables` gives each table's file, and the types of record in it."""
    features = {
        name: {key: feature for record in records for key, feature in _features(record).items()}
        for name, (_, records) in tables.items()
    }
    return {
        "tags": ["markovtune"],
        "configs": [
            {"config_name": name, "data_files": [{"split": "train", "path": file}]}
            for name, (file, _) in tables.items()
        ],
        "dataset_info": [{"config_name": name, "features": list(own.values())} for name, own in features.items()],
    }


def _features(record: type) -> dict[str, dict[str, Any]]:
    """The types are declared because a column that is empty in the first rows would be inferred wrongly."""
    hints = get_type_hints(record)
    names = [field.name for field in fields(record) if field.name != "hops"] if is_dataclass(record) else list(hints)
    return {name: {"name": name, **_feature(hints[name])} for name in names}


def _feature(hint: Any) -> dict[str, Any]:
    if get_origin(hint) is UnionType:
        [hint] = (option for option in get_args(hint) if option is not NoneType)
    if get_origin(hint) is tuple:
        [inner] = _feature(get_args(hint)[0]).values()
        return {"list": inner}
    if is_dataclass(hint) or is_typeddict(hint):
        return {"struct": list(_features(hint).values())}
    return {"dtype": {int: "int64", bool: "bool"}.get(hint, "string")}
