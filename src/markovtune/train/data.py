"""From trajectories to tokenised examples, split by problem."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

import numpy as np

from markovtune.backends.chat import Chat
from markovtune.config import SftConfig
from markovtune.console import err, progress
from markovtune.data_gen.render import render
from markovtune.data_gen.stored import read_trajectories
from markovtune.records import Completion, Conversation, Kind, Problem, UserError
from markovtune.seeds import derive_seed
from markovtune.train.packing import Tokens

MAX_DROPPED_SHARE = 0.1
MAX_VALIDATION_PROBLEMS = 200


@dataclass(frozen=True)
class Data:
    """Each inner list holds the examples of one problem."""

    train: list[list[Tokens]]
    validation: list[list[Tokens]]
    held_out: list[Problem]  # the validation problems that can be graded
    too_long: int
    kind: Kind | None  # None if there is no trajectory, and so no format to record


def load_data(config: SftConfig, chat: Chat, max_length: int) -> Data:
    groups: defaultdict[int, list[Tokens]] = defaultdict(list)
    contexts: dict[int, int] = {}
    problems: dict[int, Problem] = {}
    kinds: Counter[Kind] = Counter()
    total = too_long = 0
    trajectories = read_trajectories(config.dataset_name)
    with progress("tokenise", None) as advance:
        while batch := list(islice(trajectories, 256)):
            examples, keys = [], []
            for trajectory in batch:
                rendered = render(trajectory, config)
                examples += rendered
                if isinstance(trajectory, Completion):
                    context = key = derive_seed(config.seed, trajectory.group or trajectory.prompt)
                elif isinstance(trajectory, Conversation):
                    context = key = derive_seed(config.seed, rendered[0].prompt if rendered else "")
                else:
                    question = trajectory.problem.question
                    # By text, not id: several trajectories of one problem must not straddle the split.
                    context = derive_seed(config.seed, [passage.text for passage in question.state.passages])
                    key = derive_seed(context, question.state.question)
                    kinds[question.kind] += 1
                    if config.eval_problems:
                        problems[key] = trajectory.problem
                contexts[key] = context
                keys += [key] * len(rendered)
                advance()
            asked = [example.prompt for example in examples]
            prompts, completions = chat.prompts(asked), chat.completions([e.completion for e in examples], asked)
            for key, prompt, completion in zip(keys, prompts, completions, strict=True):
                total += 1
                if len(prompt) + len(completion) > max_length:
                    too_long += 1
                else:
                    groups[key].append(Tokens(np.array(prompt + completion, np.int32), len(prompt), key))
    if too_long:
        message = f"{too_long:,} of {total:,} examples are longer than {max_length:,} tokens."
        if too_long > MAX_DROPPED_SHARE * total:
            raise UserError(f"{message} Raise --max_length, or use a model with a longer context.")
        err.print(f"{message} They are left out.")
    shuffled = sorted(groups)
    held = min(math.ceil(config.validation_fraction * len(shuffled)), MAX_VALIDATION_PROBLEMS, len(shuffled) - 1)
    # Problems about the same passages lie side by side, so that a pack holds those passages once.
    train = [groups[key] for key in sorted(shuffled[held:], key=contexts.__getitem__)]
    held_out = [problems[key] for key in shuffled[:held] if key in problems]
    kind = kinds.most_common(1)[0][0] if kinds else None
    return Data(train, [groups[key] for key in shuffled[:held]], held_out, too_long, kind)
