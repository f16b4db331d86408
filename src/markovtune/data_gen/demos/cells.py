"""From settings to the kinds of prompt that they ask for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from markovtune.config.studies import DemoTask, PromptsConfig, Style
from markovtune.data_gen.demos import cities, walks
from markovtune.data_gen.demos.types import Prompt
from markovtune.theory.rules import Setting


@dataclass(frozen=True)
class Cell:
    """One kind of prompt, and the rising numbers of demonstrations that it is asked with."""

    task: DemoTask
    setting: Setting
    style: Style
    sizes: tuple[int, ...]

    @property
    def labels(self) -> dict[str, Any]:
        condition = "same" if self.setting.aligned else "diff"
        return {"condition": condition, "style": self.style, "p": self.setting.p, "T": self.setting.T}

    def prompts(self, count: int) -> Iterator[Prompt]:
        draw = cities.prompts if self.task == "cities" else walks.prompts
        for block in self.setting.blocks(count, self.sizes[-1]):
            for indices in np.array_split(block, -(-len(block) // 256)):
                yield from draw(self.setting, self.style, indices, self.sizes[-1])


def cells(config: PromptsConfig, task: DemoTask, split: str) -> list[Cell]:
    """Every combination of the filled `config`'s lists. One that cannot be drawn is refused now."""
    assert config.rules and config.k and config.T and config.p and config.n and config.conditions and config.styles
    family = "addition" if task == "modular" else config.rules
    sizes = tuple(sorted(set(config.n)))
    found = [
        Cell(task, Setting(family, config.k, T, p, condition == "same", split, config.seed), style, sizes)
        for T, p, condition, style in product(config.T, config.p, config.conditions, config.styles)
    ]
    for cell in found:
        next(Cell(task, cell.setting, cell.style, (1,)).prompts(100))
    return found
