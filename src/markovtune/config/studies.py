"""Settings of the sample-complexity studies, and of the demonstrations that they use."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from markovtune.config.base import RunConfig
from markovtune.config.calls import CALL_LIMITS, CallConfig

Condition = Literal["same", "diff"]
Style = Literal["cot", "direct", "filler"]
DemoTask = Literal["stochastic", "modular", "cities"]
COUNTING = ("counter", "bayes")

Sizes = list[Annotated[int, Field(gt=0, le=100_000)]]
_TASKS: dict[str, dict[str, Any]] = {
    "stochastic": {"k": 5, "p": [0.8], "n": list(range(4, 65, 4))},
    "modular": {"k": 23, "p": [1.0], "n": [1, 2, 4, 8, 16, 32, 60]},
    "cities": {"k": 5, "p": [1.0], "n": [2, 4, 6, 8, 10]},
}
_STUDIES: dict[str, dict[str, Any]] = {
    "alignment": {"p": [0.9, 0.8]},
    "noise": {"p": [0.9, 0.8], "conditions": ["same"]},
    "horizon": {
        "rules": "permutation",
        "p": [0.44],  # at k = 5, a margin of 0.3
        "T": [2, 4, 8, 16, 32],
        "n": sorted({round(2 ** (power / 3)) for power in range(31)}),
        "styles": ["cot"],
        "prompts": 1000,
    },
}


class PromptsConfig(RunConfig):
    """Which prompts to draw. What is left unset depends on the task or the study."""

    rules: Literal["fixed", "shift", "permutation"] | None = Field(
        None, description="Stochastic rules: the paper's two, or shifts or permutations drawn for each prompt."
    )
    k: int | None = Field(None, ge=2, le=200, description="States: 5, or the modulus 23. For cities, the ranks.")
    T: list[Annotated[int, Field(gt=0, le=1000)]] | None = Field(None, min_length=1, description="Steps. [2]")
    p: list[Annotated[float, Field(gt=0, le=1)]] | None = Field(
        None, min_length=1, description="Probability that a demonstration's step is the right one. Lower is noisier."
    )
    n: Sizes | None = Field(None, min_length=1, description="Numbers of demonstrations in a prompt.")
    conditions: list[Condition] | None = Field(None, min_length=1, description="same is aligned, and diff misaligned.")
    styles: list[Style] | None = Field(
        None, min_length=1, description="cot, direct, and filler for blanks in place of the states. [cot direct]"
    )
    queries: int | None = Field(None, gt=0, description="Questions asked of a language model at each n. [5]")

    def filled(self, task: str, **defaults: Any) -> Self:
        """These settings, with a value for each that was left unset."""
        common = {"rules": "shift", "T": [2], "conditions": ["same", "diff"], "styles": ["cot", "direct"], "queries": 5}
        values = common | _TASKS[task] | defaults
        return self.model_copy(update={key: value for key, value in values.items() if getattr(self, key) is None})


class DemosConfig(PromptsConfig):
    """Write aligned and misaligned demonstrations to train on. Prompts take the listed settings in turn."""

    command = "demos"

    task: DemoTask = Field("stochastic", description="Noisy rules, modular addition, or city and state rankings.")
    split: Literal["train", "test", "all"] = Field("train", description="Whose rules to draw. Studies use test.")
    limit: int = Field(10_000, gt=0, description="Examples to write.")

    @model_validator(mode="after")
    def _fresh_rules(self) -> Self:
        if self.rules == "fixed" and self.split == "train":
            raise ValueError("A model would learn fixed rules by heart and be tested on them. Use --rules shift.")
        return self


class StudyConfig(PromptsConfig, CallConfig):
    """Measure accuracy against the number of demonstrations."""

    command = "study"
    positionals = ("name",)
    free_on_resume = RunConfig.free_on_resume | CALL_LIMITS

    name: Literal["alignment", "noise", "modular", "cities", "horizon"] = Field(
        description="alignment, noise, modular, cities or horizon."
    )
    models: list[str] = Field(min_length=1, description="counter, bayes, hub ids, folders, adapters or NAME@URL.")
    split: Literal["train", "test", "all"] = Field("test", description="Whose rules to draw. test is held out.")
    prompts: int | None = Field(
        None, ge=2, le=1_000_000, description="Prompts for each curve. 20,000, or 100 with a language model."
    )
    targets: list[Annotated[float, Field(gt=0, lt=1)]] = Field(
        [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95],
        min_length=1,
        description="Accuracies to read sample sizes at.",
    )

    @property
    def task(self) -> DemoTask:
        return "modular" if self.name == "modular" else "cities" if self.name == "cities" else "stochastic"

    def with_defaults(self) -> Self:
        study = _STUDIES.get(self.name, {})
        if set(self.models) <= set(COUNTING):
            return self.filled(self.task, **{"rules": "fixed", "prompts": 20_000} | study)
        return self.filled(self.task, **study | {"prompts": 100})
