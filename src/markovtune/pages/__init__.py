"""Documents made from the templates in this folder. What is put into them stays text."""

import re
from collections.abc import Mapping
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_MARKUP = re.compile(r"[\\`*\[\]<>|&!#~$]|(?<!\w)_|_(?!\w)")


def markdown(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        finalize=_escaped,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(f"{template}.md.jinja").render(values)


def card(header: Mapping[str, Any], template: str, **values: Any) -> str:
    """A README for the hub. Entries of the header that have no value are left out."""
    metadata = yaml.safe_dump({key: value for key, value in header.items() if value}, sort_keys=False)
    return f"---\n{metadata}---\n\n{markdown(template, **values)}\n"


def _escaped(value: object) -> str:
    if isinstance(value, Markup):  # marked `safe`, for a code block
        return str(value)
    if isinstance(value, int):
        return f"{value:,}"
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
