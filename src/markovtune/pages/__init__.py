"""Documents made from the templates in this folder. What is put into them stays text."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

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


def _escaped(value: object) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))
