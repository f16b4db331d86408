"""Names for a page that others will read: no host, and no more of a path than tells things apart."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

from markovtune.backends.models import without_host
from markovtune.console import printable


def labels(names: Iterable[str]) -> dict[str, str]:
    """Each name's last part, or its last two where the last is shared. Those still alike are numbered."""
    paths = {name: PurePath(without_host(name)) for name in names}
    last = Counter(path.name for path in paths.values())
    found, seen = {}, Counter[str]()
    for name, path in paths.items():
        label = f"{path.parent.name}/{path.name}".strip("/") if last[path.name] > 1 else path.name
        seen[label] += 1
        found[name] = printable(label or ".") + (f" ({seen[label]})" if seen[label] > 1 else "")
    return found
