"""Documents made from the templates in this folder. What is put into them stays text."""

import re
from base64 import b64encode
from collections.abc import Iterator, Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_MARKUP = re.compile(r"[\\`*\[\]<>|&!#~$]|(?<!\w)_|_(?!\w)")


def markdown(template: str, **values: Any) -> str:
    return _environment(finalize=_escaped).get_template(f"{template}.md.jinja").render(values)


def html(template: str, **values: Any) -> Iterator[str]:
    """A page in pieces, with its style sheet and its script inside it. It lets no other script run."""
    style, script = (files(__name__).joinpath(f"{template}.{kind}").read_text("utf-8") for kind in ("css", "js"))
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = _environment(autoescape=True).get_template(f"{template}.html.jinja")
    return page.generate(values, style=Markup(style), script=Markup(script), script_digest=digest)


def card(header: Mapping[str, Any], template: str, **values: Any) -> str:
    """A README for the hub. Entries of the header that have no value are left out."""
    metadata = yaml.safe_dump({key: value for key, value in header.items() if value}, sort_keys=False)
    return f"---\n{metadata}---\n\n{markdown(template, **values)}\n"


def _environment(**escaping: Any) -> Environment:
    loader = PackageLoader(__name__, ".")
    return Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, **escaping)


def _escaped(value: object) -> str:
    if isinstance(value, Markup):  # marked `safe`, for a code block
        return str(value)
    if isinstance(value, int):
        return f"{value:,}"
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
