"""Short names for models, tasks and runs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from markovtune.backends.models import without_host
from markovtune.console import printable
from markovtune.readings import Row


def short_names(rows: Sequence[Row]) -> dict[str, str]:
    """Each model's last path parts, with no URL: as few as tell the models apart."""
    parts = {row["model"]: PurePath(without_host(row["model"])).parts or (".",) for row in rows}
    for count in range(1, max(map(len, parts.values())) + 1):
        names = {model: printable("/".join(path[-count:])) for model, path in parts.items()}
        if len(set(names.values())) == len(names):
            return names
    return {model: printable(model) for model in parts}


def labels(names: Iterable[str]) -> dict[str, str]:
    """For a page that others will read: a name's last part, or two where that is shared, and else a number."""
    paths = {name: PurePath(without_host(name)) for name in names}
    last = Counter(path.name for path in paths.values())
    found, seen = {}, Counter[str]()
    for name, path in paths.items():
        label = f"{path.parent.name}/{path.name}".strip("/") if last[path.name] > 1 else path.name
        seen[label] += 1
        found[name] = printable(label or ".") + (f" ({seen[label]})" if seen[label] > 1 else "")
    return found
