"""What a report is made of."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

from markovtune.readings import Row


@dataclass(frozen=True)
class Table:
    """`lines` are for reading, as cells under their headings. A `folded` table starts closed."""

    title: str
    lines: list[dict[str, str]]
    folded: bool = False


@dataclass(frozen=True)
class Picture:
    name: str
    svg: str  # in base64. As an image, and not part of the page, it can hold no script.
    wide: bool


@dataclass(frozen=True)
class Section:
    """`records` are the figures behind the tables, unrounded, by the name of the CSV file that they go to."""

    title: str
    about: str
    tables: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    records: dict[str, list[Row]] = field(default_factory=dict)


def pictures(figures: Iterable[tuple[str, Figure]]) -> list[Picture]:
    found = []
    for name, figure in figures:
        figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None})
        found.append(Picture(name.replace("_", " "), b64encode(file.getvalue()).decode(), figure.get_figwidth() > 7))
    return found


def flat(row: Row, **labels: Any) -> Row:
    """A record of `row`'s plain values, in which each interval has two columns."""
    record = dict(labels)
    for key, value in row.items():
        if key == "pass_at":
            record |= {f"pass_at_{k}": chance for k, chance in value.items()}
        elif key in ("ci95", "slope_ci95", "bounds"):
            record |= dict(zip((f"{key}_low", f"{key}_high"), value or (None, None), strict=True))
        elif not isinstance(value, list | dict):
            record[key] = value
    return record
