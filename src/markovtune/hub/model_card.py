"""A model's card: what it is, how to run it, what it scored and how it was trained."""

import json
from collections.abc import Sequence
from contextlib import suppress

from huggingface_hub import metadata_load
from huggingface_hub.repocard_data import eval_results_to_model_index
from yaml import YAMLError

from markovtune.backends.checkpoints import Checkpoint, find_checkpoint, model_file
from markovtune.backends.models import served_format
from markovtune.config import PublishConfig
from markovtune.console import err
from markovtune.hub.lineage import Stage, lineage
from markovtune.hub.scores import find_scores
from markovtune.pages import card
from markovtune.readings import remarks_on
from markovtune.records import Kind, Passage, State, Tuning, UserError
from markovtune.tasks.catalog import FAMILIES

# The training data may be private, so the snippet asks one of these, or a problem of the family that was trained on.
_QUESTIONS: dict[Kind, State] = {
    "math": State("Ann has 3 bags of 4 apples. She eats 5. How many are left?"),
    "qa": State("Who is the coach of Mary's boss?", (Passage(1, "Mary's boss is Paul. Paul's coach is Emma."),)),
    "choice": State("Which of these is a prime number?\nA. 9\nB. 11\nC. 15"),
    "code": State("Write a Python function `double(x)` that returns twice x."),
}


def model_card(checkpoint: Checkpoint, repo: str, config: PublishConfig) -> str:
    stages, tuning = lineage(checkpoint), checkpoint.tuning
    adapter = bool(checkpoint.base) and not config.merge
    base, fingerprint = _base(checkpoint, stages)
    on_hub = config.base_model or (base.name if base and not base.is_local else None)
    terms = {"license": config.license} if config.license else _terms(on_hub or (base.name if base else None))
    if not terms:
        err.print("The card states no licence, since none was found for the base model. Give one with --license.")
    scores = find_scores(checkpoint, fingerprint, config.evals)
    if not scores:
        err.print("The card has no scores, since no run of eval on these weights was found. Name one with --evals.")
    results = [score.metadata() for score in scores if not score.is_base]
    tags = ["markovtune", "reasoning", *["lora"] * adapter, *(stage.run.command for stage in stages)]
    header = terms | {
        "base_model": on_hub,
        "base_model_relation": on_hub and ("adapter" if adapter else "finetune"),
        "library_name": "peft" if adapter else "transformers",
        "pipeline_tag": "text-generation",
        "tags": list(dict.fromkeys([*tags, *["trl"] * bool(stages)])),
        "model-index": results and eval_results_to_model_index(repo.rpartition("/")[2], results),
    }
    return card(
        header,
        "model_card",
        repo=repo,
        adapter=adapter,
        merged=config.merge and config.dtype,
        base=on_hub or (base and base.folder.name),
        licence=terms.get("license_name", terms.get("license")),
        inherited=bool(terms) and not config.license,
        tuning=tuning,
        served=tuning and served_format(tuning),
        call=tuning and _call(tuning, stages, repo, config),
        scores=[score.line() for score in scores],
        notes=[
            f"On {score.task} with {score.row['method']}: {'; '.join(remarks)}."
            for score in scores
            if not score.is_base and (remarks := remarks_on(score.row))
        ],
        stages=stages,
        continued=bool(stages) and stages[0].run.inputs.get(stages[0].start) != fingerprint,
    )


def _base(checkpoint: Checkpoint, stages: Sequence[Stage]) -> tuple[Checkpoint | None, str | None]:
    """The model that the tuning began from, if it can still be found, and its fingerprint."""
    if checkpoint.base:
        return checkpoint.base, checkpoint.base.fingerprint
    if not stages:
        return None, None
    run, start = stages[0].run, stages[0].start
    with suppress(UserError):
        found = find_checkpoint(str(path.resolve()) if (path := run.locate(start)) else start)
        if not found.untrained:
            return found, run.inputs.get(start)
    return None, run.inputs.get(start)


def _terms(base: str | None) -> dict[str, str]:
    """The licence on the base model's own card, if that can be had."""
    try:
        readme = model_file(base, "README.md") if base else None
        header = (metadata_load(readme) if readme else None) or {}
    except UserError, ValueError, YAMLError:
        return {}
    terms = {key: header[key] for key in ("license", "license_name") if isinstance(header.get(key), str)}
    if str(header.get("license_link")).startswith("https://"):  # a relative link would lead nowhere from this repo
        terms["license_link"] = header["license_link"]
    return terms if "license" in terms else {}


def _call(tuning: Tuning, stages: Sequence[Stage], repo: str, config: PublishConfig) -> str:
    """The arguments of the snippet's `solve`."""
    family = next((task for stage in reversed(stages) for task in stage.tasks if task in FAMILIES), None)
    state = FAMILIES[family](0, "validation", 0, 2).question.state if family else _QUESTIONS[tuning.kind]
    context = "\n".join(passage.text for passage in state.passages)
    keywords = {"context": context, "model": repo, "dtype": "float32" if config.merge else ""}
    return ", ".join([json.dumps(state.question), *(f"{k}={json.dumps(v)}" for k, v in keywords.items() if v)])
